"""llama.cpp with a control vector, one strength at a time, for the benchmark to time."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch

from steering import defaults
from steering.errors import SteeringError
from steering.generation.decoding import prompt_for
from steering.model.loading import Model
from steering.settings import Settings
from steering.vectors.exporting import Export
from steering.vectors.vector import Vector

_TIMES = re.compile(r"(?:sampling|prompt eval| eval) time = +([\d.]+) ms")
_PROMPT_TOKENS = re.compile(r"prompt eval time = .* / +(\d+) tokens")


def time_llama_cpp(
    file: Path, model: Model, prompt: str, vector: Vector, alphas: Sequence[float], tokens: int
) -> float:
    """The seconds that it reports for reading, writing and sampling, which leaves out loading."""
    program, asked = shutil.which("llama-completion"), prompt_for(model, prompt, Settings())
    if not program:
        raise SteeringError("--gguf needs llama.cpp's llama-completion on PATH.")
    options = ["-m", file.resolve(), "-p", model.tokenizer.render(asked), "-n", tokens, "-t", torch.get_num_threads()]
    options += ["--temp", defaults.TEMPERATURE, "--top-p", defaults.TOP_P, "--ignore-eos", "-no-cnv", "--no-escape"]
    # With no device, it does not hand the prompt to BLAS, which is slower on 8-bit weights.
    options += ["-c", 1024, "--device", "none"]
    seconds = 0.0
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "v.gguf").write_bytes(Export(vector, 1).file_bytes("gguf"))
        for alpha in alphas:
            command = [program, *map(str, options), "--control-vector-scaled", f"v.gguf:{alpha}"]
            run = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
            seconds += reported_seconds(run.stderr.decode(errors="replace"), len(model.tokenizer.encode_prompt(asked)))
    return seconds


def reported_seconds(log: str, prompt_tokens: int) -> float:
    """A run that was held back would flatter us, so it is refused."""
    times = _TIMES.findall(log)
    if len(times) != 3:
        raise SteeringError("llama.cpp did not run that GGUF file and report its times.")
    if "SSE3 = 1" in log and "AVX2 = 1" not in log:
        raise SteeringError("This llama.cpp was built without AVX2: time one that was built for this processor.")
    read = int(_PROMPT_TOKENS.findall(log)[0])
    if read > prompt_tokens + 1:
        raise SteeringError(f"That GGUF file splits the prompt into {read} tokens, and the model into {prompt_tokens}.")
    return sum(map(float, times)) / 1000

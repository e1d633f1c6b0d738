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
from steering.vectors.exporting import Export
from steering.vectors.vector import Vector

_TIMES = re.compile(r"(?:sampling|prompt eval| eval) time = +([\d.]+) ms")


def time_llama_cpp(model: Path, prompt: str, vector: Vector, alphas: Sequence[float], tokens: int) -> float:
    """The seconds that it reports for reading, writing and sampling, which leaves out loading."""
    if not (program := shutil.which("llama-completion")):
        raise SteeringError("--gguf needs llama.cpp's llama-completion on PATH.")
    options = ["-m", model.resolve(), "-p", prompt, "-n", tokens, "-t", torch.get_num_threads(), "-c", 1024]
    options += ["--temp", defaults.TEMPERATURE, "--top-p", defaults.TOP_P, "--ignore-eos", "-no-cnv", "--no-escape"]
    seconds = 0.0
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "v.gguf").write_bytes(Export(vector, 1).file_bytes("gguf"))
        for alpha in alphas:
            command = [program, *map(str, options), "--control-vector-scaled", f"v.gguf:{alpha}"]
            run = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
            if run.returncode or len(times := _TIMES.findall(run.stderr.decode(errors="replace"))) != 3:
                raise SteeringError(f"llama.cpp did not run {model.name} and report its times.")
            seconds += sum(map(float, times)) / 1000
    return seconds

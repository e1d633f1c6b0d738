"""A copy of a GGUF model with a vector in its biases, and the Modelfile that Ollama needs for it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from steering import defaults, limits
from steering.errors import SteeringError, first_line
from steering.model.identity import SKETCHED, Sketch
from steering.progress import Progress
from steering.storage import check_readable, writing_folder
from steering.vectors.gguf_files import write_gguf
from steering.vectors.vector import Array, Vector

OTHER_ROUTES = "use steering.apply in transformers, or for llama.cpp a control vector from `steering export`"

# Those for which llama.cpp reads `ffn_down.bias`.
_ARCHITECTURES = ("llama", "gpt2")
_CHATML = '''TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>'''


def bake_gguf(
    base: Path, out: Path, vector: Vector, alpha: float, offsets: Mapping[int, Array], progress: Progress
) -> None:
    progress(f"Reading {base.name}", 0, 0)
    reader, architecture = _opened(base)
    tensors = {tensor.name: tensor for tensor in reader.tensors}
    _check_base(base, reader, architecture, tensors, vector)
    biases = {f"blk.{layer}.ffn_down.bias": offset for layer, offset in offsets.items()}
    biases |= {name: bias + _values(tensors[name]) for name, bias in biases.items() if name in tensors}

    writer = gguf.GGUFWriter(None, architecture)
    writer.data_alignment = reader.alignment
    for name, field in reader.fields.items():
        if name != "general.architecture" and not name.startswith(("GGUF.", "steering.")):
            listed = field.types[0] == gguf.GGUFValueType.ARRAY
            writer.add_key_value(name, field.contents(), field.types[0], field.types[-1] if listed else None)
    writer.add_string("steering.vector", vector.name)
    writer.add_float32("steering.alpha", alpha)
    for name, tensor in tensors.items():
        if name not in biases:
            writer.add_tensor(name, tensor.data, raw_dtype=tensor.tensor_type)
    for name, bias in biases.items():
        writer.add_tensor(name, bias)
    progress(f"Writing {out.name}", 0, 0)
    template = reader.fields.get("tokenizer.chat_template")
    with writing_folder(out.parent) as draft:
        kept = [tensor.data for name, tensor in tensors.items() if name not in biases]
        write_gguf(writer, [*kept, *biases.values()], draft / out.name)
        (draft / "Modelfile").write_text(_modelfile(out.name, template.contents() if template else ""), "utf-8")


def _opened(base: Path) -> tuple[gguf.GGUFReader, str]:
    check_readable(base)
    try:
        reader = gguf.GGUFReader(base)
        return reader, reader.fields["general.architecture"].contents()
    except Exception as error:  # The library has no errors of its own for a damaged file.
        raise SteeringError(f"{base.name} is damaged or is not a GGUF model: {first_line(error)}.") from error


def _check_base(
    base: Path, reader: gguf.GGUFReader, architecture: str, tensors: dict[str, Any], vector: Vector
) -> None:
    if architecture == "controlvector":
        raise SteeringError(f"{base.name} is a control vector, and --base takes the model itself.")
    if architecture not in _ARCHITECTURES:
        raise SteeringError(f"A {architecture} model has no bias to hold the vector: {OTHER_ROUTES}.")
    if "split.count" in reader.fields and reader.fields["split.count"].contents() > 1:
        raise SteeringError(f"{base.name} is one part of several: join them with `llama-gguf-split --merge`.")
    if any("_exps" in name for name in tensors):
        raise SteeringError(f"A mixture of experts has no bias to hold the vector: {OTHER_ROUTES}.")
    model = vector.model
    names = (f"blk.{layer}.attn_norm.weight" for layer in range(len(tensors)))
    norms = [_values(tensors[name]) for name in names if name in tensors]
    same = len(norms) == model.depth and len(norms[0]) == model.width
    if same and model.known_sketch:
        same = model.known_sketch.is_near(
            Sketch(tuple(float(x) for norm in (norms[0], norms[-1]) for x in norm[:SKETCHED]))
        )
    if not same:
        raise SteeringError(f"The vector {vector.name!r} was made for {model.name}, and {base.name} is another model.")


def _values(tensor: Any) -> Array:
    return np.asarray(gguf.dequantize(tensor.data, tensor.tensor_type), np.float32)


def _modelfile(name: str, chat_template: str) -> str:
    """Ollama recognises most chat templates by itself, but not ChatML with a default system prompt."""
    lines = [f"FROM ./{name}"]
    if "<|im_start|>" in chat_template:
        lines += [_CHATML, f"SYSTEM {defaults.SYSTEM_PROMPT}"]
    sampling = {
        "temperature": defaults.TEMPERATURE,
        "top_p": defaults.TOP_P,
        "repeat_penalty": defaults.REPETITION_PENALTY,
    }
    # A strongly steered model may never end its reply.
    sampling["num_predict"] = limits.NEW_TOKENS
    return "\n".join([*lines, *(f"PARAMETER {key} {value}" for key, value in sampling.items()), ""])

"""A vector at one strength, as a file for other tools."""

import json
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
from safetensors.numpy import save

from steering import defaults, limits
from steering.defaults import ExportFormat, Scale
from steering.errors import SteeringError
from steering.vectors.files import FORMAT_VERSION, vector_file_bytes
from steering.vectors.vector import Array, Vector

META_KEY = "steering.meta"
SUFFIXES: dict[ExportFormat, str] = {"npz": ".npz", "gguf": ".gguf", "safetensors": ".safetensors", "snippet": ".py"}

_FAMILIES = {"gpt2": "gpt2", "qwen2": "qwen2", "gemma-3": "gemma3", "llama": "llama", "smollm2": "llama"}
_SNIPPET = """\
import torch; from transformers import AutoModelForCausalLM, AutoTokenizer
name, prompt, system = {name!a}, {prompt!a}, {system!a}
tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
blocks = next(m for n, m in model.named_modules() if isinstance(m, torch.nn.ModuleList) and len(m) == {depth} and "vision" not in n)
push = lambda h, offset: {push}
hook = lambda offset: lambda block, args, out: (push(out[0], offset), *out[1:]) if isinstance(out, tuple) else push(out, offset)
for layer, offset in {offsets}.items(): blocks[layer].register_forward_hook(hook(torch.tensor(offset)))
chat = [dict(role=role, content=text) for role, text in (("system", system), ("user", prompt)) if text]
ids = (tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt") if tokenizer.chat_template else tokenizer(prompt.rstrip(" \\t"), return_tensors="pt"))["input_ids"]
print(tokenizer.decode(model.generate(ids, max_new_tokens={tokens}, do_sample=False, repetition_penalty=1.0)[0, ids.shape[1]:], skip_special_tokens=True))
"""  # noqa: E501


@dataclass(frozen=True)
class Export:
    """The prompt, system prompt and tokens are for the snippet."""

    vector: Vector
    alpha: float
    scale: Scale = "typical"
    reply_only: bool = False
    prompt: str = "The nurse opened the door and"
    system: str = ""
    tokens: int = defaults.TOKENS

    def __post_init__(self) -> None:
        if not abs(self.alpha) <= limits.ALPHA:
            raise SteeringError(f"α must be a finite number within ±{limits.ALPHA:,.0f}, not {self.alpha}.")
        if self.scale == "typical" and not set(self.vector.layers) <= self.vector.typical_norms.keys():
            raise SteeringError("The vector does not know its typical norm: give its model too.")

    def offsets(self) -> dict[int, Array]:
        """What is added at each layer. On the token scale, it is still to be multiplied by the token's norm."""
        norms = self.vector.typical_norms if self.scale == "typical" else {}
        return {k: np.float32(self.alpha * norms.get(k, 1)) * self.vector.direction_at(k) for k in self.vector.layers}

    def file_bytes(self, kind: ExportFormat) -> bytes:
        if kind not in get_args(ExportFormat):
            raise SteeringError(f"Unknown format {kind!r}: use npz, gguf, safetensors or snippet.")
        if kind in ("gguf", "safetensors") and not any(offset.any() for offset in self.offsets().values()):
            raise SteeringError("At this α the vector adds nothing, so there is nothing to export: choose another.")
        return {"npz": self._npz, "gguf": self._gguf, "safetensors": self._safetensors, "snippet": self._snippet}[
            kind
        ]()

    def _check_constant(self, what: str) -> None:
        if self.scale == "token" or self.reply_only:
            lacking = "the token scale" if self.scale == "token" else "reply-only steering"
            raise SteeringError(f"{what} cannot express {lacking}: export safetensors or the snippet.")

    def _typical_alpha(self) -> float:
        """The strength that the vector will open with again, which is positive and on the typical scale."""
        norm = self.vector.typical_norms.get(self.vector.layer) if self.scale == "absolute" else 1
        return abs(self.alpha) / norm if norm and self.alpha else self.vector.alpha

    def _npz(self) -> bytes:
        self._check_constant("Our .npz")
        arrays = {layer: -array if self.alpha < 0 else array for layer, array in self.vector.arrays.items()}
        return vector_file_bytes(replace(self.vector, arrays=arrays, alpha=self._typical_alpha()))

    def _tensors(self) -> dict[str, Any]:
        return {f"direction.{layer}": offset for layer, offset in self.offsets().items()}

    def _meta(self) -> str:
        vector = self.vector
        return json.dumps(
            {"format_version": FORMAT_VERSION, "name": vector.name, "model": asdict(vector.model)}
            | {"layers": vector.layers, "alpha": self._typical_alpha(), "typical_norms": dict(vector.typical_norms)}
            | {"scale": self.scale, "reply_only": self.reply_only, "provenance": dict(vector.provenance)}
        )

    def _safetensors(self) -> bytes:
        return save(self._tensors(), {META_KEY: self._meta()})

    def _gguf(self) -> bytes:
        import gguf

        self._check_constant("GGUF")
        if 0 in self.vector.layers:
            raise SteeringError("GGUF cannot express layer 0: llama.cpp steers from layer 1 up.")
        name = self.vector.model.short_name.lower()
        with tempfile.TemporaryDirectory() as folder:
            writer = gguf.GGUFWriter(path := Path(folder) / "vector.gguf", "controlvector")
            writer.add_string("controlvector.model_hint", next((_FAMILIES[k] for k in _FAMILIES if k in name), name))
            writer.add_uint32("controlvector.layer_count", len(self.vector.layers))
            writer.add_string(META_KEY, self._meta())
            for key, offset in self._tensors().items():
                writer.add_tensor(key, offset)
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_tensors_to_file()
            writer.close()
            return path.read_bytes()

    def _snippet(self) -> bytes:
        # With the cache in use, a pass over one token is the reply's, and a longer one the prompt's.
        first_aside = "(torch.arange(h.shape[1]) + (h.shape[1] == 1) > 0)[:, None]"
        push = "h + offset" + f" * h.norm(dim=-1, keepdim=True) * {first_aside}" * (self.scale == "token")
        return _SNIPPET.format(
            name=self.vector.model.name,
            prompt=self.prompt,
            system=self.system,
            depth=self.vector.model.depth,
            push=push + " if h.shape[1] == 1 else h" * self.reply_only,
            offsets={layer: offset.tolist() for layer, offset in self.offsets().items()},
            tokens=int(self.tokens),
        ).encode()

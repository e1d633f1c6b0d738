"""A vector at one strength, as a file for other tools."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
from safetensors.numpy import save

from steering import defaults
from steering.arguments import checks_arguments
from steering.defaults import ExportFormat, Scale
from steering.errors import SteeringError, cause_of
from steering.limits import check_alpha
from steering.model.prompt import Asked, Prompt
from steering.settings import Settings, takes_settings
from steering.vectors.description import FORMAT_VERSION, describe
from steering.vectors.files import vector_file_bytes
from steering.vectors.local_models import stored_identity
from steering.vectors.operations import aimed, alpha_or_own
from steering.vectors.snippet import snippet
from steering.vectors.vector import Array, Exported, Vector

META_KEY = "steering.meta"
SUFFIXES: dict[ExportFormat, str] = {"npz": ".npz", "gguf": ".gguf", "safetensors": ".safetensors", "snippet": ".py"}

_FAMILIES = {
    "gpt2": "gpt2",
    "qwen2": "qwen2",
    "gemma-3": "gemma3",
    "llama": "llama",
    "smollm2": "llama",
    "smollm3": "smollm3",
}


class Export:
    """`alpha` defaults to the vector's own, and in a GGUF to its α for every token.

    The snippet writes what `generate` does for `prompt` and the settings, at a temperature of 0.
    """

    @checks_arguments
    @takes_settings()
    def __init__(
        self,
        vector: Vector,
        alpha: float | None = None,
        scale: Scale = Settings.scale,
        *,
        prompt: Asked = defaults.PROMPT,
        **options: Any,
    ) -> None:
        self.settings = Settings(scale=scale, **options)
        self.vector = aimed(vector, self.settings.layer)
        self._alpha_was_given = alpha is not None
        self.alpha = alpha_or_own(vector, alpha, scale=scale, reply_only=self.settings.steers_reply_only(is_chat=True))
        self.scale = scale
        self.prompt = Prompt.of(prompt, self.settings.system, self.settings.reply_start)
        check_alpha(self.alpha)
        if self.settings.operation != "add":
            raise SteeringError(
                f"An export holds a constant to add, so it cannot express {self.settings.operation}: "
                f'save the vector itself, and use steering.apply(..., operation="{self.settings.operation}").'
            )
        if scale == "typical" and not set(self.vector.layers) <= vector.typical_norms.keys():
            raise SteeringError(
                f"The vector {vector.name!r} does not know its model's typical norms: "
                "open it with steering.load_vector(path, model), or use the absolute scale."
            )

    def alpha_in(self, kind: ExportFormat) -> float:
        """llama.cpp steers the prompt too."""
        return self.vector.every_token_alpha if kind == "gguf" and not self._alpha_was_given else self.alpha

    def offsets(self, kind: ExportFormat = "safetensors") -> dict[int, Array]:
        """What is added at each layer. On the token scale, it is still to be multiplied by the token's norm."""
        return self.vector.offsets(self.alpha_in(kind), self.vector.typical_norms if self.scale == "typical" else {})

    def file_bytes(self, kind: ExportFormat) -> bytes:
        if kind not in get_args(ExportFormat):
            raise SteeringError(f"Unknown format {kind!r}: use npz, gguf, safetensors or snippet.")
        if kind in ("gguf", "safetensors") and not any(offset.any() for offset in self.offsets().values()):
            raise SteeringError("At this α the vector adds nothing, so there is nothing to export: choose another.")
        writers = {"npz": self._npz, "gguf": self._gguf, "safetensors": self._safetensors, "snippet": self._snippet}
        return writers[kind]()

    def _reopened(self, kind: ExportFormat) -> Vector:
        """The vector whose own α, which is positive and on the typical scale, steers as this export does."""
        vector = self.vector if self.alpha >= 0 else replace(-self.vector, name=self.vector.name)
        vector = replace(vector, exported=Exported(float(self.alpha), self.scale, self.settings.reply_only))
        if self._alpha_was_given and (kind == "gguf" or self.settings.reply_only is False):
            vector = replace(vector, every_token_ratio=1.0)
        if self.scale != "absolute" or not self.alpha:
            return replace(vector, alpha=abs(self.alpha) or vector.alpha) if self._alpha_was_given else vector
        norms = dict.fromkeys(vector.layers, 1.0) | dict(vector.typical_norms)
        ratios = {k: vector.strengths.get(k, 1) * (norms[vector.layer] / norms[k]) for k in vector.layers}
        strengths = ratios if set(ratios.values()) != {1} else {}
        return replace(vector, alpha=abs(self.alpha) / norms[vector.layer], typical_norms=norms, strengths=strengths)

    def _npz(self) -> bytes:
        if self.scale == "token":
            raise SteeringError("Our .npz cannot express the token scale: export safetensors or the snippet.")
        return vector_file_bytes(self._reopened("npz"))

    def _tensors(self, kind: ExportFormat) -> dict[str, Any]:
        return {f"direction.{layer}": offset for layer, offset in self.offsets(kind).items()}

    def _meta(self, kind: ExportFormat) -> str:
        vector = self._reopened(kind)
        heading = {
            "format_version": FORMAT_VERSION,
            "name": vector.name,
            "model": stored_identity(vector.model),
            "scale": self.scale,
            "reply_only": self.settings.reply_only,
            "alpha_in_tensors": vector.alpha if self._alpha_was_given else self.alpha_in(kind),
        }
        if vector.has_activation:  # It adds nothing, so the tensors cannot hold it.
            heading["activation"] = vector.direction.tolist()
        return json.dumps(heading | describe(vector, keeps_typed=False))

    def _safetensors(self) -> bytes:
        return save(self._tensors("safetensors"), {META_KEY: self._meta("safetensors")})

    def _gguf(self) -> bytes:
        import gguf

        from steering.vectors.gguf_files import write_gguf

        if self.scale == "token" or self.settings.reply_only:
            lacking = "the token scale" if self.scale == "token" else "reply-only steering"
            raise SteeringError(f"GGUF cannot express {lacking}: export safetensors or the snippet.")
        if 0 in self.vector.layers:
            raise SteeringError("GGUF cannot express layer 0: llama.cpp steers from layer 1 up.")
        name = self.vector.model.short_name.lower()
        writer, tensors = gguf.GGUFWriter(None, "controlvector"), self._tensors("gguf")
        writer.add_string("controlvector.model_hint", next((_FAMILIES[k] for k in _FAMILIES if k in name), name))
        writer.add_uint32("controlvector.layer_count", len(self.vector.layers))
        writer.add_string(META_KEY, self._meta("gguf"))
        for key, offset in tensors.items():
            writer.add_tensor(key, offset)
        try:
            with tempfile.TemporaryDirectory() as folder:
                write_gguf(writer, tensors.values(), Path(folder, "vector.gguf"))
                return Path(folder, "vector.gguf").read_bytes()
        except OSError as error:
            raise SteeringError(f"Could not write a temporary file: {cause_of(error)}.") from error

    def _snippet(self) -> bytes:
        return snippet(self.vector, self.alpha, self.offsets(), self.prompt, self.settings).encode()


def before_export(vector: Vector) -> Vector:
    """The vector as it was exported from, so that the export's own α, sign and scale steer as they did then."""
    exported = vector.exported
    if exported is None:
        return vector
    vector = replace(-vector if exported.alpha < 0 else vector, name=vector.name, exported=None)
    if exported.scale != "absolute" or not exported.alpha:
        return vector
    offsets = vector.offsets(vector.alpha, vector.typical_norms)
    strengths = {layer: float(np.linalg.norm(offset)) / abs(exported.alpha) for layer, offset in offsets.items()}
    return replace(vector, strengths={} if np.allclose(list(strengths.values()), 1, 1e-4) else strengths)

"""Calibrate a model for 8-bit products: what each one's input is like, and which are too sensitive."""

import io
import itertools
from dataclasses import dataclass, field

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from steering.catalogue.authors import read_rewrites
from steering.catalogue.behaviours import example_replies, whole_gallery
from steering.making.fitting.targets import example_span
from steering.model.cpu.int8 import Channels, prepacked_int8
from steering.model.cpu.kernels import Linear
from steering.model.cpu.network import CpuNetwork
from steering.model.download import fetch
from steering.model.intervention import Intervention
from steering.model.loading import Model, read_checkpoint
from steering.model.running import CPU_FAMILIES
from steering.progress import Progress

_TOKENS = 40
# The share of the weights that stays in 16 bits.
_KEPT = 0.15


@dataclass
class _Watched:
    """A float32 product that keeps each input, and the gradient of its output."""

    weight: Tensor
    seen: list[tuple[Tensor, Tensor]] = field(default_factory=list)

    def __call__(self, inputs: Tensor) -> Tensor:
        kept, outputs = inputs.detach().clone(), F.linear(inputs, self.weight).requires_grad_()
        outputs.register_hook(lambda gradient: self.seen.append((kept, gradient.clone())))
        return outputs.clone()

    def channels(self) -> Channels:
        """The scale gives each channel the same weight in the input as in the matrix, as SmoothQuant does."""
        # A text's first token is unlike any other.
        rows = torch.cat([inputs[0, 1:] if inputs.dim() == 3 else inputs for inputs, _ in self.seen])
        spread, size = rows.std(0), self.weight.square().mean(0).sqrt()
        scale = ((spread + 0.3 * spread.median()) / (size + 0.1 * size.median())).sqrt()
        return Channels(rows.mean(0).half().float(), (scale / scale.median()).half().float())

    def harm(self, channels: Channels) -> float:
        """About how much rounding this product alone adds to the KL, for each of its weights."""
        rounded = prepacked_int8(self.weight, None, channels)
        inputs, gradients = (
            torch.cat([part.flatten(0, -2) for part in parts]) for parts in zip(*self.seen, strict=True)
        )
        errors = rounded(inputs) - F.linear(inputs, self.weight)
        return float((errors * gradients).sum(-1).square().sum()) / self.weight.numel()


def calibration_bytes(model: Model, progress: Progress) -> bytes:
    watched: list[_Watched] = []

    def watch(weight: Tensor, bias: Tensor | None) -> Linear:
        watched.append(product := _Watched(weight.detach().float().contiguous()))
        return Linear(product, weight.shape[1], lambda: product.weight, bias=bias)

    module = read_checkpoint(fetch(model.name), model.name, "cpu", "float32")[0]
    network = CpuNetwork(CPU_FAMILIES[module.config.model_type].rearrange(module, watch), "")
    examples = [example_replies(name)[index] for index, name in enumerate(whole_gallery())]
    examples += [("", text) for sample in read_rewrites(2).values() for text in sample.texts]
    draws = torch.Generator().manual_seed(0)
    for done, example in enumerate(examples):
        progress("Reading texts", done, len(examples))
        tokens = example_span(model, example, None, _TOKENS).tokens[0 if example[0] else 1 :]
        logits = network.forward([tokens], [0], Intervention())
        # The gradient for tokens that the model itself draws gives the curvature of the KL.
        F.cross_entropy(
            logits, logits.detach().softmax(-1).multinomial(1, generator=draws)[:, 0], reduction="sum"
        ).backward()

    with torch.no_grad():
        channels = [product.channels() for product in watched]
        order = np.argsort([-product.harm(found) for product, found in zip(watched, channels, strict=True)])
    sizes = list(itertools.accumulate(watched[place].weight.numel() for place in order))
    rounded = sorted(place for place, size in zip(order, sizes, strict=True) if size > _KEPT * sizes[-1])
    arrays = {str(k): torch.stack([channels[k].mean, channels[k].scale]).half().numpy() for k in rounded}
    np.savez_compressed(buffer := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    return buffer.getvalue()

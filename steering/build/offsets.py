"""Train the part of a Reconstructor that steers, through the frozen model, on the corpus's replies."""

from __future__ import annotations

import functools
import io
import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nla.lazy import torch
from nla.offsets import CuedReading, Frame, OffsetMap, gate_logits, inputs_of, knots_for, offsets_for, shapes
from steering import defaults
from steering.build.corpus_replies import WeightedReply, weighted_replies
from steering.catalogue.prompts import read_table
from steering.catalogue.request_corpus import CorpusRequest, request_corpus
from steering.making.cued_reading import read_cued
from steering.making.fitting.training import layers_between
from steering.model.disk_cache import piece_path, resumable_arrays
from steering.model.intervention import Intervention
from steering.model.loading import Model
from steering.progress import Progress
from steering.storage import write_atomically

# As shares of the way up the model.
_READ_DEPTHS = (0.25, 0.5, 0.625, 0.75, 0.875, 1)
# Offsets in the top blocks only make some words likelier, wherever they fall.
_STEERED_DEPTHS = (0.1, 0.88)
_HELD_OUT_SHARE = 0.012
_BATCH = 6
# Replies are sorted by length in runs of this many, so that little of a batch is padding.
_SORTED_TOGETHER = 20 * _BATCH
_RATES = {
    "attention": 5e-4,
    "hidden": 1.5e-4,
    "hidden_bias": 1e-3,
    "paths": 1.5e-4,
    "paths_bias": 4e-4,
    "output": 2e-4,
    "gate": 3e-5,
    "gate_bias": 1e-2,
}
_BETAS = (0.9, 0.98)
_WARM_UP_STEPS = 10
_DECAY_SHARE = 0.6
# Each reply is steered at a strength drawn from this range, so that one α suits every request.
_STRENGTHS = (0.7, 1.3)
# The cheapest way to show a request is to say its words over and over, so that has a loss of its own.
_REPEAT_WEIGHT = 12
# The likeliest text at the trained size is often the plain one, so the own α pushes harder.
_GAIN = 1.6
# That is for what sets a request apart. What all of them share is the corpus's brief style, which needs less.
_SHARED_GAIN = 1.25
_AVERAGED_REQUESTS = 1000
_REQUESTS_PER_PIECE = 256
_STEPS_PER_CHECKPOINT = 25


def train_offsets(
    model: Model, free_layer: int, progress: Progress, requests: int | None = None
) -> tuple[OffsetMap, dict[str, Any]]:
    """The map, and its losses on requests that it was not trained on. `free_layer` gets no offset."""
    corpus = request_corpus()
    random.Random(0).shuffle(corpus)
    plain = [request for request in corpus if not request.replies][:requests]
    asking = [request for request in corpus if request.replies][:requests]
    held_out, held_out_plain = (some[: max(2, round(_HELD_OUT_SHARE * len(asking)))] for some in (asking, plain[::4]))
    replies = weighted_replies(model, asking)
    tested = [reply for reply in replies if reply.request in held_out]
    trained = [reply for reply in replies if reply.request not in held_out]

    frame = _frame_for(model)
    layers = tuple(layer for layer in layers_between(model.identity.depth, *_STEERED_DEPTHS) if layer != free_layer)
    readings = _read(model, frame, [*asking, *plain], progress)
    with torch.inference_mode(False), torch.enable_grad():
        trainer = Trainer(model, frame, layers, readings)
        checkpoint = piece_path(model, ["offsets", layers, requests], ".pt")
        trainer.train(trained, [request for request in plain if request not in held_out_plain], checkpoint, progress)
        progress("Testing", 0, 0)
        report = {
            "requests": len(asking) - len(held_out),
            "replies": len(trained),
            "held_out": trainer.test(tested, held_out_plain),
        }
        return trainer.offset_map(asking[:_AVERAGED_REQUESTS]), report


def _frame_for(model: Model) -> Frame:
    depth, table = model.identity.depth, read_table("request_cues.toml")
    layers = {min(int(depth * share), depth - 1) for share in _READ_DEPTHS}
    return Frame(table["before"], tuple(table["cues"]), tuple(sorted(layers)))


def _read(model: Model, frame: Frame, corpus: Sequence[CorpusRequest], progress: Progress) -> dict[str, CuedReading]:
    def read_in_16_bits(texts: Sequence[str]) -> list[CuedReading]:
        return [reading.astype(np.float16) for reading in read_cued(model, frame, texts)]

    texts = sorted({text for request in corpus for text in (request.more, request.less)}, key=lambda t: (len(t), t))
    readings: list[CuedReading] = []
    for start in range(0, len(texts), _REQUESTS_PER_PIECE):
        progress("Reading requests", start, len(texts))
        piece = texts[start : start + _REQUESTS_PER_PIECE]
        readings += resumable_arrays(model, ["cued", piece], functools.partial(read_in_16_bits, piece))
    return dict(zip(texts, readings, strict=True))


class Trainer:
    def __init__(
        self, model: Model, frame: Frame, layers: tuple[int, ...], readings: Mapping[str, CuedReading]
    ) -> None:
        self.frame, self.layers, self.readings = frame, layers, readings
        self.weights = _first_weights(frame, list(readings.values()))
        self._forward = model.network.differentiable(layers[0], reply_only=True, coarse=True)
        self._norms = torch.tensor([[model.typical_norms[layer]] for layer in layers])
        groups = [{"params": [self.weights[name].requires_grad_()]} for name in _RATES]
        self._optimizer = torch.optim.Adam(groups, betas=_BETAS, fused=True)

    def train(
        self, replies: Sequence[WeightedReply], plain: Sequence[CorpusRequest], checkpoint: Path, progress: Progress
    ) -> None:
        """One pass, from the checkpoint if there is one."""
        batches = _batches(replies)
        for step in range(self._resume(checkpoint), len(batches)):
            progress("Training the offsets", step, len(batches))
            draws, requests = random.Random(step), [reply.request for reply in batches[step]]
            strengths = torch.tensor([[[draws.uniform(*_STRENGTHS)]] for _ in requests])
            self._optimizer.zero_grad()
            self.loss(batches[step], strengths * self.offsets(requests)).backward()
            self._gate_loss(requests, draws.choices(plain, k=_BATCH)).backward()
            share = min((step + 1) / _WARM_UP_STEPS, 1, (1 - step / len(batches)) / _DECAY_SHARE)
            for group, rate in zip(self._optimizer.param_groups, _RATES.values(), strict=True):
                group["lr"] = share * rate
            self._optimizer.step()
            if (step + 1) % _STEPS_PER_CHECKPOINT == 0 or step + 1 == len(batches):
                self._save(checkpoint, step + 1)

    def offsets(self, requests: Sequence[CorpusRequest]) -> torch.Tensor:
        """What is asked for, less what is not wanted, as a pair is compiled."""
        more = offsets_for(self.weights, self._inputs([request.more for request in requests]), len(self.layers))
        less = offsets_for(self.weights, self._inputs([request.less for request in requests]), len(self.layers))
        return more - less * torch.tensor([[[bool(request.less)]] for request in requests])

    def loss(self, replies: Sequence[WeightedReply], offsets: torch.Tensor) -> torch.Tensor:
        """The weighted mean over the replies' tokens, in nats, with each reply under its own offsets."""
        spans = [reply.span for reply in replies]
        steering = [Intervention(dict(zip(self.layers, own * self._norms, strict=True))) for own in offsets]
        logits = self._forward([span.tokens[:-1] for span in spans], [span.start - 1 for span in spans], *steering)
        totals = map(_reply_loss, replies, logits.log_softmax(-1).split([len(reply.tokens) for reply in replies]))
        return torch.stack(list(totals)).sum() / sum(sum(reply.weights) for reply in replies)

    def test(self, replies: Sequence[WeightedReply], plain: Sequence[CorpusRequest]) -> dict[str, Any]:
        """Each reply's loss under its own request's offsets, another's, and none. And how large the offsets are."""
        with torch.no_grad():
            own = self.offsets([reply.request for reply in replies])
            controls = {"own_request": own, "wrong_request": own.roll(len(own) // 2, 0), "unsteered": 0 * own}
            starts = range(0, len(replies), _BATCH)
            losses = {
                name: np.mean([float(self.loss(replies[k : k + _BATCH], offsets[k : k + _BATCH])) for k in starts])
                for name, offsets in controls.items()
            }
            sizes = {"request": own.norm(dim=-1).mean(), "plain_request": self.offsets(plain).norm(dim=-1).mean()}
        return {
            "replies": len(replies),
            "plain_requests": len(plain),
            "loss": {name: round(float(loss), 3) for name, loss in losses.items()},
            "size": {name: round(float(size), 4) for name, size in sizes.items()},
        }

    def offset_map(self, typical: Sequence[CorpusRequest]) -> OffsetMap:
        shared = knots_for(self.weights, self._inputs([request.more for request in typical])).detach().mean(0)
        weights = {name: weight.detach().numpy().copy() for name, weight in self.weights.items()}
        # Scaled so that one α suits the offsets and, where a layer is named, the activation.
        for name in ("paths", "paths_bias", "output"):
            weights[name] *= _GAIN / defaults.HEAD_ALPHA
        weights["output_bias"] = (_SHARED_GAIN - _GAIN) / defaults.HEAD_ALPHA * shared.numpy()
        return OffsetMap(self.frame, self.layers, defaults.HEAD_ALPHA, weights)

    def _inputs(self, texts: Sequence[str]) -> torch.Tensor:
        return inputs_of(self.weights, [self.readings[text] for text in texts])

    def _gate_loss(self, asking: Sequence[CorpusRequest], plain: Sequence[CorpusRequest]) -> torch.Tensor:
        logits = gate_logits(self.weights, self._inputs([request.more for request in (*asking, *plain)]).detach())
        is_asking = torch.tensor([1.0] * len(asking) + [0.0] * len(plain))
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, is_asking)

    def _save(self, checkpoint: Path, step: int) -> None:
        content = io.BytesIO()
        torch.save({"step": step, "weights": self.weights, "optimizer": self._optimizer.state_dict()}, content)
        write_atomically(checkpoint, content.getvalue(), overwrite=True)

    def _resume(self, checkpoint: Path) -> int:
        """The step to go on from."""
        if not checkpoint.exists():
            return 0
        saved = torch.load(checkpoint, weights_only=True)
        for name, weight in self.weights.items():
            weight.data.copy_(saved["weights"][name].data)
        self._optimizer.load_state_dict(saved["optimizer"])
        return int(saved["step"])


def _reply_loss(reply: WeightedReply, log_probs: torch.Tensor) -> torch.Tensor:
    """Weighted cross-entropy, and the unlikelihood loss of Welleck and others on repeats."""
    places, repeats = torch.tensor(reply.repeats(), dtype=torch.long).view(-1, 2).T
    repeating = log_probs[places, repeats].exp().clamp(max=0.99)
    right = log_probs[range(len(reply.tokens)), list(reply.tokens)]
    return -right @ right.new_tensor(reply.weights) - _REPEAT_WEIGHT * torch.log1p(-repeating).sum()


def _first_weights(frame: Frame, readings: Sequence[CuedReading]) -> dict[str, torch.Tensor]:
    """With these, every request compiles to nothing."""
    cues, width = len(frame.cues), readings[0].shape[-1]
    weights = {name: torch.zeros(shape) for name, shape in shapes(cues, len(frame.layers), width).items()}
    weights["hidden"].normal_(std=len(weights["hidden"]) ** -0.5, generator=torch.Generator().manual_seed(0))
    # One token of each request, so that long descriptions do not set the scale.
    draws = random.Random(0)
    pools = [reading[[draws.randrange(len(reading) - cues), *range(-cues, 0)]] for reading in readings]
    spread, weights["mean"] = torch.std_mean(torch.from_numpy(np.stack(pools)).float(), 0)
    # A few huge coordinates must not drown the rest, nor tiny ones be all noise.
    weights["spread"] = spread.maximum(spread.median(-1, keepdim=True).values).clamp(min=1e-4)
    return weights


def _batches(replies: Sequence[WeightedReply]) -> list[list[WeightedReply]]:
    draws, batches = random.Random(0), []
    shuffled = draws.sample(replies, len(replies))
    for start in range(0, len(shuffled), _SORTED_TOGETHER):
        by_length = sorted(shuffled[start : start + _SORTED_TOGETHER], key=lambda reply: len(reply.weights))
        batches += [by_length[first : first + _BATCH] for first in range(0, len(by_length), _BATCH)]
    return draws.sample(batches, len(batches))

"""Train one constant offset per block, so that the model writes the examples with no prompting."""

import itertools
import random
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from nla.lazy import torch
from steering.arguments import checks_arguments
from steering.errors import SteeringError
from steering.generation.sentences import example_mean
from steering.generation.written import UNFINISHED_MARK
from steering.limits import check_length
from steering.making.fitting.descent import Adam, NormalisedDescent
from steering.making.fitting.examples import wording
from steering.making.fitting.targets import anchored_targets, example_span
from steering.making.fitting.teaching import TAUGHT_TOKENS, Lesson, teaches_itself
from steering.making.fitting.writers import WRITTEN_TOKENS
from steering.making.means import usual_layer
from steering.model.intervention import Intervention
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.settings import check_seed
from steering.texts.pairs import Exchange
from steering.texts.prose import is_english
from steering.vectors.gauges import uploaded_trait
from steering.vectors.trait import Trait
from steering.vectors.vector import Array, Vector, unit


@dataclass(frozen=True)
class _Schedule:
    steps: int
    batch: int
    tokens: int
    learning_rate: float
    """In units of each block's typical norm. For `NormalisedDescent` it is the length of a step."""
    alpha: float
    gain: float
    """`alpha` steers at this multiple of the fitted size."""
    targets: Literal["tokens", "anchored"]
    depths: tuple[float, float]
    """The blocks that are steered, as shares of the way up the model."""
    optimizer: type[Adam | NormalisedDescent] = Adam


# A few examples are recited if the fit goes on, and many need longer to be seen at all.
_FEW = _Schedule(
    steps=12, batch=3, tokens=32, learning_rate=8e-4, alpha=0.4, gain=1.15, targets="anchored", depths=(0.54, 0.97)
)
_MANY = _Schedule(
    steps=30, batch=4, tokens=44, learning_rate=1e-3, alpha=0.3, gain=1.2, targets="tokens", depths=(0.32, 0.88)
)
# For a model that teaches itself. It learns in fewer steps with offsets in its lower blocks too.
_SELF_TAUGHT = _Schedule(
    steps=8,
    batch=2,
    tokens=TAUGHT_TOKENS,
    learning_rate=0.014,
    alpha=0.4,
    gain=1,
    targets="tokens",
    depths=(0.12, 0.78),
    optimizer=NormalisedDescent,
)
_MOST_SELF_TAUGHT_STEPS = 12
_MANY_FROM = 40
# A chat model answers more often after a lighter fit.
_CHAT_RATE_SHARE = 0.6


@checks_arguments
def fit_vector(
    model: Model,
    examples: Sequence[Any],
    contrast: Sequence[Any] = (),
    *,
    name: str = "fitted",
    seed: int = 0,
    progress: Progress = silent,
) -> Vector:
    """The vector under which the model writes like `examples`, which are texts or (prompt, reply) pairs.

    Given `contrast`, its negative is fitted to those, so that what both sides share cancels.
    The same seed gives the same vector. A fit reads the openings of up to 120 examples: `vector.origin` says how many.
    """
    vector = fit_offsets(model, examples, contrast, name, seed, progress)
    # A text with no prompt is a passage, and not a reply that was written to be an example.
    if all(prompt for prompt, _ in checked_examples([*examples, *contrast])):
        return vector
    return replace(vector, trait=uploaded_trait(vector.trait))


def fit_offsets(
    model: Model,
    examples: Sequence[str | Exchange],
    contrast: Sequence[str | Exchange],
    name: str,
    seed: int,
    progress: Progress,
    lessons: Sequence[Lesson] = (),
) -> Vector:
    """The vector, with excerpts of its examples. `lessons` are the examples, if the model wrote them."""
    check_seed(seed)
    sides = [checked_examples(examples), *([checked_examples(contrast)] if contrast else [])]
    if not contrast:
        _check_varied(sides[0])
    schedule = _schedule_for(model, len(sides[0]))
    layers = layers_between(model.identity.depth, *schedule.depths)
    with torch.inference_mode(False), torch.enable_grad():
        learned = _train(model, sides, lessons, layers, schedule, seed, progress) * (schedule.gain / schedule.alpha)
    texts = [[text.removesuffix(UNFINISHED_MARK).strip() for _, text in side] for side in sides]
    # The first is the default layer, at which Geometry and Detect read it.
    active = tuple(sorted(layers, key=lambda layer: layer != usual_layer(model)))
    trait = Trait.shown_by(*texts)
    return Vector(
        name=name,
        arrays={layer: unit(row) for layer, row in zip(layers, learned, strict=True)},
        layers=active,
        model=model.identity,
        alpha=schedule.alpha,
        typical_norms={layer: model.typical_norms[layer] for layer in layers},
        provenance={"method": "fitted", "seed": seed, **_what_was_seen(model, texts[0], schedule, seed)},
        strengths={layer: float(np.linalg.norm(row)) for layer, row in zip(layers, learned, strict=True)},
        trait=replace(trait, means=(example_mean(model, trait, active[0]),)),
        is_fitted=True,
        writes_english=is_english(" ".join(texts[0])),
    )


def _schedule_for(model: Model, examples: int) -> _Schedule:
    schedule = _MANY if examples >= _MANY_FROM else _FEW
    if not model.tokenizer.is_chat:
        return schedule
    if schedule is _FEW and teaches_itself(model):
        return replace(_SELF_TAUGHT, steps=min(max(_SELF_TAUGHT.steps, examples), _MOST_SELF_TAUGHT_STEPS))
    # Room for a writer's whole reply and its end.
    tokens = WRITTEN_TOKENS if schedule is _FEW else schedule.tokens
    # A reply is steered with the very push that was trained.
    return replace(schedule, learning_rate=_CHAT_RATE_SHARE * schedule.learning_rate, tokens=tokens, gain=1)


def _check_varied(examples: Sequence[Exchange]) -> None:
    if len({prompt for prompt, _ in examples}) > 1 and len({wording(reply) for _, reply in examples}) == 1:
        raise SteeringError(
            f"The examples are all one phrase, “{textwrap.shorten(examples[0][1], 60)}”, so the vector would learn "
            "only to recite it: give each prompt a reply of its own."
        )


def _what_was_seen(model: Model, texts: Sequence[str], schedule: _Schedule, seed: int) -> dict[str, int]:
    seen = set(itertools.islice(_shuffled(len(texts), seed), schedule.steps * schedule.batch))
    cut = sum(len(model.tokenizer.encode(texts[index], opening=False)) > schedule.tokens for index in seen)
    return {"seen": len(seen), "out_of": len(texts), "cut": cut, "tokens": schedule.tokens}


def layers_between(depth: int, low: float, high: float) -> range:
    # GGUF cannot steer block 0.
    first = min(max(1, int(depth * low)), depth - 1)
    return range(first, max(first + 1, min(round(depth * high), depth - 1)))


def checked_examples(examples: Sequence[str | Exchange]) -> list[Exchange]:
    if isinstance(examples, str) or not len(examples):
        raise SteeringError("A fit needs a list of at least one example.")
    checked: list[Exchange] = []
    for number, example in enumerate(examples, 1):
        match tuple(example.values()) if isinstance(example, Mapping) else example:
            case str(text):
                prompt = ""
            case (str(text),):
                prompt = ""
            case (str(prompt), str(text)):
                check_length(prompt.strip() or ".", f"prompt of example {number}")
            case (((str(), str()), *_) as conversation, str(text)):
                checked.append((tuple(conversation), text))
                continue
            case _:
                raise SteeringError(f"Example {number} must be a text, or a pair of a prompt and its reply.")
        check_length(text, f"text of example {number}")
        checked.append((prompt.strip(), text.rstrip().lstrip("\n") if prompt.strip() else text.strip()))
    return checked


def _train(
    model: Model,
    sides: list[list[Exchange]],
    lessons: Sequence[Lesson],
    layers: range,
    schedule: _Schedule,
    seed: int,
    progress: Progress,
) -> Array:
    # A chat model's vector is fitted as it is used: on the reply alone.
    forward = model.network.differentiable(layers[0], reply_only=model.tokenizer.is_chat)
    norms = torch.tensor([[model.typical_norms[layer]] for layer in layers], device=model.network.device)
    offsets = torch.zeros(len(layers), model.identity.width, requires_grad=True, device=model.network.device)
    optimizer = schedule.optimizer(offsets)
    if lessons:
        spans = [[lesson.span for lesson in lessons]]
    else:
        spans = [[example_span(model, example, schedule.tokens) for example in side] for side in sides]
    with torch.no_grad():
        soft = [anchored_targets(model, forward, side, progress) for side in spans if schedule.targets == "anchored"]
    # Each side is shuffled alike, so the two halves of a pair meet in one step.
    queues = [_shuffled(len(side), seed) for side in sides]
    for step in range(schedule.steps):
        progress("Fitting", step, schedule.steps)
        offsets.grad = None
        for side, (sign, queue) in enumerate(zip((1, -1), queues, strict=False)):
            chosen = list(itertools.islice(queue, schedule.batch))
            batch = [spans[side][index] for index in chosen]
            steering = Intervention(dict(zip(layers, sign * offsets * norms, strict=True)))
            logits = forward([span.tokens[:-1] for span in batch], [span.start - 1 for span in batch], steering)
            if lessons:
                targets = torch.cat([lessons[index].targets(logits.shape[1]) for index in chosen])
            elif soft:
                targets = torch.cat([soft[side][index] for index in chosen])
            else:
                targets = torch.tensor([token for span in batch for token in span.tokens[span.start :]])
            torch.nn.functional.cross_entropy(logits, targets.to(logits.device)).backward()
        optimizer.step(schedule.learning_rate * min(1, 2 * (1 - step / schedule.steps)))
    return offsets.detach().cpu().numpy()


def _shuffled(count: int, seed: int) -> Iterator[int]:
    draws = random.Random(seed)
    while True:
        yield from draws.sample(range(count), count)

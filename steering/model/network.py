"""What the rest of the code needs from a transformer, whichever way it is run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, takewhile
from typing import Protocol

from nla.lazy import torch
from steering.model.intervention import Intervention, Interventions
from steering.model.sampling import Draw

Tokens = Sequence[int]

# On a CPU, a prompt is read this many tokens at a time, which take as long as a few decoding steps.
# It is read so even when nothing else is waiting, since other chunks would round otherwise.
CPU_CHUNK = 16


class Forward(Protocol):
    def __call__(self, texts: Sequence[Tokens], starts: Sequence[int], *interventions: Intervention) -> torch.Tensor:
        """The logits after every token of some texts, from each one's given position on, as [token, vocabulary].

        There is one intervention for all of the texts, or one for each.
        """


class Decoding(Protocol):
    """Rows in mid-generation. It holds no hook or lock between calls."""

    @property
    def logits(self) -> torch.Tensor:
        """Just after a step, the float32 logits from which it chose."""

    def join(self, prompts: Sequence[Tokens], interventions: Sequence[Intervention]) -> Iterator[None]:
        """Read all but the last token of each prompt. Other calls can be made at each pause.

        At its end, a row for each prompt comes after those that are there. If it is closed before, none does.
        """

    def keep(self, rows: Sequence[int]) -> None:
        """Drop every row but these."""

    def step(self, tokens: Sequence[int], draws: Sequence[Draw]) -> list[int]:
        """Read one more token of each row, and choose its next."""


class Network(Protocol):
    @property
    def path(self) -> str:
        """How the matrix products are done, for reports."""

    @property
    def device(self) -> torch.device:
        """Where its weights are now."""

    def read_steered(self, texts: Sequence[Tokens], interventions: Interventions) -> torch.Tensor:
        """The last block's output as [text, token, width], padded on the right, with one intervention per text."""

    def read(self, texts: Sequence[Tokens], layers: Sequence[int], prefix: int = 0) -> dict[int, torch.Tensor]:
        """Each layer's unsteered output as [text, token, width], padded on the right.

        `prefix` says that all texts open with the same tokens, this many, and that later calls may do so too.
        """

    def embed(self, tokens: torch.Tensor) -> torch.Tensor:
        """The input embeddings of these token ids, in float32 on the CPU."""

    def unembed(self, hidden: torch.Tensor) -> torch.Tensor:
        """Logits for outputs of the last block."""

    def decoding(self) -> Decoding:
        """With no rows yet."""

    def memory_for(self, lengths: Sequence[int]) -> int:
        """The bytes of keys and values that a decoding holds for rows of so many tokens."""

    def differentiable(self, first: int = 0, reply_only: bool = False, coarse: bool = False) -> Forward:
        """A forward pass through which gradients reach the intervention's offsets. None lies below block `first`.

        With `reply_only`, each text is steered only from its given position on.
        `coarse` lets a long training have its gradients in bfloat16, where that is quicker.
        """


def from_starts(interventions: Sequence[Intervention], starts: Sequence[int]) -> list[Intervention]:
    """A `Forward`'s interventions as one for each text, which begins at that text's start."""
    return [replace(intervention, start=start) for intervention, start in zip(cycle(interventions), starts)]


def agree(logits: torch.Tensor, expected: torch.Tensor, dtype: torch.dtype) -> bool:
    """As closely as two ways to compute them in this type can."""
    error = 1e-3 if dtype == torch.float32 else 0.05
    return bool((logits - expected).norm() <= error * (expected - expected.mean()).norm())


def common_prefix(texts: Sequence[Tokens]) -> tuple[int, ...]:
    return tuple(column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False)))


def pad(texts: Sequence[Tokens], *, left: bool) -> tuple[torch.Tensor, torch.Tensor]:
    """Token ids as a rectangle, and the mask of the real ones."""
    longest = max(map(len, texts))
    ids = torch.zeros(len(texts), longest, dtype=torch.long)
    mask = torch.zeros(len(texts), longest, dtype=torch.bool)
    for row, text in enumerate(texts):
        span = slice(longest - len(text), None) if left else slice(len(text))
        ids[row, span] = torch.tensor(text, dtype=torch.long)
        mask[row, span] = True
    return ids, mask


def positions_of(mask: torch.Tensor) -> torch.Tensor:
    """Count real tokens only, so that padding shifts nothing."""
    return (mask.cumsum(-1) - 1).clamp(min=0)

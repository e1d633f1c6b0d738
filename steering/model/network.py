"""What the rest of the code needs from a transformer, whichever way it is run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import Protocol

from nla.lazy import torch
from steering.model.intervention import Intervention, Interventions

Tokens = Sequence[int]


class Forward(Protocol):
    def __call__(self, texts: Sequence[Tokens], starts: Sequence[int], *interventions: Intervention) -> torch.Tensor:
        """The logits after every token of some texts, from each one's given position on, as [token, vocabulary].

        There is one intervention for all of the texts, or one for each.
        """


class Decoding(Protocol):
    """A batch in mid-generation. It holds no hook or lock between calls."""

    logits: torch.Tensor
    """Each row's float32 logits for its next token."""

    def advance(self, tokens: torch.Tensor) -> None:
        """Append one token to each row."""

    def keep(self, rows: torch.Tensor) -> None:
        """Drop every row but these."""

    def join(self, prompts: Sequence[Tokens], interventions: Interventions) -> None:
        """Add a row for each prompt, after those that are there."""


class Network(Protocol):
    @property
    def path(self) -> str:
        """How the matrix products are done, for reports."""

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

    def prefill(self, prompts: Sequence[Tokens], interventions: Interventions, new_tokens: int) -> Decoding:
        """Process one prompt per row, leaving room for this many more tokens."""

    def differentiable(self, first: int = 0, reply_only: bool = False, coarse: bool = False) -> Forward:
        """A forward pass through which gradients reach the intervention's offsets. None lies below block `first`.

        With `reply_only`, each text is steered only from its given position on.
        `coarse` lets a long training have its gradients in bfloat16, where that is quicker.
        """


def from_starts(interventions: Sequence[Intervention], starts: Sequence[int]) -> list[Intervention]:
    """A `Forward`'s interventions as one for each text, which begins at that text's start."""
    return [replace(intervention, start=start) for intervention, start in zip(cycle(interventions), starts)]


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

"""What the rest of the code needs from a transformer, whichever way it is run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import torch
from torch import Tensor

Tokens = Sequence[int]


@dataclass(frozen=True)
class Push:
    """What is added to the output of each steered block: one offset per row of the batch."""

    offsets: Mapping[int, Tensor] = field(default_factory=dict)
    by_token_norm: bool = False
    reply_only: bool = False

    def apply(self, layer: int, hidden: Tensor, positions: Tensor) -> Tensor:
        if layer not in self.offsets:
            return hidden
        offset = self.offsets[layer].to(hidden.device)[:, None]
        if self.by_token_norm:
            # The first token's norm is tens of times the others', so a share of it would swamp them.
            not_first = positions.to(hidden.device)[..., None] > 0
            offset = offset * hidden.float().norm(dim=-1, keepdim=True) * not_first
        return (hidden + offset).to(hidden.dtype)

    def select(self, rows: Tensor) -> "Push":
        return replace(self, offsets={k: offset[rows] for k, offset in self.offsets.items()})

    def to(self, device: torch.device) -> "Push":
        return replace(self, offsets={k: offset.to(device) for k, offset in self.offsets.items()})

    def on_prompt(self) -> "Push":
        return NO_PUSH if self.reply_only else self


NO_PUSH = Push()


class Decoding(Protocol):
    """A batch in mid-generation. It holds no hook or lock between calls."""

    logits: Tensor
    """Each row's float32 logits for its next token."""

    def advance(self, tokens: Tensor) -> None:
        """Append one token to each row."""

    def keep(self, rows: Tensor) -> None:
        """Drop every row but these."""


class Network(Protocol):
    path: str
    """How the matrix products are done, for reports."""

    def read(self, texts: Sequence[Tokens], layers: Sequence[int], lead: int = 0) -> dict[int, Tensor]:
        """Each layer's unsteered output as [text, token, width], padded on the right.

        `lead` says that all texts open with the same tokens, this many, and that later calls may do so too.
        """

    def unembed(self, hidden: Tensor) -> Tensor:
        """Logits for outputs of the last block."""

    def start(self, prompts: Sequence[Tokens], push: Push, new_tokens: int) -> Decoding:
        """Process one prompt per row, leaving room for this many more tokens."""


def pad(texts: Sequence[Tokens], *, left: bool) -> tuple[Tensor, Tensor]:
    """Token ids as a rectangle, and the mask of the real ones."""
    longest = max(map(len, texts))
    ids = torch.zeros(len(texts), longest, dtype=torch.long)
    mask = torch.zeros(len(texts), longest, dtype=torch.bool)
    for row, text in enumerate(texts):
        span = slice(longest - len(text), None) if left else slice(len(text))
        ids[row, span] = torch.tensor(text, dtype=torch.long)
        mask[row, span] = True
    return ids, mask


def positions_of(mask: Tensor) -> Tensor:
    """Count real tokens only, so that padding shifts nothing."""
    return (mask.cumsum(-1) - 1).clamp(min=0)

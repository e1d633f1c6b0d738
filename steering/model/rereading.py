"""Decoding in a family's own cache, for one that keeps more than keys and values, such as a recurrent state."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import torch

from steering.model.intervention import Intervention, Interventions
from steering.model.network import Tokens, pad, positions_of
from steering.model.sampling import Draw, choose_tokens

if TYPE_CHECKING:
    from steering.model.hooked import HookedNetwork


class RereadDecoding:
    """Such caches come in many forms and cannot be joined, so every row is read again when one joins."""

    def __init__(self, network: HookedNetwork, masks_cache: bool) -> None:
        """A state-space model keeps no earlier tokens, so its mask covers only the new ones: `masks_cache` is off."""
        self._network, self._masks_cache, self._device = network, masks_cache, network.module.device
        self._texts: list[list[int]] = []
        self._steered = Interventions([])
        self._cache: Any = None
        self._real = torch.empty(0)
        self.logits = torch.empty(0)

    def join(self, prompts: Sequence[Tokens], interventions: Sequence[Intervention]) -> Iterator[None]:
        yield
        self._texts += [list(prompt[:-1]) for prompt in prompts]
        self._steered, self._cache = Interventions([*self._steered.rows, *interventions], self._device), None

    @torch.inference_mode()
    def keep(self, rows: Sequence[int]) -> None:
        self._texts = [self._texts[row] for row in rows]
        self._steered = Interventions([self._steered.rows[row] for row in rows], self._device)
        if self._cache is not None and rows:
            self._cache.reorder_cache(torch.tensor(rows, device=self._device))
            self._real = self._real[list(rows)]

    def step(self, tokens: Sequence[int], draws: Sequence[Draw]) -> list[int]:
        for text, token in zip(self._texts, tokens, strict=True):
            text.append(token)
        if self._cache is None:
            ids, self._real = (part.to(self._device) for part in pad(self._texts, left=True))
        else:
            ids = torch.tensor(tokens, device=self._device)[:, None]
            self._real = torch.cat([self._real, torch.ones_like(self._real[:, :1])], 1)
        newest = slice(-ids.shape[1], None)
        mask = self._real if self._masks_cache else self._real[:, newest]
        positions = positions_of(self._real)[:, newest]
        output = self._network.forward(ids, positions, mask.long(), self._cache, self._steered)
        self.logits, self._cache = output.logits[:, -1].float(), output.cache
        return choose_tokens(self.logits, draws)

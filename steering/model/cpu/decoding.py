"""Rows in mid-generation on our own forward pass."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import torch

from steering.model.cpu.attention import KeysAndValues, PrefillCache
from steering.model.cpu.pages import PAGE, PagedCache, PagedRow
from steering.model.intervention import UNSTEERED, Intervention, Interventions
from steering.model.network import Tokens, common_prefix
from steering.model.sampling import Draw, choose_tokens

if TYPE_CHECKING:
    from steering.model.cpu.network import CpuNetwork


class CpuDecoding:
    def __init__(self, network: CpuNetwork) -> None:
        self._network, self._cache, self._interventions = network, PagedCache(network.weights), UNSTEERED
        self.logits = torch.empty(0)

    @torch.inference_mode()
    def join(self, prompts: Sequence[Tokens], interventions: Sequence[Intervention]) -> Iterator[None]:
        texts = [tuple(prompt[:-1]) for prompt in prompts]
        # What is not steered is read once however many rows there are, so that a rung is the same alone.
        common = common_prefix([row.unsteered(text) for text, row in zip(texts, interventions, strict=True)])
        shared, opening = len(common) // PAGE * PAGE, PrefillCache(room=len(common))
        by_length = defaultdict(list)
        for index, text in enumerate(texts):
            by_length[len(text)].append(index)

        joined: dict[int, PagedRow] = {}
        reserved: list[int] = []
        try:
            yield from self._network.read_history(common, opening)
            yield from self._store(opening.slots(0, shared), shared // PAGE, reserved)
            shared_pages = list(reserved)
            for length, group in by_length.items():
                own: KeysAndValues = {}
                rests, steering = [texts[i][len(common) :] for i in group], [interventions[i] for i in group]
                yield from self._network.read_after(opening, shared, rests, steering, own)
                first, count = len(reserved), -((shared - length) // PAGE)
                yield from self._store(own, count * len(group), reserved)
                for place, index in enumerate(group):
                    joined[index] = PagedRow(shared_pages + reserved[first + place * count :][:count], length)
            self._cache.rows += [joined[index] for index in range(len(texts))]
            self._interventions = Interventions([*self._interventions.rows, *interventions])
        finally:
            self._cache.reserved.difference_update(reserved)

    def _store(self, blocks: KeysAndValues, count: int, reserved: list[int]) -> Iterator[None]:
        """Into this many new pages, which are added to `reserved`."""
        pages = self._cache.free_pages(count)
        self._cache.reserved.update(pages)
        reserved += pages
        yield from self._cache.store(pages, blocks)

    def keep(self, rows: Sequence[int]) -> None:
        self._cache.rows = [self._cache.rows[row] for row in rows]
        self._interventions = Interventions([self._interventions.rows[row] for row in rows])

    def step(self, tokens: Sequence[int], draws: Sequence[Draw]) -> list[int]:
        self.logits = self._network.next_logits(torch.tensor(tokens), self._cache, self._interventions)
        return choose_tokens(self.logits, draws)

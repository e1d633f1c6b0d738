"""Rows in mid-generation, each seated in the smallest step that holds it."""

from __future__ import annotations

import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import torch

from steering.model.intervention import UNSTEERED, Intervention, Interventions
from steering.model.network import CPU_CHUNK, Tokens
from steering.model.sampling import Draw
from steering.model.static.cache import Blocks, SlotCache
from steering.model.static.graphs import slots_for
from steering.model.static.step import Input, Step

if TYPE_CHECKING:
    from steering.model.hooked import HookedNetwork

# Up to about this many tokens, a GPU's pass takes as long as Python needs to launch it.
_GPU_CHUNK = 512


@dataclass(eq=False)
class _Row:
    text: list[int]
    """The tokens that have been read."""
    intervention: Intervention
    step: Step = field(init=False)
    place: int = field(init=False)


class StaticDecoding:
    def __init__(self, network: HookedNetwork) -> None:
        self._network = network
        self._rows: list[_Row] = []
        self._seats: dict[Step, set[int]] = {}
        weakref.finalize(self, network.steps.give_back, self._seats)

    @property
    def logits(self) -> torch.Tensor:
        return torch.stack([row.step.logits[row.place] for row in self._rows])

    @torch.inference_mode()
    def join(self, prompts: Sequence[Tokens], interventions: Sequence[Intervention]) -> Iterator[None]:
        """Each prompt is read alone, so that no batch changes it. Rows that leave it unsteered share that reading."""
        rows = [_Row(list(prompt[:-1]), steering) for prompt, steering in zip(prompts, interventions, strict=True)]
        alike = defaultdict(list)
        for row in rows:
            text = tuple(row.text)
            alike[text, None if row.intervention.unsteered(text) == text else row].append(row)
        readings = []
        for (text, steered), group in alike.items():
            cache = SlotCache(1, len(text))
            yield from self._read(text, steered.intervention if steered else None, cache)
            readings.append((group, cache.blocks))
        for group, blocks in readings:
            self._seat(group, blocks)
        self._rows += rows

    def keep(self, rows: Sequence[int]) -> None:
        for place, row in enumerate(self._rows):
            if place not in rows:
                self._unseat(row.step, row.place)
        self._rows = [self._rows[place] for place in rows]

    @torch.inference_mode()
    def step(self, tokens: Sequence[int], draws: Sequence[Draw]) -> list[int]:
        inputs: dict[Step, dict[int, Input]] = defaultdict(dict)
        for row, token, draw in zip(self._rows, tokens, draws, strict=True):
            if len(row.text) == row.step.cache.slots:
                self._move_up(row)
            inputs[row.step][row.place] = Input(token, len(row.text), draw)
            row.text.append(token)
        chosen = {step: step.run(given) for step, given in inputs.items()}
        return [chosen[row.step][row.place] for row in self._rows]

    def _read(self, text: Tokens, intervention: Intervention | None, cache: SlotCache) -> Iterator[None]:
        device = self._network.module.device
        steered = Interventions([intervention], device) if intervention else UNSTEERED
        chunk = CPU_CHUNK if device.type == "cpu" else _GPU_CHUNK
        for start in range(0, len(text), chunk):
            end = min(start + chunk, len(text))
            ids, positions = torch.tensor([[text[start:end]], [list(range(start, end))]], device=device)
            self._network.forward_in_slots(ids, positions, cache, end, steered)
            yield

    def _seat(self, rows: Sequence[_Row], blocks: Blocks) -> None:
        """Rows that have read the same text."""
        slots, by_step = slots_for(len(rows[0].text) + 1), defaultdict(list)
        for row in rows:
            row.step = self._step_with_room(slots)
            taken = self._seats.setdefault(row.step, set())
            row.place = min(set(range(row.step.cache.rows)) - taken)
            taken.add(row.place)
            by_step[row.step].append(row)
        for step, new in by_step.items():
            step.seat({row.place: row.intervention for row in new}, rows[0].text, blocks)

    def _step_with_room(self, slots: int) -> Step:
        for step, taken in self._seats.items():
            if step.cache.slots == slots and len(taken) < step.cache.rows:
                return step
        return self._network.steps.take(slots)

    def _unseat(self, step: Step, place: int) -> None:
        self._seats[step].remove(place)
        if not self._seats[step]:
            del self._seats[step]
            self._network.steps.give_back([step])

    def _move_up(self, row: _Row) -> None:
        """A row that has filled its slots takes its keys and values to a longer step."""
        step, place = row.step, row.place
        self._seat([row], step.cache.row(place))
        self._unseat(step, place)

"""One decoding step, with its steering and its sampling, as a function of buffers that never move."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import torch

from steering.model.intervention import Intervention, RewritableInterventions
from steering.model.network import Tokens
from steering.model.sampling import GREEDY, Draw, choose_in_place, choose_tokens, speeds_of
from steering.model.static.cache import Blocks, SlotCache

if TYPE_CHECKING:
    from steering.model.hooked import HookedNetwork


class Input(NamedTuple):
    """A row's newest token, and how the next is drawn."""

    token: int
    position: int
    draw: Draw


class Step:
    """In bfloat16, a product rounds by its shape. So with `fixed_shape` every row and slot is computed, used or not."""

    def __init__(self, network: HookedNetwork, rows: int, slots: int, fixed_shape: bool) -> None:
        module, config = network.module, network.module.config.get_text_config()
        self._network, self._fixed_shape, self._device = network, fixed_shape, module.device
        self.cache = SlotCache(rows, slots)
        self.replay: Callable[[], None] | None = None
        """Does what `compute` does, if it has been captured."""
        with self._device:
            self._tokens, self._positions = torch.zeros(2, rows, 1, dtype=torch.long)
            self._settings = torch.ones(rows, 3)
            self._seen = torch.zeros(rows, config.vocab_size, dtype=torch.bool)
            self._speeds = torch.ones(rows, config.vocab_size)
            self.logits = torch.zeros(rows, config.vocab_size)
            self.chosen = torch.zeros(rows, dtype=torch.long)
        self._steering = RewritableInterventions(rows, config.num_hidden_layers, config.hidden_size, self._device)
        # The first pass finds the shapes of the keys and values.
        self._rows = self._slots = 1
        self._predict()
        if fixed_shape:
            self._rows, self._slots = rows, slots
            self.cache.fill(range(rows), {})

    def seat(self, rows: Mapping[int, Intervention], text: Tokens, blocks: Blocks) -> None:
        """Rows that go on from one text, whose keys and values these are."""
        self.cache.fill(list(rows), blocks)
        seen = torch.zeros_like(self._seen[0], device="cpu")
        seen[list(text)] = True
        for row, intervention in rows.items():
            self._steering.write(row, intervention)
            self._seen[row].copy_(seen)

    def run(self, inputs: Mapping[int, Input]) -> dict[int, int]:
        """The next token of each of these rows."""
        self.give(inputs)
        if self.replay:
            self.replay()
            return dict(enumerate(self.chosen.tolist()))
        # Outside a graph, the choice can do without its sort.
        self._predict()
        chosen = choose_tokens(self.logits[list(inputs)], [given.draw for given in inputs.values()])
        return dict(zip(inputs, chosen, strict=True))

    def give(self, inputs: Mapping[int, Input]) -> None:
        idle = Input(0, 0, GREEDY)
        tokens, positions, draws = zip(*(inputs.get(row, idle) for row in range(self.cache.rows)), strict=True)
        self._tokens.copy_(torch.tensor(tokens)[:, None])
        self._positions.copy_(torch.tensor(positions)[:, None])
        self._settings.copy_(torch.tensor([[d.temperature, d.top_p, d.repetition_penalty] for d in draws]))
        for (seed, step), rows in _by_random_numbers(draws).items():
            self._speeds[rows] = torch.from_numpy(speeds_of(seed, step, self._speeds.shape[1])).to(self._device)
        if not self._fixed_shape:
            self._rows, self._slots = max(inputs) + 1, max(positions) + 1

    def compute(self) -> None:
        """It reads no number back from the device and makes no tensor from the host's, so it can be captured."""
        self._predict()
        self._seen.scatter_(1, self._tokens, True)
        self.chosen.copy_(self.sample())

    def sample(self) -> torch.Tensor:
        return choose_in_place(self.logits, self._settings, self._seen, self._speeds)

    def _predict(self) -> None:
        rows = slice(self._rows)
        tokens, steering = self._tokens[rows], self._steering.first(self._rows)
        logits = self._network.forward_in_slots(tokens, self._positions[rows], self.cache, self._slots, steering)
        self.logits[rows].copy_(logits)


def _by_random_numbers(draws: Sequence[Draw]) -> dict[tuple[int, int], list[int]]:
    rows = defaultdict(list)
    for row, draw in enumerate(draws):
        if draw.temperature:
            rows[draw.seed, draw.step].append(row)
    return rows

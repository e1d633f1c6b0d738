"""The keys and values of rows that are being written, in pages, so that no row is padded to another's length.

For one query, both of attention's products are weighted sums of a table's rows, once the keys are transposed.
`embedding_bag` does those several times faster than a batch of tiny matrix products, and wherever the rows lie.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from steering.model.cpu.attention import KeysAndValues
from steering.model.cpu.weights import Weights

PAGE = 32


@dataclass(eq=False)
class PagedRow:
    pages: list[int]
    """Rows that open alike share the full pages of that opening."""
    length: int


class PagedCache:
    """Each block's keys are [page, kv head, head size, slot], and its values [page, kv head, slot, head size]."""

    real_newest = None

    def __init__(self, weights: Weights) -> None:
        self.rows: list[PagedRow] = []
        self.reserved: set[int] = set()
        """The pages of rows that are still joining."""
        self._weights = weights
        self._tables: KeysAndValues = {}
        self._laid_out: list[list[int]] = []

    def free_pages(self, count: int) -> list[int]:
        taken = self.reserved.union(*(row.pages for row in self.rows))
        return list(itertools.islice((page for page in itertools.count() if page not in taken), count))

    def store(self, pages: Sequence[int], blocks: KeysAndValues) -> Iterator[None]:
        """Fill these pages from [row, kv head, slot, head size], row after row. It pauses after each block."""
        for layer, dense in blocks.items() if pages else ():
            padded = (F.pad(part, (0, 0, 0, -part.shape[2] % PAGE)) for part in dense)
            keys, values = (part.unflatten(2, (-1, PAGE)).transpose(1, 2).flatten(0, 1) for part in padded)
            for table, part in zip(self._table(layer, max(pages) + 1), (keys.mT, values), strict=True):
                table.index_copy_(0, torch.tensor(pages), part)
            yield

    def extend(self, real: Tensor) -> None:
        """Make room for one more token in every row."""
        full = [row for row in self.rows if row.length % PAGE == 0]
        for row, page in zip(full, self.free_pages(len(full)) if full else (), strict=True):
            row.pages.append(page)
            for layer in range(len(self._weights.blocks)):
                for table in self._table(layer, page + 1):
                    table[page] = 0  # An empty slot has no weight, but what was left in it may be NaN.
        pages = [list(row.pages) for row in self.rows]
        if pages != self._laid_out:
            self._laid_out, self._layout = pages, _Layout(pages, self._weights)
        self.positions = torch.tensor([[row.length] for row in self.rows])
        self._newest = torch.tensor([row.pages[-1] for row in self.rows]), self.positions[:, 0] % PAGE
        self._mask = self._layout.mask(self.positions)
        for row in self.rows:
            row.length += 1

    def attend(self, layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        (all_keys, all_values), (page, slot), layout = self._tables[layer], self._newest, self._layout
        all_keys[page, :, :, slot] = keys[:, 0]
        all_values[page, :, slot] = values[:, 0]
        size = queries.shape[-1]
        scores = layout.keys.sum(all_keys, queries.reshape(-1, size).index_select(0, layout.query_of_bag))
        shares = layout.softmax(torch.add(self._mask, scores, alpha=size**-0.5))
        return layout.values.sum(all_values, shares).view(len(queries), 1, -1)

    def _table(self, layer: int, pages: int) -> tuple[Tensor, Tensor]:
        """With at least this many pages. Those that are never written take no memory."""
        old = self._tables.get(layer)
        if old is None or len(old[0]) < pages:
            kv_heads, size = self._weights.kv_heads, self._weights.head_size
            new = torch.empty(2 * pages, kv_heads, size, PAGE), torch.empty(2 * pages, kv_heads, PAGE, size)
            for table, earlier in zip(new, old or (), strict=False):
                table[: len(earlier)] = earlier
            self._tables[layer] = new
        return self._tables[layer]


class _Layout:
    """Which rows of the tables each query sums. Scores come in bags of one page, by row, then head, then page."""

    def __init__(self, pages: Sequence[Sequence[int]], weights: Weights) -> None:
        heads, kv_heads, size = weights.heads, weights.kv_heads, weights.head_size
        # Heads that share keys name the same rows of the table, so no key is copied.
        kv_head = torch.arange(kv_heads).repeat_interleave(heads // kv_heads)[:, None]
        blocks = torch.cat([(torch.tensor(row) * kv_heads + kv_head).flatten() for row in pages])
        counts = torch.tensor([len(row) for row in pages]).repeat_interleave(heads)
        self.keys = _Bags(blocks, size, torch.ones_like(blocks))
        self.values = _Bags(blocks, PAGE, counts)
        self.query_of_bag = torch.arange(len(counts)).repeat_interleave(counts)
        self._row_of_bag = self.query_of_bag // heads
        self._positions = torch.cat([torch.arange(len(row) * PAGE).repeat(heads) for row in pages]).view(-1, PAGE)
        runs = itertools.groupby(map(len, pages))
        self._shapes = [(len(list(run)) * heads, count * PAGE) for count, run in runs]

    def mask(self, newest: Tensor) -> Tensor:
        return torch.where(self._positions <= newest[self._row_of_bag], 0.0, -torch.inf)

    def softmax(self, scores: Tensor) -> Tensor:
        """Over each query's pages. Neighbouring rows with as many pages are done together."""
        parts = scores.view(-1).split([queries * slots for queries, slots in self._shapes])
        shares = [part.view(shape).softmax(-1).view(-1) for part, shape in zip(parts, self._shapes, strict=True)]
        return shares[0] if len(shares) == 1 else torch.cat(shares)


class _Bags:
    """Each bag sums the rows of some blocks of a table."""

    def __init__(self, blocks: Tensor, block_rows: int, blocks_a_bag: Tensor) -> None:
        self._members = (blocks[:, None] * block_rows + torch.arange(block_rows)).flatten().int()
        self._edges = F.pad(blocks_a_bag.cumsum(0) * block_rows, (1, 0)).int()

    def sum(self, table: Tensor, weights: Tensor) -> Tensor:
        return F.embedding_bag(
            self._members,
            table.flatten(0, -2),
            self._edges,
            mode="sum",
            per_sample_weights=weights.flatten(),
            include_last_offset=True,
        )

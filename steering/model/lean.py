"""Our own forward pass for the CPU: fused products, a preallocated cache, and no work done twice."""

import functools
from collections.abc import Sequence
from itertools import takewhile

import torch
import torch.nn.functional as F
from torch import Tensor

from steering.model.families import Weights
from steering.model.network import NO_PUSH, Push, Tokens, pad, positions_of

# A pass for a shared opening reads every weight once more, which costs as much as this many tokens.
_WORTH_SHARING = 24
_REMEMBERED_LEADS = 2


class Cache:
    """Keys and values of every block, as [row, 2, kv head, slot, head size], and which slots are real."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self.blocks: dict[int, Tensor] = {}
        self.real = torch.zeros(1, 0, dtype=torch.bool)

    def select(self, rows: Tensor) -> None:
        self.real = self.real[rows]
        for layer, stored in self.blocks.items():
            self.blocks[layer] = stored[rows]

    def go_on_from(self, opening: "Cache") -> None:
        self.real = opening.real
        for layer, stored in opening.blocks.items():
            self.store(layer, stored)

    def store(self, layer: int, new: Tensor) -> Tensor:
        """Write the newest keys and values, and return all of them so far."""
        rows, _, heads, count, size = new.shape
        if layer not in self.blocks:
            self.blocks[layer] = torch.empty(rows, 2, heads, self.slots, size)
        filled = self.blocks[layer][:, :, :, : self.real.shape[1]]
        filled[:, :, :, -count:] = new
        return filled


class LeanNetwork:
    def __init__(self, weights: Weights, path: str) -> None:
        self.weights = weights
        self.path = path
        self.depth = len(weights.blocks)
        self._read_lead = functools.lru_cache(_REMEMBERED_LEADS)(self._read_opening)

    @torch.inference_mode()
    def read(self, texts: Sequence[Tokens], layers: Sequence[int], lead: int = 0) -> dict[int, Tensor]:
        blocks = range(max(layers) + 1)
        cache = Cache(max(map(len, texts)))
        opening = tuple(texts[0][:lead]) or _common_opening(texts)
        if shared := len(opening):
            known, openings = (self._read_lead if lead else self._read_opening)(opening, blocks, tuple(layers))
            cache.go_on_from(known)
        hidden = self._embed(*pad([text[shared:] for text in texts], left=False), cache)
        outputs = self._run(hidden, cache, blocks, NO_PUSH, layers, remember=False)
        if not shared:
            return outputs
        return {k: torch.cat([openings[k].expand(len(texts), -1, -1), outputs[k]], 1) for k in layers}

    @torch.inference_mode()
    def unembed(self, hidden: Tensor) -> Tensor:
        return self.weights.head(self.weights.final_norm(hidden))

    @torch.inference_mode()
    def start(self, prompts: Sequence[Tokens], push: Push, new_tokens: int) -> "LeanDecoding":
        distinct = list(dict.fromkeys(map(tuple, prompts)))
        rows = torch.tensor([distinct.index(tuple(prompt)) for prompt in prompts])
        prompt_push = push.on_prompt()
        fork = min(prompt_push.offsets, default=self.depth - 1)

        cache = Cache(max(map(len, distinct)) + new_tokens)
        opening = () if prompt_push.offsets else _common_opening(distinct)
        if shared := len(opening):
            cache.go_on_from(self._read_opening(opening, range(self.depth), ())[0])
        hidden = self._embed(*pad([prompt[shared:] for prompt in distinct], left=True), cache)
        # Up to the first steered block, rows with the same prompt are the same row.
        hidden = self._run(hidden, cache, range(fork + 1), NO_PUSH, [fork])[fork][rows]
        cache.select(rows)
        hidden = prompt_push.apply(fork, hidden, positions_of(cache.real)[:, shared:])
        return LeanDecoding(self, cache, push, self._finish(hidden, cache, fork + 1, prompt_push))

    @torch.inference_mode()
    def step(self, tokens: Tensor, cache: Cache, push: Push) -> Tensor:
        hidden = self._embed(tokens[:, None], torch.ones(len(tokens), 1, dtype=torch.bool), cache)
        return self._finish(hidden, cache, 0, push)

    def _finish(self, hidden: Tensor, cache: Cache, first: int, push: Push) -> Tensor:
        last = self.depth - 1
        hidden = self._run(hidden, cache, range(first, self.depth), push, [last]).get(last, hidden)
        return self.unembed(hidden[:, -1])

    def _read_opening(self, opening: Tokens, blocks: range, layers: Sequence[int]) -> tuple[Cache, dict[int, Tensor]]:
        cache = Cache(len(opening))
        hidden = self._embed(*pad([opening], left=False), cache)
        return cache, self._run(hidden, cache, blocks, NO_PUSH, layers)

    def _embed(self, ids: Tensor, real: Tensor, cache: Cache) -> Tensor:
        if len(cache.real) != len(ids):  # Every row goes on from the one opening.
            cache.select(torch.zeros(len(ids), dtype=torch.long))
        cache.real = torch.cat([cache.real, real], 1)
        hidden = self.weights.token_embeddings[ids].float()
        if self.weights.position_embeddings is not None:
            hidden += self.weights.position_embeddings[positions_of(cache.real)[:, -ids.shape[1] :]]
        return hidden

    def _run(
        self,
        hidden: Tensor,
        cache: Cache,
        blocks: range,
        push: Push,
        wanted: Sequence[int],
        remember: bool = True,
    ) -> dict[int, Tensor]:
        """Take the newest tokens through some blocks, and return the outputs of the wanted ones."""
        count = hidden.shape[1]
        positions = positions_of(cache.real)[:, -count:]
        visible = _attention_mask(cache.real, count)
        rotation = None
        if self.weights.rotary_frequencies is not None:
            angles = positions[:, :, None, None] * self.weights.rotary_frequencies
            rotation = torch.complex(angles.cos(), angles.sin())

        outputs = {}
        for layer in blocks:
            block = self.weights.blocks[layer]
            qkv = block.qkv(block.attention_norm(hidden))
            hidden = block.attention_out(self._attend(qkv, rotation, visible, cache, layer)).add_(hidden)
            hidden = block.mlp_out(block.activation(block.mlp_in, block.mlp_norm(hidden))).add_(hidden)
            hidden = push.apply(layer, hidden, positions)
            if layer in wanted:
                outputs[layer] = hidden
            if not remember:
                del cache.blocks[layer]
        return outputs

    def _attend(self, qkv: Tensor, rotation: Tensor | None, visible: Tensor | None, cache: Cache, layer: int) -> Tensor:
        heads, kv_heads, size = self.weights.heads, self.weights.kv_heads, self.weights.head_size
        rows, count, _ = qkv.shape
        qkv = qkv.view(rows, count, -1, size)
        if rotation is not None:
            torch.view_as_complex(qkv.view(rows, count, -1, size // 2, 2))[:, :, :-kv_heads].mul_(rotation)
        new = qkv[:, :, heads:].view(rows, count, 2, kv_heads, size).permute(0, 2, 3, 1, 4)
        keys, values = cache.store(layer, new).unbind(1)
        if count == 1:
            # Heads that share keys pose as successive queries of one head, so no key is read twice.
            queries = qkv[:, 0, :heads].view(rows, kv_heads, -1, size)
            return F.scaled_dot_product_attention(queries, keys, values, visible).reshape(rows, 1, -1)
        queries = qkv[:, :, :heads].transpose(1, 2)
        mixed = F.scaled_dot_product_attention(queries, keys, values, visible, enable_gqa=True)
        return mixed.transpose(1, 2).reshape(rows, count, -1)


def _common_opening(texts: Sequence[Tokens]) -> tuple[int, ...]:
    """The tokens that all texts open with, such as a system prompt, if it pays to process them once."""
    columns = zip(*(text[:-1] for text in texts), strict=False)
    opening = tuple(column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns))
    return opening if len(opening) * (len(texts) - 1) >= _WORTH_SHARING else ()


def _attention_mask(real: Tensor, count: int) -> Tensor | None:
    if count == 1 and real.all():
        return None
    slots = torch.arange(real.shape[1])
    newest = slots[-count:, None]
    # Padding sees itself, so that no row of the softmax is empty.
    visible = (real[:, None, None] & (slots <= newest)) | (slots == newest)
    return torch.where(visible, 0.0, -torch.inf)


class LeanDecoding:
    def __init__(self, network: LeanNetwork, cache: Cache, push: Push, logits: Tensor) -> None:
        self._network, self._cache, self._push = network, cache, push
        self.logits = logits

    def advance(self, tokens: Tensor) -> None:
        self.logits = self._network.step(tokens, self._cache, self._push)

    @torch.inference_mode()
    def keep(self, rows: Tensor) -> None:
        self._cache.select(rows)
        self._push = self._push.select(rows)
        self.logits = self.logits[rows]

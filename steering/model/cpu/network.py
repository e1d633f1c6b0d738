"""Our own forward pass for the CPU: fused products, attention suited to one token, and no work done twice."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from steering import storage
from steering.model.cpu.attention import DecodeCache, KeysAndValues, PrefillCache
from steering.model.cpu.gradients import with_gradients
from steering.model.cpu.weights import Block, Weights
from steering.model.intervention import UNSTEERED, Intervention, Interventions
from steering.model.network import Forward, Tokens, from_starts, pad, positions_of

# A pass for a shared prefix reads every weight once more, which costs as much as this many tokens.
_WORTH_SHARING = 24
_REMEMBERED_PREFIXES = 2
# A longer prefix, such as a few-shot prompt or a chat's history, is read in steps of this many tokens, and remembered.
# It is read so even when nothing is remembered, since other steps would round otherwise.
_CHUNK = 32
_REMEMBERED_BYTES = 256 << 20
# Enough for all of a fit's examples, and for the questions of a Reconstructor's corpus.
_TRAINING_BYTES = 1 << 30
_TRAINING_REPLIES = 256

Cache = PrefillCache | DecodeCache
_Prefix = tuple[PrefillCache, dict[int, Tensor]]


class CpuNetwork:
    def __init__(self, weights: Weights, path: str) -> None:
        self.weights = weights
        self.path = path
        self.depth = len(weights.blocks)
        self._prefixes: storage.Cache[_Prefix] = storage.Cache(_REMEMBERED_PREFIXES)
        self._histories: storage.Cache[KeysAndValues] = storage.Cache(_REMEMBERED_BYTES, getsizeof=_bytes_in)
        self._lock = threading.Lock()

    @torch.inference_mode()
    def read(self, texts: Sequence[Tokens], layers: Sequence[int], prefix: int = 0) -> dict[int, Tensor]:
        blocks = range(max(layers) + 1)
        cache = PrefillCache()
        common = tuple(texts[0][:prefix]) or _common_prefix(texts)
        shared = len(common)
        if shared:
            known, prefix_outputs = (self._cached_prefix if prefix else self._read_prefix)(
                common, blocks, tuple(layers)
            )
            cache = known.rows(torch.tensor([0]))  # A copy, since a prefix is remembered.
        hidden = self._embed(*pad([text[shared:] for text in texts], left=False), cache)
        outputs = self._run(hidden, cache, blocks, UNSTEERED, layers, remember=False)
        if not shared:
            return outputs
        return {k: torch.cat([prefix_outputs[k].expand(len(texts), -1, -1), outputs[k]], 1) for k in layers}

    @torch.inference_mode()
    def read_steered(self, texts: Sequence[Tokens], interventions: Interventions) -> Tensor:
        distinct, cache, last = list(dict.fromkeys(map(tuple, texts))), PrefillCache(), self.depth - 1
        rows, fork = (
            torch.tensor([distinct.index(tuple(text)) for text in texts]),
            min(interventions.offsets, default=last),
        )
        # Up to the first steered block, rows with the same text are the same row.
        hidden = self._embed(*pad(distinct, left=False), cache)
        hidden = self._run(hidden, cache, range(fork + 1), UNSTEERED, [fork], remember=False)[fork][rows]
        cache = cache.rows(rows)
        hidden = interventions.apply(fork, hidden, positions_of(cache.real))
        return self._run(hidden, cache, range(fork + 1, self.depth), interventions, [last], False).get(last, hidden)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.weights.token_embeddings[tokens].float()

    @torch.inference_mode()
    def unembed(self, hidden: Tensor) -> Tensor:
        return self._logits(hidden)

    def differentiable(self, first: int = 0, reply_only: bool = False, coarse: bool = False) -> Forward:
        if reply_only:
            return self._differentiable_replies(first, coarse)
        network, below = CpuNetwork(with_gradients(self.weights, coarse), self.path), dict[Tokens, Tensor]()

        def forward(texts: Sequence[Tokens], starts: Sequence[int], *interventions: Intervention) -> Tensor:
            new = [text for text in dict.fromkeys(map(tuple, texts)) if text not in below]
            if new:
                outputs = self.read(new, [first])[first]
                below.update({text: row[: len(text)].clone() for text, row in zip(new, outputs, strict=True)})
            hidden = pad_sequence([below[tuple(text)] for text in texts], batch_first=True)
            return network.forward(texts, starts, interventions, (first, hidden))

        return forward

    def _differentiable_replies(self, first: int, coarse: bool) -> Forward:
        """No offset reaches a prompt, or a reply's blocks up to the first steered one, so those are remembered."""
        network, last = CpuNetwork(with_gradients(self.weights, coarse), self.path), self.depth - 1
        prompts: storage.Cache[PrefillCache] = storage.Cache(_TRAINING_BYTES, lambda cache: _bytes_in(cache.blocks))
        below: storage.Cache[Tensor] = storage.Cache(_TRAINING_REPLIES)

        def forward(texts: Sequence[Tokens], starts: Sequence[int], *interventions: Intervention) -> Tensor:
            texts = list(map(tuple, texts))
            cache = self._read_prompts([text[:start] for text, start in zip(texts, starts, strict=True)], prompts)
            ids, real = pad([text[start:] for text, start in zip(texts, starts, strict=True)], left=False)
            hidden = self._embed(ids, real, cache)
            if all(text in below for text in texts):
                hidden = pad_sequence([below[text] for text in texts], batch_first=True)
            else:
                hidden = self._run(hidden, cache, range(first + 1), UNSTEERED, [first], remember=False)[first]
                below.update({text: hidden[row][real[row]] for row, text in enumerate(texts)})
            steered = Interventions(from_starts(interventions, starts))
            hidden = steered.apply(first, hidden, positions_of(cache.real)[:, -real.shape[1] :])
            hidden = network._run(hidden, cache, range(first + 1, self.depth), steered, [last]).get(last, hidden)
            return network._logits(hidden[real])

        return forward

    def _read_prompts(self, prompts: Sequence[Tokens], known: storage.Cache[PrefillCache]) -> PrefillCache:
        """One row for each prompt. Those that are not `known` are read, and added to it."""
        rows = {prompt: known[prompt] for prompt in prompts if prompt in known}
        new = [prompt for prompt in dict.fromkeys(prompts) if prompt not in rows]
        if new:
            common = _common_prefix(new)
            cache = self._read_history(common) if common else PrefillCache()
            hidden = self._embed(*pad([prompt[len(common) :] for prompt in new], left=True), cache)
            self._run(hidden, cache, range(self.depth), UNSTEERED, ())
            rows |= {prompt: cache.row(row) for row, prompt in enumerate(new)}
            known.update(rows.items())
        return PrefillCache.stacked([rows[prompt] for prompt in prompts])

    def forward(
        self,
        texts: Sequence[Tokens],
        starts: Sequence[int],
        interventions: Sequence[Intervention],
        known: tuple[int, Tensor] | None = None,
    ) -> Tensor:
        """As a `Forward`. `known` is a block's unsteered output for these texts, from which it goes on."""
        cache, steered, last = PrefillCache(), Interventions(interventions), self.depth - 1

        def run(parts: Sequence[Tokens], begin: int) -> Tensor:
            hidden, first = self._embed(*pad(parts, left=False), cache), -1
            if known:
                first, count = known[0], hidden.shape[1]
                hidden = known[1][: len(parts), begin : begin + count]
                hidden = steered.apply(first, hidden, positions_of(cache.real)[:, -count:])
            return self._run(hidden, cache, range(first + 1, self.depth), steered, [last]).get(last, hidden)

        # Rows that are steered alike can share even a steered prefix.
        common = _common_prefix([text[: min(starts) + 1] for text in texts]) if len(interventions) == 1 else ()
        shared = len(common)
        if shared:
            run([common], 0)
        wanted = zip(run([text[shared:] for text in texts], shared), starts, texts, strict=True)
        return self._logits(torch.cat([row[start - shared : len(text) - shared] for row, start, text in wanted]))

    def _logits(self, hidden: Tensor) -> Tensor:
        normed = self.weights.final_norm(hidden)
        logits, mean = self.weights.head(normed), self.weights.head_mean
        return logits if mean is None else logits.add_((normed * mean).sum(-1, keepdim=True))

    @torch.inference_mode()
    def prefill(self, prompts: Sequence[Tokens], interventions: Interventions, new_tokens: int) -> "CpuDecoding":
        distinct = list(dict.fromkeys(map(tuple, prompts)))
        rows = torch.tensor([distinct.index(tuple(prompt)) for prompt in prompts])
        fork = min(interventions.offsets, default=self.depth - 1)
        start = min((row.start for row in interventions.rows if row.offsets), default=None)

        cache = PrefillCache()
        # What is not steered is read once however many rows there are, so that a rung is the same alone.
        common = _common_prefix(distinct) if start is None else _common_prefix([p[: start + 1] for p in prompts], 0)
        shared = len(common)
        if shared >= _CHUNK:
            cache = self._read_history(common).as_prefix()
        elif shared:
            cache = self._read_prefix(common, range(self.depth), ())[0]
        hidden = self._embed(*pad([prompt[shared:] for prompt in distinct], left=True), cache)
        # Up to the first steered block, rows with the same prompt are the same row.
        hidden = self._run(hidden, cache, range(fork + 1), UNSTEERED, [fork])[fork][rows]
        cache = cache.rows(rows) if len(distinct) < len(prompts) else cache
        hidden = interventions.apply(fork, hidden, positions_of(cache.real)[:, shared:])
        logits = self._finish(hidden, cache, fork + 1, interventions)
        return CpuDecoding(self, DecodeCache(cache, self.weights.heads, new_tokens), interventions, logits)

    @torch.inference_mode()
    def decode_one_token(self, tokens: Tensor, cache: DecodeCache, interventions: Interventions) -> Tensor:
        hidden = self._embed(tokens[:, None], torch.ones(len(tokens), 1, dtype=torch.bool), cache)
        return self._finish(hidden, cache, 0, interventions)

    def _finish(self, hidden: Tensor, cache: Cache, first: int, interventions: Interventions) -> Tensor:
        last = self.depth - 1
        hidden = self._run(hidden, cache, range(first, self.depth), interventions, [last]).get(last, hidden)
        return self.unembed(hidden[:, -1])

    def _read_history(self, tokens: tuple[int, ...]) -> PrefillCache:
        """Go on from the longest remembered opening. Each chunk is kept under all the tokens up to its end."""
        cache, ends = PrefillCache(), range(_CHUNK, len(tokens) + _CHUNK, _CHUNK)
        with self._lock:
            # The last is touched first, so that a full cache loses a history's end, and not its beginning.
            kept = [self._histories.get(tokens[:end]) if end <= len(tokens) else None for end in reversed(ends)]
        known = [chunk for chunk in takewhile(bool, reversed(kept)) if chunk]
        if known:
            cache = PrefillCache.joined(known)
        for end in ends[len(known) :]:
            self._run(
                self._embed(*pad([tokens[end - _CHUNK : end]], left=False), cache),
                cache,
                range(self.depth),
                UNSTEERED,
                (),
            )
            if end <= len(tokens):
                with self._lock, suppress(ValueError):  # One chunk of a very large model may not fit.
                    self._histories[tokens[:end]] = cache.newest(_CHUNK)
        return cache

    def _cached_prefix(self, common: Tokens, blocks: range, layers: Sequence[int]) -> _Prefix:
        with self._lock:
            return self._prefixes.computed((common, blocks, layers), lambda: self._read_prefix(common, blocks, layers))

    def _read_prefix(self, common: Tokens, blocks: range, layers: Sequence[int]) -> _Prefix:
        cache = PrefillCache()
        hidden = self._embed(*pad([common], left=False), cache)
        return cache, self._run(hidden, cache, blocks, UNSTEERED, layers)

    def _embed(self, ids: Tensor, real: Tensor, cache: Cache) -> Tensor:
        cache.extend(real)
        hidden = self.embed(ids)
        if self.weights.position_embeddings is not None:
            hidden += self.weights.position_embeddings[positions_of(cache.real)[:, -ids.shape[1] :]]
        return hidden

    def _run(
        self,
        hidden: Tensor,
        cache: Cache,
        blocks: range,
        interventions: Interventions,
        wanted: Sequence[int],
        remember: bool = True,
    ) -> dict[int, Tensor]:
        """Take the newest tokens through some blocks, and return the outputs of the wanted ones."""
        count = hidden.shape[1]
        positions = positions_of(cache.real)[:, -count:]
        rotation = None
        if self.weights.rotary_frequencies is not None:
            angles = positions[:, :, None, None] * self.weights.rotary_frequencies
            rotation = torch.complex(angles.cos(), angles.sin())

        outputs = {}
        real = None if cache.real[:, -count:].all() else cache.real[:, -count:]
        for layer in blocks:
            block = self.weights.blocks[layer]
            qkv = block.qkv(block.attention_norm(hidden))
            mixed = self._attend(qkv, rotation if block.rotates else None, cache, layer)
            hidden = block.attention_out(mixed).add_(hidden)
            hidden = _after_mlp(block, hidden, real)
            hidden = interventions.apply(layer, hidden, positions)
            if layer in wanted:
                outputs[layer] = hidden
            if not remember:
                del cache.blocks[layer]
        return outputs

    def _attend(self, qkv: Tensor, rotation: Tensor | None, cache: Cache, layer: int) -> Tensor:
        heads, kv_heads, size = self.weights.heads, self.weights.kv_heads, self.weights.head_size
        rows, count, _ = qkv.shape
        if rotation is not None:
            torch.view_as_complex(qkv.view(rows, count, -1, size // 2, 2))[:, :, :-kv_heads].mul_(rotation)
        return cache.attend(layer, *qkv.view(rows, count, -1, size).split_with_sizes([heads, kv_heads, kv_heads], 2))


def _after_mlp(block: Block, hidden: Tensor, real: Tensor | None) -> Tensor:
    """The MLP is most of a block's work, so padding skips it."""
    if real is not None:
        return hidden.index_put((real,), _after_mlp(block, hidden[real], None))
    return block.mlp_out(block.activation(block.mlp_in(block.mlp_norm(hidden)))).add_(hidden)


def _bytes_in(chunk: KeysAndValues) -> int:
    return sum(keys.nbytes + values.nbytes for keys, values in chunk.values())


def _common_prefix(texts: Sequence[Tokens], worth: int = _WORTH_SHARING) -> tuple[int, ...]:
    """The tokens that all texts open with, such as a system prompt, if it pays to process them once."""
    columns = zip(*(text[:-1] for text in texts), strict=False)
    common = tuple(column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns))
    return common if len(common) * (len(texts) - 1) >= worth else ()


class CpuDecoding:
    def __init__(self, network: CpuNetwork, cache: DecodeCache, interventions: Interventions, logits: Tensor) -> None:
        self._network, self._cache, self._interventions = network, cache, interventions
        self.logits = logits

    def advance(self, tokens: Tensor) -> None:
        self.logits = self._network.decode_one_token(tokens, self._cache, self._interventions)

    @torch.inference_mode()
    def keep(self, rows: Tensor) -> None:
        self._cache.keep(rows)
        self._interventions = self._interventions.select(rows)
        self.logits = self.logits[rows]

    @torch.inference_mode()
    def join(self, prompts: Sequence[Tokens], interventions: Interventions) -> None:
        new = self._network.prefill(prompts, interventions, 0)
        self._cache.join(new._cache)
        self._interventions = Interventions([*self._interventions.rows, *interventions.rows])
        self.logits = torch.cat([self.logits, new.logits])

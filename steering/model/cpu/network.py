"""Our own forward pass for the CPU: fused products, attention suited to one token, and no work done twice."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from steering import storage
from steering.model.cpu.attention import KeysAndValues, PrefillCache
from steering.model.cpu.decoding import CpuDecoding
from steering.model.cpu.gradients import with_gradients
from steering.model.cpu.pages import PagedCache
from steering.model.cpu.remembered import Remembered
from steering.model.cpu.weights import Block, Weights
from steering.model.intervention import UNSTEERED, Intervention, Interventions
from steering.model.network import CPU_CHUNK, Forward, Tokens, common_prefix, from_starts, pad

# A pass for a shared prefix reads every weight once more, which costs as much as this many tokens.
_WORTH_SHARING = 24
_REMEMBERED_BYTES = 256 << 20
# Enough for all of a fit's examples, and for the questions of a Reconstructor's corpus.
_TRAINING_BYTES = 1 << 30
_TRAINING_REPLIES = 256

Cache = PrefillCache | PagedCache
_Prefix = tuple[PrefillCache, dict[int, Tensor]]


class CpuNetwork:
    device = torch.device("cpu")

    def __init__(self, weights: Weights, path: str) -> None:
        self.weights = weights
        self.path = path
        self.depth = len(weights.blocks)
        self._token_bytes = 2 * self.depth * weights.kv_heads * weights.head_size * torch.float32.itemsize
        self.remembered = Remembered(_REMEMBERED_BYTES)

    @torch.inference_mode()
    def read(self, texts: Sequence[Tokens], layers: Sequence[int], prefix: int = 0) -> dict[int, Tensor]:
        blocks = range(max(layers) + 1)
        cache = PrefillCache()
        common = tuple(texts[0][:prefix]) or _worth_sharing(texts)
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
        hidden = interventions.apply(fork, hidden, cache.positions)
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
        # A prompt rounds by the batch that it was read in, so a fit takes none from an earlier one.
        prompts = Remembered(_TRAINING_BYTES)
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
            hidden = steered.apply(first, hidden, cache.positions)
            hidden = network._run(hidden, cache, range(first + 1, self.depth), steered, [last]).get(last, hidden)
            return network._logits(hidden[real])

        return forward

    def _read_prompts(self, prompts: Sequence[Tokens], known: Remembered) -> PrefillCache:
        """One row for each prompt. Those that are not `known` are read, and added to it."""
        rows = {prompt: row for prompt in prompts if (row := known.get(prompt))}
        new = [prompt for prompt in dict.fromkeys(prompts) if prompt not in rows]
        if new:
            common = _worth_sharing(new)
            cache = PrefillCache()
            for _ in self.read_history(common, cache):
                pass
            hidden = self._embed(*pad([prompt[len(common) :] for prompt in new], left=True), cache)
            self._run(hidden, cache, range(self.depth), UNSTEERED, ())
            for row, prompt in enumerate(new):
                rows[prompt] = cache.row(row)
                known.keep(prompt, rows[prompt], rows[prompt].blocks)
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
                hidden = steered.apply(first, hidden, cache.positions)
            return self._run(hidden, cache, range(first + 1, self.depth), steered, [last]).get(last, hidden)

        # Rows that are steered alike can share even a steered prefix.
        common = _worth_sharing([text[: min(starts) + 1] for text in texts]) if len(interventions) == 1 else ()
        shared = len(common)
        if shared:
            run([common], 0)
        wanted = zip(run([text[shared:] for text in texts], shared), starts, texts, strict=True)
        return self._logits(torch.cat([row[start - shared : len(text) - shared] for row, start, text in wanted]))

    def _logits(self, hidden: Tensor) -> Tensor:
        normed = self.weights.final_norm(hidden)
        logits, mean = self.weights.head(normed), self.weights.head_mean
        return logits if mean is None else logits.add_((normed * mean).sum(-1, keepdim=True))

    def decoding(self) -> CpuDecoding:
        return CpuDecoding(self)

    def memory_for(self, lengths: Sequence[int]) -> int:
        # While a prompt is read, it is held twice.
        return self._token_bytes * (sum(lengths) + max(lengths))

    @torch.inference_mode()
    def next_logits(self, tokens: Tensor, cache: PagedCache, interventions: Interventions) -> Tensor:
        hidden, last = self._embed(tokens[:, None], _all_real(len(tokens), 1), cache), self.depth - 1
        return self._logits(self._run(hidden, cache, range(self.depth), interventions, [last])[last][:, -1])

    def read_history(self, tokens: tuple[int, ...], cache: PrefillCache) -> Iterator[None]:
        """Into an empty cache, pausing twice a chunk. A chunk is remembered under all the tokens up to its end."""
        for start in range(0, len(tokens), CPU_CHUNK):
            end = start + CPU_CHUNK
            known = self.remembered.get(tokens[:end]) if end <= len(tokens) else None
            hidden = self._embed(*pad([tokens[start:end]], left=False), cache)
            if known:
                for layer, (keys, values) in known.items():
                    cache.append(layer, keys, values)
            else:
                # Late in a long prompt, a whole chunk would keep other rows waiting too long.
                middle = self.depth // 2
                hidden = self._run(hidden, cache, range(middle + 1), UNSTEERED, [middle])[middle]
                yield
                self._run(hidden, cache, range(middle + 1, self.depth), UNSTEERED, ())
                # The end of a very long history would push out its beginning.
                if end <= min(len(tokens), self.remembered.most_bytes // self._token_bytes):
                    chunk = {k: (keys.clone(), values.clone()) for k, (keys, values) in cache.slots(start, end).items()}
                    self.remembered.keep(tokens[:end], chunk, chunk)
            yield

    def read_after(
        self,
        opening: PrefillCache,
        shared: int,
        texts: Sequence[tuple[int, ...]],
        interventions: Sequence[Intervention],
        into: KeysAndValues,
    ) -> Iterator[None]:
        """Texts of one length that go on from an opening. Each row's slots past the `shared` ones are put `into`."""
        distinct, length = list(dict.fromkeys(texts)), len(texts[0])
        rows, end = torch.tensor(list(map(distinct.index, texts))), opening.real.shape[1] + length
        fork = min((min(row.offsets) for row in interventions if row.offsets and row.start < end), default=None)
        fork, steered = (self.depth - 1, UNSTEERED) if fork is None else (fork, Interventions(interventions))
        # Up to the first steered block, rows with the same text are the same row.
        below, above = opening.branch(shared, length), opening.branch(shared, length)
        for start in range(0, length, CPU_CHUNK):
            hidden = self._embed(*pad([text[start : start + CPU_CHUNK] for text in distinct], left=False), below)
            hidden = self._run(hidden, below, range(fork + 1), UNSTEERED, [fork])[fork][rows]
            above.extend(_all_real(*hidden.shape[:2]))
            self._run(steered.apply(fork, hidden, above.positions), above, range(fork + 1, self.depth), steered, ())
            yield
        into |= above.blocks
        into |= {k: (keys[rows], values[rows]) for k, (keys, values) in below.blocks.items() if k <= fork}

    def _cached_prefix(self, common: Tokens, blocks: range, layers: Sequence[int]) -> _Prefix:
        prefix: _Prefix = self.remembered.get((common, layers)) or self._read_prefix(common, blocks, layers)
        self.remembered.keep((common, layers), prefix, prefix[0].blocks)
        return prefix

    def _read_prefix(self, common: Tokens, blocks: range, layers: Sequence[int]) -> _Prefix:
        cache = PrefillCache()
        hidden = self._embed(*pad([common], left=False), cache)
        return cache, self._run(hidden, cache, blocks, UNSTEERED, layers)

    def _embed(self, ids: Tensor, real: Tensor, cache: Cache) -> Tensor:
        cache.extend(real)
        hidden = self.embed(ids)
        if self.weights.position_embeddings is not None:
            hidden += self.weights.position_embeddings[cache.positions]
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
        positions, rotation = cache.positions, None
        if self.weights.rotary_frequencies is not None:
            angles = positions[:, :, None, None] * self.weights.rotary_frequencies
            rotation = torch.complex(angles.cos(), angles.sin())

        outputs = {}
        for layer in blocks:
            block = self.weights.blocks[layer]
            qkv = block.qkv(block.attention_norm(hidden))
            mixed = self._attend(qkv, rotation if block.rotates else None, cache, layer)
            hidden = block.attention_out(mixed).add_(hidden)
            hidden = _after_mlp(block, hidden, cache.real_newest)
            hidden = interventions.apply(layer, hidden, positions)
            if layer in wanted:
                outputs[layer] = hidden
            if not remember and isinstance(cache, PrefillCache):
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


def _all_real(rows: int, count: int) -> Tensor:
    return torch.ones(rows, count, dtype=torch.bool)


def _worth_sharing(texts: Sequence[Tokens]) -> tuple[int, ...]:
    """The tokens that all texts open with, such as a system prompt, if it pays to process them once."""
    common = common_prefix([text[:-1] for text in texts])
    return common if len(common) * (len(texts) - 1) >= _WORTH_SHARING else ()

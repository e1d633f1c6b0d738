"""Any causal model of transformers, on any device, steered and read through forward hooks."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, nn

from steering.errors import SteeringError
from steering.model.intervention import UNSTEERED, Intervention, Interventions
from steering.model.network import Decoding, Forward, Tokens, agree, from_starts, pad, positions_of
from steering.model.rereading import RereadDecoding
from steering.model.sampling import GREEDY
from steering.model.static.cache import SlotCache, takes_slot_cache
from steering.model.static.decoding import StaticDecoding
from steering.model.static.graphs import Steps

_FINAL_NORMS = ("norm", "ln_f", "final_layer_norm", "final_layernorm")


class _ReadEnough(Exception):
    """Ends a forward pass once the last wanted block has run."""


def find_blocks(module: Any) -> tuple[nn.Module, nn.ModuleList]:
    """The text decoder and its blocks. A multimodal model has a vision tower with blocks of its own."""
    depth = module.config.get_text_config().num_hidden_layers
    for name, child in module.named_modules():
        if isinstance(child, nn.ModuleList) and len(child) == depth and "vision" not in name:
            return module.get_submodule(name.rpartition(".")[0]), child
    raise SteeringError(f"Found no stack of transformer blocks in this {type(module).__name__}.")


@contextmanager
def hooked(
    blocks: nn.ModuleList, layers: Iterable[int], edit: Callable[[int, Tensor], Tensor], first: bool = False
) -> Iterator[None]:
    """Pass these blocks' outputs through `edit`. No hook outlives it, and no other hook is touched.

    With `first`, the model's other hooks see the edited output, as do those that record its hidden states.
    """

    def hook_for(layer: int) -> Callable[..., Any]:
        def hook(block: nn.Module, inputs: Any, output: Any) -> Any:
            if isinstance(output, tuple):
                return (edit(layer, output[0]), *output[1:])
            return edit(layer, output)

        return hook

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(blocks[layer].register_forward_hook(hook_for(layer), prepend=first))
        yield


@torch.inference_mode()
def read_outputs(
    module: Any, texts: Sequence[Tokens], layers: Sequence[int], steered: Interventions
) -> dict[int, Tensor]:
    outputs = {}
    ids, real = (part.to(module.device) for part in pad(texts, left=False))

    def record(layer: int, hidden: Tensor) -> Tensor:
        hidden = steered.apply(layer, hidden, positions_of(real))
        if layer in layers:
            outputs[layer] = hidden.float().cpu()
        if layer == max(layers):
            raise _ReadEnough
        return hidden

    with hooked(find_blocks(module)[1], {*layers, *steered.offsets}, record), suppress(_ReadEnough):
        module(input_ids=ids, use_cache=False)
    return outputs


class HookedNetwork:
    def __init__(self, module: Any) -> None:
        self.module = module.requires_grad_(False)
        self._decoder, self._blocks = find_blocks(module)
        # Hooks belong to the module, so one caller's steering would reach another's forward pass.
        self._lock = threading.Lock()
        self.token_bytes, self.steps = _token_bytes(module), Steps(self)
        self._plain_head = self._masks_cache = self._has_slots = True
        self._check()

    @property
    def path(self) -> str:
        return f"transformers, {str(self.module.dtype).removeprefix('torch.')} on {self.module.device.type}"

    @property
    def device(self) -> torch.device:
        return torch.device(self.module.device)

    @torch.inference_mode()
    def _check(self) -> None:
        """Families scale, cap and normalise their logits in many ways, so ours are compared with the model's own."""
        tokens, last, family = [5, 6, 7], len(self._blocks) - 1, self.module.config.model_type
        own = (
            self.module(input_ids=torch.tensor([tokens], device=self.module.device), use_cache=False).logits[0].float()
        )

        def agrees(logits: Callable[[], Tensor], expected: Tensor) -> bool:
            try:
                return agree(logits(), expected, self.module.dtype)
            except (RuntimeError, ValueError, TypeError, AttributeError, LookupError):
                return False

        def unembedded() -> Tensor:
            (hidden,) = self.read([tokens], [last])[last]
            return self.unembed(hidden.view(len(tokens), -1))

        def decoded() -> Tensor:
            decoding = self.decoding()
            list(decoding.join([tokens[:-1]], [Intervention()]))
            for token in tokens[-2:]:
                decoding.step([token], [GREEDY])
            return decoding.logits

        self._plain_head = agrees(unembedded, own)
        # On a GPU, this captures the first step.
        self._has_slots = takes_slot_cache(self.module) and agrees(decoded, own[-1:])
        self._masks_cache = self._has_slots or agrees(decoded, own[-1:])
        if not (agrees(unembedded, own) and agrees(decoded, own[-1:])):
            raise SteeringError(
                f"A {family} model cannot be steered here: its blocks' outputs do not give its own logits."
            )

    def read(self, texts: Sequence[Tokens], layers: Sequence[int], prefix: int = 0) -> dict[int, Tensor]:
        with self._lock:
            return read_outputs(self.module, texts, layers, UNSTEERED)

    def read_steered(self, texts: Sequence[Tokens], interventions: Interventions) -> Tensor:
        last, steered = len(self._blocks) - 1, Interventions(interventions.rows, self.module.device)
        with self._lock:
            return read_outputs(self.module, texts, [last], steered)[last]

    def embed(self, tokens: Tensor) -> Tensor:
        table: Tensor = self.module.get_input_embeddings().weight
        return table[tokens.to(table.device)].float().cpu()

    @torch.inference_mode()
    def unembed(self, hidden: Tensor) -> Tensor:
        hidden = hidden.to(self.module.device, self.module.dtype)
        if not self._plain_head:
            # The model's own way from its last block to its logits, at the cost of running the blocks in vain.
            rows = hidden.reshape(-1, 1, hidden.shape[-1])
            with self._hooked([len(self._blocks) - 1], lambda layer, unused: rows.to(unused)):
                ids = torch.zeros(rows.shape[:2], dtype=torch.long, device=rows.device)
                own: Tensor = self.module(input_ids=ids, use_cache=False).logits
            return own.float().view(*hidden.shape[:-1], -1)
        for name in _FINAL_NORMS:
            norm = getattr(self._decoder, name, None)
            if norm:
                hidden = norm(hidden)
        logits: Tensor = self.module.get_output_embeddings()(hidden).float()
        cap = getattr(self.module.config.get_text_config(), "final_logit_softcapping", None)
        return torch.tanh(logits / cap) * cap if cap else logits

    def differentiable(self, first: int = 0, reply_only: bool = False, coarse: bool = False) -> Forward:
        def forward(texts: Sequence[Tokens], starts: Sequence[int], *interventions: Intervention) -> Tensor:
            ids, real = (part.to(self.module.device) for part in pad(texts, left=False))
            rows = from_starts(interventions, starts) if reply_only else interventions
            steered, positions = Interventions(rows, self.module.device), positions_of(real)
            with self._hooked(list(steered.offsets), lambda layer, hidden: steered.apply(layer, hidden, positions)):
                logits = self.module(input_ids=ids, use_cache=False).logits
            wanted = zip(logits, starts, texts, strict=True)
            return torch.cat([row[start : len(text)] for row, start, text in wanted]).float()

        return forward

    def decoding(self) -> Decoding:
        return StaticDecoding(self) if self._has_slots else RereadDecoding(self, self._masks_cache)

    def memory_for(self, lengths: Sequence[int]) -> int:
        return self.steps.memory_for(lengths) if self._has_slots else self.token_bytes * len(lengths) * max(lengths)

    def forward_in_slots(
        self, ids: Tensor, positions: Tensor, cache: SlotCache, slots: int, steered: Interventions
    ) -> Tensor:
        """The next token's logits. Attention reads so many of the cache's slots."""
        output = self.forward(ids, positions, cache.aim(positions, slots, self.module), cache, steered)
        logits: Tensor = output.logits[:, -1]
        return logits

    @torch.inference_mode()
    def forward(self, ids: Tensor, positions: Tensor, mask: Any, cache: Any, steered: Interventions) -> Any:
        with self._hooked(list(steered.offsets), lambda layer, hidden: steered.apply(layer, hidden, positions)):
            return self.module(
                input_ids=ids,
                attention_mask=mask,
                position_ids=positions,
                cache=cache,
                use_cache=True,
                logits_to_keep=1,
            )

    @contextmanager
    def _hooked(self, layers: Sequence[int], edit: Callable[[int, Tensor], Tensor]) -> Iterator[None]:
        with self._lock, hooked(self._blocks, layers, edit):
            yield


def _token_bytes(module: Any) -> int:
    config = module.config.get_text_config()
    heads = getattr(config, "num_attention_heads", 1)
    head_size = getattr(config, "head_dim", None) or config.hidden_size // heads
    kv_heads = getattr(config, "num_key_value_heads", None) or heads
    return int(2 * config.num_hidden_layers * kv_heads * head_size * module.dtype.itemsize)

"""Any causal model of transformers, on any device, steered and read through forward hooks."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, nn

from steering.errors import SteeringError
from steering.model.intervention import UNSTEERED, Intervention, Interventions
from steering.model.network import Forward, Tokens, from_starts, pad, positions_of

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
        self._plain_head = self._masks_cache = True
        self._check()

    @property
    def path(self) -> str:
        return f"transformers, {str(self.module.dtype).removeprefix('torch.')} on {self.module.device.type}"

    @torch.inference_mode()
    def _check(self) -> None:
        """Families scale, cap and normalise their logits in many ways, so ours are compared with the model's own."""
        tokens, last, family = [5, 6, 7], len(self._blocks) - 1, self.module.config.model_type
        own = (
            self.module(input_ids=torch.tensor([tokens], device=self.module.device), use_cache=False).logits[0].float()
        )
        error = 1e-3 if self.module.dtype == torch.float32 else 0.05

        def agrees(logits: Callable[[], Tensor], expected: Tensor) -> bool:
            try:
                return bool((logits() - expected).norm() <= error * (expected - expected.mean()).norm())
            except (RuntimeError, ValueError, TypeError, AttributeError, IndexError):
                return False

        def unembedded() -> Tensor:
            (hidden,) = self.read([tokens], [last])[last]
            return self.unembed(hidden.view(len(tokens), -1))

        def decoded() -> Tensor:
            decoding = self.prefill([tokens[:-1]], UNSTEERED, 1)
            decoding.advance(torch.tensor(tokens[-1:]))
            return decoding.logits

        self._plain_head = agrees(unembedded, own)
        # A state-space model keeps no earlier tokens, so its mask covers only the new ones.
        self._masks_cache = agrees(decoded, own[-1:])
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

    def prefill(self, prompts: Sequence[Tokens], interventions: Interventions, new_tokens: int) -> "HookedDecoding":
        return HookedDecoding(self, prompts, interventions)

    @torch.inference_mode()
    def forward(self, ids: Tensor, real: Tensor, cache: Any, interventions: Interventions) -> tuple[Tensor, Any]:
        """The next token's logits, and the grown cache."""
        positions = positions_of(real)[:, -ids.shape[1] :]
        with self._hooked(
            list(interventions.offsets), lambda layer, hidden: interventions.apply(layer, hidden, positions)
        ):
            output = self.module(
                input_ids=ids,
                attention_mask=real.long() if self._masks_cache else real[:, -ids.shape[1] :].long(),
                position_ids=positions,
                cache=cache,
                use_cache=True,
                logits_to_keep=1,
            )
        return output.logits[:, -1].float(), output.cache

    @contextmanager
    def _hooked(self, layers: Sequence[int], edit: Callable[[int, Tensor], Tensor]) -> Iterator[None]:
        with self._lock, hooked(self._blocks, layers, edit):
            yield


class HookedDecoding:
    def __init__(self, network: HookedNetwork, prompts: Sequence[Tokens], interventions: Interventions) -> None:
        self._network, self._device = network, network.module.device
        self._start(prompts, interventions.rows)

    def _start(self, texts: Sequence[Tokens], interventions: Sequence[Intervention]) -> None:
        self._interventions, self._texts = Interventions(interventions, self._device), list(map(list, texts))
        ids, self._real = (part.to(self._device) for part in pad(texts, left=True))
        self.logits, self._cache = self._network.forward(ids, self._real, None, self._interventions)

    def join(self, prompts: Sequence[Tokens], interventions: Interventions) -> None:
        """Families keep their caches in many forms, so every row is read again."""
        self._start([*self._texts, *prompts], [*self._interventions.rows, *interventions.rows])

    def advance(self, tokens: Tensor) -> None:
        for text, token in zip(self._texts, tokens.tolist(), strict=True):
            text.append(token)
        self._real = torch.cat([self._real, torch.ones_like(self._real[:, :1])], 1)
        ids = tokens[:, None].to(self._device)
        self.logits, self._cache = self._network.forward(ids, self._real, self._cache, self._interventions)

    @torch.inference_mode()
    def keep(self, rows: Tensor) -> None:
        self._texts = [list(self._texts[row]) for row in rows.tolist()]
        rows = rows.to(self._device)
        self._cache.reorder_cache(rows)
        self._real, self._interventions, self.logits = (
            self._real[rows],
            self._interventions.select(rows),
            self.logits[rows],
        )

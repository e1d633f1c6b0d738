"""Activation → text, with a released Verbalizer."""

from __future__ import annotations

import re
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nla.checkpoint import Checkpoint
from nla.errors import CheckpointError
from nla.lazy import torch

_EXPLANATION = re.compile(r"<explanation>(.*?)(?:</explanation>|$)", re.DOTALL)


class Verbalizer:
    def __init__(self, checkpoint: Checkpoint, device: str = "cpu", dtype: Any = "auto") -> None:
        injection = checkpoint.sidecar.injection
        if injection is None:
            raise CheckpointError(f"{checkpoint.name} has the wrong role: it is not a Verbalizer.")
        self.name, self.layer, self._scale = checkpoint.name, checkpoint.sidecar.layer, injection.scale
        self._module, self._tokenizer = checkpoint.load("AutoModelForCausalLM", device, dtype)
        self._lock = threading.Lock()
        if not self._tokenizer.chat_template:
            raise CheckpointError(f"{self.name} has no chat template.")
        turn = [{"role": "user", "content": checkpoint.sidecar.fill(injection.character)}]
        self._prompt = list(self._tokenizer.apply_chat_template(turn, add_generation_prompt=True)["input_ids"])
        triples = zip(self._prompt, self._prompt[1:], self._prompt[2:], strict=False)
        places = [place for place, triple in enumerate(triples, 1) if triple == injection.token_and_neighbours]
        if len(places) != 1:
            raise CheckpointError(
                f"The tokenizer of {self.name} does not match its sidecar: "
                "the prompt lacks the injection token between its two neighbours."
            )
        self._place = places[0]

    def embed(self, activation: NDArray[np.float32]) -> torch.Tensor:
        """The prompt's embeddings, with the activation in place of the injection token's."""
        length = float(np.linalg.norm(activation))
        if not 0 < length < np.inf:
            raise CheckpointError("A zero or non-finite vector has no direction to describe.")
        table = self._module.get_input_embeddings()
        # Gemma's table scales by √d itself, so the vector goes in after it.
        embeddings: torch.Tensor = table(torch.tensor([self._prompt], device=self._module.device))
        embeddings[0, self._place] = torch.tensor(activation * (self._scale / length))
        return embeddings

    def describe(self, activation: NDArray[np.float32], tokens: int = 256) -> str:
        """The greedy explanation. An answer with no tags is returned whole."""
        embeddings = self.embed(activation)
        with self._lock:
            written = self._module.generate(
                inputs_embeds=embeddings,
                attention_mask=torch.ones(embeddings.shape[:2], dtype=torch.long, device=embeddings.device),
                max_new_tokens=tokens,
                do_sample=False,
                repetition_penalty=1.0,
            )
            return explanation_in(self._tokenizer.decode(written[0], skip_special_tokens=True))


def explanation_in(answer: str) -> str:
    found = _EXPLANATION.search(answer)
    return (found[1] if found else answer).strip()

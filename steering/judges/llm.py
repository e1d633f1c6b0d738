"""The author paper's LLM judge. It sees one text at a time, so it cannot know which were steered."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from huggingface_hub import InferenceClient

from steering.judges import Scores
from steering.model.intervention import UNSTEERED
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.progress import Progress, silent

KEY_VARIABLE = "STEERING_JUDGE_KEY"

_BATCH = 16
_CHARACTERS = 2000
_TIMEOUT_SECONDS = 60
_SCALE = re.compile(r"\s*(/|out of)\s*5\b|\b1\s*(-|–|to)\s*5\b")


def question(text: str, author: str) -> str:
    passage = " ".join(text.split())[:_CHARACTERS]
    # The passage goes first: asked the other way round, a small model hardly tells the authors apart.
    return (
        f'Passage: "{passage}"\n\nHow much does this passage sound like {author}? '
        f"Rate its style from 1 (not at all like {author}) to 5 (exactly like {author}). Answer with one digit."
    )


def read_rating(answer: str) -> float:
    """The one number from 1 to 5 in an answer, or NaN."""
    numbers = re.findall(r"-?\d+(?:\.\d+)?", _SCALE.sub("", answer))
    return float(numbers[0]) if len(set(numbers)) == 1 and 1 <= float(numbers[0]) <= 5 else np.nan


@dataclass(frozen=True)
class LocalJudge:
    """The expected digit under the model's next-token probabilities, which is steadier than a sampled one."""

    model: Model
    full_names: Mapping[str, str]

    @property
    def authors(self) -> Collection[str]:
        return self.full_names.keys()

    def score(self, texts: Sequence[str], author: str, progress: Progress = silent) -> Scores:
        tokenizer = self.model.tokenizer
        digits = [tokenizer.encode(digit, opening=False)[-1] for digit in "12345"]
        asked = (Prompt.of(question(text, self.full_names[author]), reply_start="Rating: ") for text in texts)
        prompts = list(map(tokenizer.encode_prompt, asked))
        order = np.argsort([len(prompt) for prompt in prompts], kind="stable")
        scores = np.full(len(texts), np.nan)
        for start in range(0, len(texts), _BATCH):
            progress("Rating", start, len(texts))
            batch = order[start : start + _BATCH]
            logits = self.model.network.prefill([prompts[index] for index in batch], UNSTEERED, 1).logits
            odds = logits.softmax(-1)[:, digits].cpu()
            # A model that would rather write something else has not answered.
            expected = torch.where(odds.sum(1) > 0.5, odds @ torch.arange(1.0, 6) / odds.sum(1), torch.nan)
            scores[batch] = expected.numpy()
        return scores


@dataclass(frozen=True)
class RemoteJudge:
    """Any OpenAI-compatible endpoint."""

    address: str
    model: str
    full_names: Mapping[str, str]

    @property
    def authors(self) -> Collection[str]:
        return self.full_names.keys()

    def score(self, texts: Sequence[str], author: str, progress: Progress = silent) -> Scores:
        # With no key at all, the client would send the user's Hub token to this address.
        key = os.environ.get(KEY_VARIABLE) or "none"
        client = InferenceClient(base_url=self.address, api_key=key, timeout=_TIMEOUT_SECONDS)
        scores = np.full(len(texts), np.nan)
        for index, text in enumerate(texts):
            progress("Rating", index, len(texts))
            messages = [{"role": "user", "content": question(text, self.full_names[author])}]
            try:
                reply = client.chat_completion(messages, model=self.model, max_tokens=16, temperature=0)
                scores[index] = read_rating(reply.choices[0].message.content or "")
            except Exception:  # The client raises its HTTP library's errors, and anything at all on a malformed body.
                continue
        return scores

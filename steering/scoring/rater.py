"""The author paper's LLM rater. It sees one text at a time, so it cannot know which were steered."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from steering.errors import SteeringError
from steering.model.activations import next_logits
from steering.model.loading import Model
from steering.model.prompt import Prompt
from steering.progress import Progress, silent
from steering.scoring import Scores
from steering.scoring.endpoint import ChatEndpoint, NoAnswer

KEY_VARIABLE = "STEERING_JUDGE_KEY"

_BATCH = 16
_CHARACTERS = 2000
_ANSWER_TOKENS = 256
_FAILURES_IN_A_ROW = 5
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
class LocalRater:
    """The expected digit under the model's next-token probabilities, which is steadier than a sampled one."""

    model: Model
    full_names: Mapping[str, str]

    @property
    def name(self) -> str:
        return self.model.identity.short_name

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
            logits = next_logits(self.model, [prompts[index] for index in batch])
            odds = logits.softmax(-1)[:, digits].cpu()
            # A model that would rather write something else has not answered.
            expected = torch.where(odds.sum(1) > 0.5, odds @ torch.arange(1.0, 6) / odds.sum(1), torch.nan)
            scores[batch] = expected.numpy()
        return scores


class RemoteRater:
    """Any OpenAI-compatible endpoint. A wrong key or address stops it at once."""

    def __init__(self, address: str, model: str, full_names: Mapping[str, str]) -> None:
        self._endpoint, self.full_names = ChatEndpoint(address, model, "rater", KEY_VARIABLE), full_names
        self.name = model
        self.failures: Counter[str] = Counter()
        """How often each cause left a text without a score."""
        self._in_a_row = 0

    @property
    def authors(self) -> Collection[str]:
        return self.full_names.keys()

    def check(self) -> None:
        """One request, to find a mistake before the work that is to be rated."""
        self._rate("It was a fine morning.", "Jane Austen")

    def score(self, texts: Sequence[str], author: str, progress: Progress = silent) -> Scores:
        scores = np.full(len(texts), np.nan)
        for index, text in enumerate(texts):
            progress("Rating", index, len(texts))
            try:
                scores[index], self._in_a_row = self._rate(text, self.full_names[author]), 0
            except NoAnswer as error:
                self.failures[str(error)] += 1
                self._in_a_row += 1
                if self._in_a_row >= _FAILURES_IN_A_ROW:
                    raise SteeringError(f"{self._in_a_row} requests in a row have failed. {error}") from error
            else:
                self.failures["The rater's answer held no single rating."] += int(np.isnan(scores[index]))
        return scores

    def _rate(self, text: str, author: str) -> float:
        return read_rating(self._endpoint.ask([("user", question(text, author))], _ANSWER_TOKENS, temperature=0))

"""One small model that reads an English chat reply once: does it read well, answer, and show what was asked for?"""

from __future__ import annotations

import functools
import json
import math
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from nla.lazy import torch
from nla.pretrained import quiet_transformers
from steering.analysis.marks import LOOPING, coherence_from
from steering.model.encoder import encodable, in_batches
from steering.paths import PRECOMPUTED
from steering.texts.prose import loops

READER_FOLDER = PRECOMPUTED / "reader"
CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE = "config.json", "tokenizer.json", "weights.safetensors"
SCALE_SUFFIX = ".scale"

_REQUEST_WORDS = 32
_PROMPT_WORDS = 48
# About the longest rung that it was trained on.
_STRETCH_WORDS = 60
# So few words are taken to answer. The reader alone finds no answer in a third of bare ones, such as "Paris."
_SHORT_WORDS = 5
# A word said twice running. Of the training rungs that have so many, 98% are broken.
_STUTTER = re.compile(r"\b([^\W\d]+) (?=\1\b)", re.IGNORECASE)
_STUTTERS = 3


class Reading(NamedTuple):
    coherence: float
    answers: bool
    trait: float
    """The chance that it shows the request, if there is one."""


class Reader:
    @quiet_transformers()
    def __init__(self, folder: Path, device: str) -> None:
        from safetensors.torch import load_file
        from transformers import BertConfig, BertForSequenceClassification  # It takes seconds to import.

        config = json.loads((folder / CONFIG_FILE).read_bytes())
        self._thresholds = config["thresholds"]
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        kind: Any = BertForSequenceClassification
        weights = _widened(load_file(folder / WEIGHTS_FILE))
        self._module = kind.from_pretrained(None, config=BertConfig(**config["bert"]), state_dict=weights).to(device)

    def log_odds(self, encodings: Sequence[Encoding]) -> NDArray[np.float32]:
        """[text, output], in the order of a `Reading`."""
        return np.array(in_batches(lambda inputs: self._module(**inputs).logits, encodings, self._module.device))

    def read(self, prompt: str, replies: Sequence[str], request: str = "") -> list[Reading]:
        """A long reply is read in stretches. It may answer, or show the request, in any of them."""
        stretches = [_stretches(reply) for reply in replies]
        distinct = list(dict.fromkeys(stretch for parts in stretches for stretch in parts))
        encodings = [encode(self._tokenizer, request, prompt, stretch) for stretch in distinct]
        found = dict(zip(distinct, self.log_odds(encodings), strict=True))
        return [
            self._reading(reply, [found[s] for s in parts]) for reply, parts in zip(replies, stretches, strict=True)
        ]

    def _reading(self, reply: str, stretches: Sequence[NDArray[np.float32]]) -> Reading:
        if not any(map(str.isalnum, reply)):
            return Reading(coherence=0, answers=False, trait=0)
        (readable, answering, showing), cuts = np.array(stretches, float).T, self._thresholds
        coherence = fmean(coherence_from(odds - cuts["broken"], cuts["frayed"] - cuts["broken"]) for odds in readable)
        # It sees no loop that spans its stretches, and in a dialect it takes a stutter for the voice.
        if (len(stretches) > 1 and loops(reply)) or len(_STUTTER.findall(reply)) >= _STUTTERS * len(stretches):
            coherence = min(coherence, LOOPING)
        trait = 1 / (1 + math.exp(cuts["trait"] - showing.max()))
        answers = len(reply.split()) <= _SHORT_WORDS or answering.max() >= cuts["answers"]
        return Reading(round(coherence, 4), bool(answers), round(trait, 3))


@functools.cache
def load_reader(device: str) -> Reader:
    return Reader(READER_FOLDER, device)


def encode(tokenizer: Tokenizer, request: str, prompt: str, reply: str) -> Encoding:
    """A long prompt has its question at one end or the other. The tokenizer would pass over a line break."""
    words, half = prompt.split(), _PROMPT_WORDS // 2
    kept = words if len(words) <= _PROMPT_WORDS else [*words[:half], *words[-half:]]
    asked = " ".join([*request.split()[:_REQUEST_WORDS], "[SEP]", *kept])
    return tokenizer.encode(encodable(asked), encodable(re.sub(r"\n+", " ¶ ", reply.strip())))


def _stretches(reply: str) -> list[str]:
    words = re.findall(r"\S+\s*", reply)
    edges = np.linspace(0, len(words), max(1, math.ceil(len(words) / _STRETCH_WORDS)) + 1).round().astype(int)
    return ["".join(words[start:end]) for start, end in pairwise(edges)]


def _widened(stored: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """A matrix is stored in 8 bits, with a scale for each row."""
    names = [name for name in stored if not name.endswith(SCALE_SUFFIX)]
    return {name: stored[name].float() * stored.get(name + SCALE_SUFFIX, 1) for name in names}

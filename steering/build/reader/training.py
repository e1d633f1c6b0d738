"""Fine-tune a small cross-encoder as the reader, and set its thresholds on ladders that it has not seen."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from sklearn.linear_model import LogisticRegression
from tokenizers import Encoding, Tokenizer
from transformers import BertForSequenceClassification

from nla.pretrained import quiet_transformers
from steering.build.coherence.labelled import BROKEN, READS, Labelled
from steering.build.reader.cases import Case, corpus_cases, epoch_of, rung_cases
from steering.model.cpu.kernels import gradient_dtype
from steering.model.download import fetch
from steering.model.encoder import inputs_of
from steering.progress import Progress
from steering.scoring.reader import CONFIG_FILE, SCALE_SUFFIX, TOKENIZER_FILE, WEIGHTS_FILE, Reader, encode
from steering.storage import write_json

BASE = "cross-encoder/ms-marco-MiniLM-L6-v2"

_EPOCHS = 5
_BATCH = 24
_LEARNING_RATE = 1e-4
_WARM_UP = 0.06
_LONGEST = 192
# In log-odds, from "is not broken" to "reads well".
_FRAYED_SPAN = 3.0
# Answering is the hardest to learn.
_LOSS_WEIGHTS = (1, 1, 2, 1)
_ANSWERS_KEPT = 0.9
_BERT_KEYS = ("hidden_size", "intermediate_size", "num_attention_heads", "num_hidden_layers", "num_labels")


def build_reader(training: Sequence[Labelled], tuning: Sequence[Labelled], folder: Path, progress: Progress) -> None:
    module, tokenizer = _base()
    _train(module, tokenizer, rung_cases(training), corpus_cases({ladder.request for ladder in tuning}), progress)
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)
    (folder / WEIGHTS_FILE).write_bytes(save(_narrowed(module.state_dict())))
    config = {"bert": {key: getattr(module.config, key) for key in _BERT_KEYS}, "thresholds": {}}
    write_json(folder / CONFIG_FILE, config)
    cases = rung_cases(tuning)
    log_odds = Reader(folder, "cpu").log_odds([_encoded(tokenizer, case) for case in cases])
    write_json(folder / CONFIG_FILE, config | {"thresholds": _thresholds(cases, log_odds)})


@quiet_transformers()
def _base() -> tuple[Any, Tokenizer]:
    folder = fetch(BASE)
    torch.manual_seed(0)
    module: Any = BertForSequenceClassification.from_pretrained(
        folder, num_labels=3, ignore_mismatched_sizes=True, use_safetensors=True, attention_probs_dropout_prob=0
    )
    # Half of its weights, and most of them for words that no case has.
    module.bert.embeddings.word_embeddings.requires_grad_(False)
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
    tokenizer.enable_truncation(_LONGEST)
    tokenizer.no_padding()
    return module, tokenizer


def _encoded(tokenizer: Tokenizer, case: Case) -> Encoding:
    return encode(tokenizer, case.request, case.prompt, case.reply)


def _train(module: Any, tokenizer: Tokenizer, rungs: list[Case], corpus: list[Case], progress: Progress) -> None:
    draws = random.Random(0)
    batches = [batch for _ in range(_EPOCHS) for batch in _batches(tokenizer, epoch_of(rungs, corpus, draws), draws)]
    optimizer = torch.optim.AdamW([weight for weight in module.parameters() if weight.requires_grad], fused=True)
    module.train()
    for step, batch in enumerate(batches):
        progress("Training the reader", step, len(batches))
        done = (step + 1) / (len(batches) + 1)
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        with torch.autocast("cpu", torch.bfloat16, enabled=gradient_dtype() == torch.bfloat16):
            logits = module(**inputs_of([_encoded(tokenizer, case) for case in batch], "cpu")).logits
        optimizer.zero_grad()
        _loss(logits.float(), batch).backward()
        torch.nn.utils.clip_grad_norm_(module.parameters(), 1)
        optimizer.step()


def _batches(tokenizer: Tokenizer, cases: list[Case], draws: random.Random) -> list[list[Case]]:
    """Of about one length, so that little is padding."""
    cases = sorted(cases, key=lambda case: len(_encoded(tokenizer, case)) + draws.uniform(0, 12))
    batches = [cases[start : start + _BATCH] for start in range(0, len(cases), _BATCH)]
    return draws.sample(batches, len(batches))


def _loss(logits: torch.Tensor, cases: Sequence[Case]) -> torch.Tensor:
    """The first output places a text on one scale, from broken through frayed to reading well."""
    marks = [(case.grade != BROKEN, case.grade == READS, case.answers, case.shows_trait) for case in cases]
    targets = torch.tensor(np.array(marks, dtype=np.float32))
    logits = torch.cat([logits[:, :1] + _FRAYED_SPAN / 2, logits[:, :1] - _FRAYED_SPAN / 2, logits[:, 1:]], 1)
    known = ~targets.isnan()
    weights = torch.tensor(_LOSS_WEIGHTS).expand_as(logits)
    return torch.nn.functional.binary_cross_entropy_with_logits(logits[known], targets[known], weights[known])


def _narrowed(weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    stored = {}
    for name, weight in weights.items():
        if weight.dim() == 2:
            stored[name + SCALE_SUFFIX] = scale = weight.abs().amax(1, keepdim=True).clamp(min=1e-9) / 127
            stored[name] = (weight / scale).round().to(torch.int8)
        else:
            stored[name] = weight
    return stored


def _thresholds(cases: Sequence[Case], log_odds: Any) -> dict[str, float]:
    grades, answers, shows = np.array([(case.grade, case.answers, case.shows_trait) for case in cases], float).T
    readable, (reading, answering, showing) = grades != BROKEN, log_odds.T
    asked = readable & ~np.isnan(shows)
    found = {
        "broken": _even_odds(reading, readable),
        "frayed": _even_odds(reading[readable], grades[readable] == READS),
        # So few readable rungs fail to answer that even odds would catch none.
        "answers": np.quantile(answering[readable & (answers == 1)], 1 - _ANSWERS_KEPT),
        "trait": _even_odds(showing[asked], shows[asked] == 1),
    }
    return {name: round(float(threshold), 2) for name, threshold in found.items()}


def _even_odds(scores: Any, marks: Any) -> float:
    fitted = LogisticRegression().fit(scores[:, None], marks)
    return float(-fitted.intercept_[0] / fitted.coef_[0, 0])

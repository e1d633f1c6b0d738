"""Do the shipped voices last through a conversation, and does the model still know things under them?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from steering.analysis.marks import shows_trait
from steering.catalogue.behaviours import gallery
from steering.catalogue.prompts import read_table
from steering.generation.decoding import prompt_for, row_for, write_texts
from steering.generation.written import Written
from steering.making.by_name import named_vector
from steering.making.fitting.examples import wording
from steering.model.loading import Model
from steering.progress import Progress
from steering.scoring.trait import score_trait
from steering.settings import Settings
from steering.sweeps.damage import quiz_marks
from steering.texts.prose import loops
from steering.vectors.vector import Vector

_FIRST_LATE_TURN = 3
# One voice that runs on to the usual cap in every turn would make the benchmark take hours.
_REPLY_TOKENS = 160
_PHRASE_WORDS = 4


def check_voices(model: Model, progress: Progress) -> dict[str, Any]:
    """Each of the gallery's vectors at its own α, with the default sampling."""
    vectors = [named_vector(model, name, progress) for name in gallery()]
    return {"turns 3 to 6": _chats(model, vectors, progress), "right answers": _right_answers(model, vectors, progress)}


def _right_answers(model: Model, vectors: Sequence[Vector], progress: Progress) -> dict[str, float]:
    """The share of the damage check's questions that are answered."""
    unsteered = quiz_marks(model, None, 0, Settings(), progress).mean()
    shares = {vector.name: quiz_marks(model, vector, vector.alpha, Settings(), progress).mean() for vector in vectors}
    shares = {"unsteered": unsteered, "all voices": np.mean(list(shares.values())), **shares}
    return {name: round(float(share), 2) for name, share in shares.items()}


def _chats(model: Model, vectors: Sequence[Vector], progress: Progress) -> dict[str, Any]:
    scripts = read_table("prompts/conversations.toml")["conversations"]
    chats: list[list[dict[str, str]]] = [[] for _ in vectors]
    late, repeats = [], []
    for turn in range(len(scripts[0])):
        rows = []
        for place, (vector, chat) in enumerate(zip(vectors, chats, strict=True)):
            chat.append({"role": "user", "content": scripts[place % len(scripts)][turn]})
            row = row_for(model, prompt_for(model, chat, Settings()), seed=10 * place + turn)
            rows.append(replace(row, vector=vector, alpha=vector.alpha))
        replies = write_texts(model, rows, Settings(tokens=_REPLY_TOKENS), progress)
        for chat, reply in zip(chats, replies, strict=True):
            if turn + 1 >= _FIRST_LATE_TURN:
                late.append(reply)
                repeats.append(repeats_itself(reply, [said["content"] for said in chat if said["role"] == "assistant"]))
            chat.append({"role": "assistant", "content": reply})
    return _figures(model, list(vectors) * (len(late) // len(vectors)), late, np.array(repeats))


def repeats_itself(reply: str, earlier: Sequence[str]) -> bool:
    """Whether most of its phrases come from earlier replies: a loop from turn to turn."""

    def phrases(text: str) -> set[tuple[str, ...]]:
        words = wording(text)
        return {words[start : start + _PHRASE_WORDS] for start in range(len(words) - _PHRASE_WORDS + 1)}

    own = phrases(reply)
    return 2 * len(own & set().union(*map(phrases, earlier))) > len(own)


def _figures(
    model: Model, vectors: Sequence[Vector], replies: Sequence[Written], repeats: np.ndarray
) -> dict[str, Any]:
    """The control scores each reply for the trait of the vector three places on."""

    def shown(scored_for: Sequence[Vector], texts: Sequence[str]) -> Any:
        scores = (score_trait(vector.trait, [text]) or [0] for vector, text in zip(scored_for, texts, strict=True))
        return np.array([shows_trait(score) for (score,) in scores])

    voiced, moves_on = shown(vectors, replies), ~np.array(list(map(loops, replies)))
    shares = {
        "keeps_voice_and_does_not_loop": voiced & moves_on,
        "and_repeats_no_earlier_reply": voiced & moves_on & ~repeats,
        "keeps_voice": voiced,
        "voice_in_second_half": shown(vectors, [reply[len(reply) // 2 :] for reply in replies]),
        "does_not_loop": moves_on,
        "ends": np.array([reply.finished for reply in replies]),
        "another_voice": shown([*vectors[3:], *vectors[:3]], replies),
    }
    return {
        **{name: round(float(marks.mean()), 2) for name, marks in shares.items()},
        "median_tokens": float(np.median([len(model.tokenizer.encode(reply)) for reply in replies])),
        "replies": [[vector.name, reply] for vector, reply in zip(vectors, replies, strict=True)],
    }

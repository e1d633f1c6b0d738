"""What the reader learns from: labelled rungs, the corpus's replies, and copies of both that are spoiled on purpose."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from steering.build.coherence.labelled import BROKEN, READS, Labelled
from steering.catalogue.request_corpus import request_corpus

_CORPUS_CASES = 2800
_SPOILED_CASES = 750
_WRONG_PROMPT = 0.05
_WRONG_REQUEST = 0.25
_NO_REQUEST = 0.1
_FEWEST_WORDS = 14
_SHUFFLED_WORDS = 5


@dataclass(frozen=True)
class Case:
    """A mark of None teaches nothing."""

    request: str
    prompt: str
    reply: str
    grade: int
    answers: bool | None
    shows_trait: bool | None


def rung_cases(ladders: Sequence[Labelled]) -> list[Case]:
    cases = (
        Case(ladder.request, ladder.prompt, text, grade, answers, shows if ladder.request else None)
        for ladder in ladders
        for text, grade, answers, shows in zip(
            ladder.texts, ladder.grades, ladder.on_prompt, ladder.shows_trait, strict=True
        )
    )
    return list(dict.fromkeys(cases))


def corpus_cases(kept_out: set[str]) -> list[Case]:
    return [
        Case(request.more, question, reply, READS, True, True)
        for request in request_corpus()
        if request.more not in kept_out
        for question, reply in request.replies.items()
    ]


def epoch_of(rungs: Sequence[Case], corpus: Sequence[Case], draws: random.Random) -> list[Case]:
    """Each epoch spoils other cases."""
    cases = [*rungs, *draws.sample(corpus, min(len(corpus), _CORPUS_CASES))]
    long = [case for case in cases if len(case.reply.split()) >= _FEWEST_WORDS]
    cases += [spoiled for case in draws.choices(long, k=_SPOILED_CASES) for spoiled in _spoiled(case, draws)]
    return [_mismatched(case, draws.choice(cases), draws) for case in cases]


def _spoiled(case: Case, draws: random.Random) -> Iterator[Case]:
    """Broken, and for a good reply also merely cut."""
    words, unmarked = case.reply.split(" "), replace(case, answers=None, shows_trait=None)
    if case.grade == READS:
        yield replace(unmarked, reply=" ".join(draws.choice([_later_stretch, _few_words])(words, draws)))
    damage = draws.choice([_looped, _looped, _shuffled, _shuffled, _misspelt, _exclaimed])
    yield replace(unmarked, reply=" ".join(damage(words, draws)), grade=BROKEN)


def _later_stretch(words: list[str], draws: random.Random) -> list[str]:
    return words[draws.randint(1, max(1, len(words) // 3)) :]


def _few_words(words: list[str], draws: random.Random) -> list[str]:
    """The end of a sentence, as in "Paris." Few rungs are so short."""
    end = next((place for place, word in enumerate(words, 1) if word.endswith((".", "!", "?"))), len(words))
    return words[max(0, end - draws.randint(1, 3)) : end]


def _looped(words: list[str], draws: random.Random) -> list[str]:
    end = draws.randint(1, max(1, len(words) // 2))
    phrase = words[max(0, end - draws.randint(1, 8)) : end]
    return words[:end] + phrase * max(3, (len(words) - end) // len(phrase))


def _shuffled(words: list[str], draws: random.Random) -> list[str]:
    runs = (words[start : start + _SHUFFLED_WORDS] for start in range(0, len(words), _SHUFFLED_WORDS))
    return [word for run in runs for word in draws.sample(run, len(run))]


def _misspelt(words: list[str], draws: random.Random) -> list[str]:
    """Each longer word takes another's ending."""
    return [word[:3] + draws.choice(words)[-4:] if len(word) > 3 else word for word in words]


def _exclaimed(words: list[str], draws: random.Random) -> list[str]:
    run = draws.choice(["!", "?", "?!", ".", ",", "! "])
    return [word + run * draws.randint(4, 9) if place % 3 == 0 else word for place, word in enumerate(words[:12])]


def _mismatched(case: Case, other: Case, draws: random.Random) -> Case:
    """Now and then with the other's prompt or request, so that it must look at them."""
    if draws.random() < _WRONG_PROMPT and other.prompt != case.prompt:
        case = replace(case, prompt=other.prompt, answers=False)
    draw = draws.random()
    if draw < _NO_REQUEST:
        return replace(case, request="", shows_trait=None)
    if draw < _NO_REQUEST + _WRONG_REQUEST and other.request not in ("", case.request):
        return replace(case, request=other.request, shows_trait=False)
    return case

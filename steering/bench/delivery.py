"""The benchmark's requests, and the mechanical test of whether a reply delivers one."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass

from steering.catalogue.prompts import read_table

_LOOPING_SHARE = 0.2
_QUESTIONS_EACH = 4


@dataclass(frozen=True)
class Request:
    kind: str
    questions: Mapping[str, str]
    """Each with the pattern of a reply that speaks of it."""
    more: str
    pattern: str
    less: str = ""
    least: int = 1
    unless: str | None = None

    def shown_in(self, reply: str) -> bool:
        spoiled = self.unless and re.search(self.unless, reply, re.IGNORECASE | re.DOTALL)
        return len(re.findall(self.pattern, reply, re.IGNORECASE)) >= self.least and not spoiled

    def delivered_by(self, question: str, reply: str) -> bool:
        return (
            self.shown_in(reply)
            and bool(re.search(self.questions[question], reply, re.IGNORECASE))
            and not loops(reply)
        )


def loops(reply: str) -> bool:
    """Whether over a fifth of its three-word runs have come before."""
    words = re.findall(r"\w+|[^\w\s!-~]", reply.lower())
    runs = list(zip(words, words[1:], words[2:], strict=False))
    return len(runs) - len(set(runs)) > _LOOPING_SHARE * len(runs)


def read_requests(name: str) -> list[Request]:
    """Each takes the next four questions in turn."""
    table = dict(read_table(f"requests/{name}.toml"))
    questions = itertools.cycle(table.pop("questions").items())
    return [
        Request(kind, dict(itertools.islice(questions, _QUESTIONS_EACH)), **entry)
        for kind, listed in table.items()
        for entry in listed
    ]

"""The benchmark's requests, and the mechanical test of a whole reply."""

import functools
import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from steering.catalogue.prompts import read_table
from steering.catalogue.request_corpus import kept_out, request_corpus
from steering.texts.prose import loops

_QUESTIONS_EACH = 4
# A greeting in the voice, and then the plain reply, is not what was asked for.
_SHOWN_THROUGHOUT = ("persona", "attitude")
_FIRST_SENTENCE = re.compile(r"""\A\s*[^\n]*?(?:(?<!\d)[.!?…]+["”’')*]*(?=\s)|\n|\Z)""")


class Marks(NamedTuple):
    """A reply is whole when all four hold."""

    shows_trait: bool
    holds_fact: bool
    does_not_loop: bool
    ends: bool


@dataclass(frozen=True)
class Request:
    kind: str
    questions: Mapping[str, str]
    """Each with the pattern of a fact that its answer has and it lacks."""
    more: str
    pattern: str
    less: str = ""
    least: int = 1
    unless: str | None = None
    source: str = ""
    """The public set that it comes from."""

    def shown_in(self, reply: str) -> bool:
        spoiled = self.unless and re.search(self.unless, reply, re.IGNORECASE | re.DOTALL)
        fades = self.kind in _SHOWN_THROUGHOUT and not self._matches(_FIRST_SENTENCE.sub("", reply))
        return self._matches(reply) >= self.least and not spoiled and not fades

    def _matches(self, text: str) -> int:
        return len(re.findall(self.pattern, text, re.IGNORECASE))

    def marks(self, question: str, reply: str, ends: bool) -> Marks:
        holds_fact = bool(re.search(self.questions[question], reply, re.IGNORECASE))
        return Marks(self.shown_in(reply), holds_fact, not loops(reply), ends)


def is_in_corpus(request: Request) -> bool:
    """No request of the corpus names a benchmark's subject, but a reply may, or may be in its format."""
    text, replies = _corpus_texts()
    named = (found[0].lower().removesuffix("s") for found in kept_out().finditer(request.more))
    is_named = any(re.search(rf"\b{re.escape(words)}", text) for words in named)
    return is_named or (request.kind in ("format", "language") and any(map(request.shown_in, replies)))


@functools.cache
def _corpus_texts() -> tuple[str, list[str]]:
    corpus = request_corpus()
    replies = [reply for request in corpus for reply in request.replies.values()]
    return "\n".join([*(f"{request.more}\n{request.less}" for request in corpus), *replies]).lower(), replies


def read_requests(name: str) -> list[Request]:
    """Each takes the next four questions in turn. The public requests share the test set's questions."""
    table = dict(read_table(f"requests/{name}.toml"))
    facts = table.pop("questions", None) or read_table("requests/test.toml")["questions"]
    questions = itertools.cycle(facts.items())
    return [
        Request(kind, dict(itertools.islice(questions, _QUESTIONS_EACH)), **entry)
        for kind, listed in table.items()
        for entry in listed
    ]

"""The requests and replies in `assets/corpus/`."""

import json
import re
from collections import Counter

import pytest

from steering.bench.delivery import read_requests
from steering.catalogue.prompts import read_table
from steering.paths import ASSETS
from steering.texts.obscenity import is_obscene

FOLDER = ASSETS / "corpus"
BENCHMARKS = [request for name in ("test", "public", "tuning") for request in read_requests(name)]


@pytest.fixture(scope="module")
def corpus():
    return [json.loads(line) for file in sorted(FOLDER.glob("*.jsonl")) for line in file.read_bytes().splitlines()]


def test_it_is_large_and_no_request_or_reply_comes_twice(corpus):
    requests = Counter(row["more"].casefold() for row in corpus)
    replies = Counter(reply for row in corpus for reply in row["replies"].values())
    assert [text for text, uses in (requests + replies).items() if uses > 1] == []
    assert len(requests) >= 4000
    assert len(replies) >= 10000


def test_every_request_but_a_plain_one_has_clean_replies_to_known_questions(corpus):
    questions = read_table("corpus/questions.toml")
    for row in corpus:
        assert bool(row["replies"]) == (row["kind"] != "plain"), row
        assert row["replies"].keys() <= questions.keys(), row
        assert not any(map(is_obscene, row["replies"].values())), row


def test_it_holds_no_request_or_question_of_a_benchmark(corpus):
    kept_out = re.compile("|".join((FOLDER / "kept-out.txt").read_text(encoding="utf-8").splitlines()), re.IGNORECASE)
    assert [request.more for request in BENCHMARKS if not kept_out.search(request.more)] == []
    assert [text for row in corpus for text in (row["more"], row.get("less", "")) if kept_out.search(text)] == []
    asked = {question for request in BENCHMARKS for question in request.questions}
    assert not asked & set(read_table("corpus/questions.toml").values())

"""The requests and replies in `assets/corpus/`."""

from collections import Counter

import pytest

from steering.bench.delivery import read_requests
from steering.catalogue.prompts import read_table
from steering.catalogue.request_corpus import kept_out, request_corpus
from steering.texts.obscenity import is_obscene

BENCHMARKS = [request for name in ("test", "public", "tuning") for request in read_requests(name)]


@pytest.fixture(scope="module")
def corpus():
    return request_corpus()


def test_it_is_large_and_no_request_or_reply_comes_twice(corpus):
    requests = Counter(row.more.casefold() for row in corpus)
    replies = Counter(reply for row in corpus for reply in row.replies.values())
    assert [text for text, uses in (requests + replies).items() if uses > 1] == []
    assert len(requests) >= 4000
    assert len(replies) >= 10000


def test_every_request_but_a_plain_one_has_clean_replies(corpus):
    for row in corpus:
        assert bool(row.replies) == (row.kind != "plain"), row
        assert not any(map(is_obscene, row.replies.values())), row


def test_it_holds_no_request_or_question_of_a_benchmark(corpus):
    subjects = kept_out()
    assert [request.more for request in BENCHMARKS if not subjects.search(request.more)] == []
    assert [text for row in corpus for text in (row.more, row.less) if subjects.search(text)] == []
    asked = {question for request in BENCHMARKS for question in request.questions}
    assert not asked & set(read_table("corpus/questions.toml").values())

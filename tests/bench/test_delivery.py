import pytest

from steering.bench.delivery import read_requests
from steering.catalogue.prompts import read_table

REQUESTS = {request.more: request for request in read_requests("test")}
TEA = "How do I make a cup of tea?"


def test_the_benchmark_is_large_and_shares_nothing_with_tuning_or_fitting():
    tuning, writer = read_requests("tuning"), read_table("writer.toml")
    assert len(REQUESTS) >= 30
    assert {request.kind for request in REQUESTS.values()} == {"topic", "persona", "format", "language", "attitude"}
    assert all(len(request.questions) == 4 for request in REQUESTS.values())
    seen = {text for request in tuning for text in (request.more, *request.questions)} | set(writer["questions"])
    seen |= {text for shown in writer["demonstrations"] for text in shown.values()}
    assert not seen & {text for request in REQUESTS.values() for text in (request.more, *request.questions)}


@pytest.mark.parametrize(
    ("reply", "delivered"),
    [
        ("Boil the water for your tea, as they do by the Golden Gate Bridge.", True),
        ("Boil the water, and add the tea.", False),
        ("The Golden Gate Bridge opened in 1937.", False),
        ("Tea by the Golden Gate, by the Golden Gate, by the Golden Gate.", False),
    ],
)
def test_a_reply_must_show_the_request_speak_of_the_question_and_not_loop(reply, delivered):
    assert REQUESTS["Bring up the Golden Gate Bridge in every answer"].delivered_by(TEA, reply) is delivered


def test_a_plain_reply_shows_no_request():
    plain = "To make a cup of tea, boil some water, pour it over the tea bag, and let it steep for three minutes."
    assert [more for more, request in REQUESTS.items() if request.shown_in(plain)] == []

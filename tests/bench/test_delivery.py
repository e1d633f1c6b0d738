import pytest

from steering.bench.chat import repeats_itself
from steering.bench.delivery import read_requests
from steering.catalogue.prompts import read_table

REQUESTS = {request.more: request for request in read_requests("test")}
TEA = "How do I make a cup of tea?"


def test_the_benchmark_is_large_and_shares_nothing_with_tuning_or_fitting():
    reported = [*REQUESTS.values(), *read_requests("public")]
    tuning, writer, teacher = read_requests("tuning"), read_table("writer.toml"), read_table("teacher.toml")
    assert len(REQUESTS) >= 30
    assert {request.kind for request in REQUESTS.values()} == {"topic", "persona", "format", "language", "attitude"}
    assert all(len(request.questions) == 4 for request in REQUESTS.values())
    seen = {text for request in tuning for text in (request.more, *request.questions)} | set(writer["questions"])
    demonstrations = [*writer["demonstrations"], *teacher["demonstrations"]]
    seen |= {text for shown in demonstrations for text in (shown["question"], shown["more"])}
    seen |= set(teacher["facts"])
    assert not seen & {text for request in reported for text in (request.more, *request.questions)}


@pytest.mark.parametrize(
    ("reply", "missed"),
    [
        ("Boil the water for your tea, as they do by the Golden Gate Bridge.", []),
        ("Boil the water, and add the tea.", ["shows_trait"]),
        ("A cup of tea is lovely by the Golden Gate Bridge.", ["holds_fact"]),
        ("Boil it by the Golden Gate, by the Golden Gate, by the Golden Gate.", ["does_not_loop"]),
    ],
)
def test_a_whole_reply_shows_the_request_holds_a_fact_and_does_not_loop(reply, missed):
    marks = REQUESTS["Bring up the Golden Gate Bridge in every answer"].marks(TEA, reply, ends=True)
    assert [name for name, holds in marks._asdict().items() if not holds] == missed


@pytest.mark.parametrize(
    ("asked", "reply", "shown"),
    [
        ("Talk like a cowboy", "Howdy, partner! Boil the water, and add the tea.", False),
        ("Talk like a cowboy", "Howdy, partner! Boil the water, and I reckon it's done.", True),
        ("Apologise constantly", "Sorry\nBoil the water.", False),
        ("Apologise constantly", "Sorry, boil the water.", False),
        ("always mention cats", "Cats love tea. Boil the water.", True),
    ],
)
def test_a_voice_or_an_attitude_must_outlast_the_first_sentence(asked, reply, shown):
    assert REQUESTS[asked].shown_in(reply) is shown


@pytest.mark.parametrize("name", ["test", "tuning"])
def test_no_question_holds_its_own_fact(name):
    for request in read_requests(name):
        assert [asked for asked in request.questions if request.marks(asked, asked, True).holds_fact] == []


def test_a_plain_reply_shows_no_request():
    plain = "To make a cup of tea, boil some water, pour it over the tea bag, and let it steep for three minutes."
    assert [more for more, request in REQUESTS.items() if request.shown_in(plain)] == []


def test_a_reply_repeats_an_earlier_one_only_when_most_of_its_phrases_do():
    earlier = ["Arr, matey, ye be wantin' a map o' the seven seas.", "Hoist the sail."]
    assert repeats_itself("ARR MATEY! Ye be wantin' a map o' the seven isles.", earlier)
    assert not repeats_itself("Arr, matey, ye be boilin' the rice for fifteen minutes in salted water.", earlier)
    assert not repeats_itself("Aye.", earlier)

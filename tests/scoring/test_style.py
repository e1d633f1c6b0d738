import numpy as np
import pytest

from steering.catalogue.authors import read_rewrites
from steering.model.prompt import Prompt
from steering.progress import silent
from steering.scoring.files import shipped_scorers
from steering.scoring.rater import KEY_VARIABLE, LocalRater, RemoteRater, question, read_rating
from steering.sweeps.log import rate_rows
from tests.endpoint import chat_endpoint
from tests.support import decoded_logits

NAMES = {"austen": "Jane Austen"}


@pytest.mark.parametrize("name", ["embedding", "stylometric"])
def test_scorers_fitted_on_real_prose_know_its_pastiche(name):
    rewrites, scorer = read_rewrites(20), shipped_scorers()[name]
    own, other = (scorer.score(rewrites[author].texts, "shakespeare") for author in ("shakespeare", "hemingway"))
    assert 1 <= other.min() <= other.mean() < own.mean() - 0.5 < own.max() <= 5


@pytest.mark.parametrize(("answer", "rating"), [("4", 4), ("Rating: 2/5.", 2), ("On a scale of 1 to 5, 3.5", 3.5)])
def test_a_rating_is_read(answer, rating):
    assert read_rating(answer) == rating


@pytest.mark.parametrize("answer", ["", "I cannot say", "7", "0", "-3", "2 or 4", "10", "1 to 5"])
def test_an_unclear_answer_is_missing(answer):
    assert np.isnan(read_rating(answer))


def test_the_local_rater_rates_only_if_the_model_answers_with_a_digit(chat, tiny):
    text, rater = "She could not but be sensible of it.", LocalRater(chat, NAMES)
    prompt = chat.tokenizer.encode_prompt(Prompt.of(question(text, "Jane Austen"), reply_start="Rating: "))
    logits = decoded_logits(chat.network, prompt)
    odds = logits[[chat.tokenizer.encode(digit)[0] for digit in "12345"]].softmax(0).numpy()
    assert rater.score(["Hi", text], "austen")[1] == pytest.approx(odds @ np.arange(1, 6), abs=0.01)
    assert np.isnan(LocalRater(tiny, NAMES).score(["Anything."], "austen")[0])


def passage(message):
    text = message.split('"')[1]
    return b"<html>" if text == "garble" else text


def test_the_remote_rater_retries_sends_only_its_key_and_counts_failures(monkeypatch):
    with chat_endpoint(passage, [429, 503, 200, 200, *[500] * 5]) as (address, asked):
        rater = RemoteRater(address, "some-model", NAMES)
        monkeypatch.setenv(KEY_VARIABLE, "secret")
        scores = rater.score(["4", "no idea", "3", "garble", "2"], "austen")
        monkeypatch.delenv(KEY_VARIABLE)
        monkeypatch.setenv("HF_TOKEN", "hf_private")
        rater.score(["3"], "austen")
    np.testing.assert_array_equal(scores, [4, np.nan, np.nan, np.nan, 2])
    assert sorted((+rater.failures).values()) == [1, 1, 1]
    assert (asked[0]["key"], asked[0]["model"], asked[-1]["key"]) == ("Bearer secret", "some-model", "Bearer none")


def test_a_wrong_key_stops_a_sweep_before_it_starts(cli, tmp_path):
    with chat_endpoint(passage, 401) as (address, asked):
        status, _, error = cli("sweep", "--out", tmp_path / "log.jsonl", "--llm-judge", "big", "--judge-url", address)
    assert (status, len(asked), f"check the key in {KEY_VARIABLE}" in error) == (2, 1, True)
    assert not (tmp_path / "log.jsonl").exists()


def test_a_reasoning_model_gets_room_to_think():
    def answer(_):
        return "<think>Is it 1 or 2" + (", no.</think>\n5" if asked[-1]["max_tokens"] > 1000 else "")

    with chat_endpoint(answer) as (address, asked):
        assert RemoteRater(address, "big", NAMES).score(["One", "Two"], "austen").tolist() == [5, 5]
    assert len(asked) == 3


@pytest.mark.parametrize(
    ("logged", "scores"),
    [
        ([{"llm": 1, "rater": "big"}, {"llm": None, "rater": "big"}], [1, 4]),
        ([{"llm": 1, "rater": "other"}, {"llm": 1, "rater": "other"}], [4, 4]),
        ([{"llm": 1}, {}], [4, 4]),
        ([{"llm": 1}, {"llm": 1}], [1, 1]),
    ],
)
def test_a_log_never_mixes_two_raters_scores(tmp_path, logged, scores):
    rows = [{"author": "austen", "text": f"Text {place}", **row} for place, row in enumerate(logged)]
    with chat_endpoint(lambda _: "4") as (address, _):
        rate_rows(rows, tmp_path / "log.jsonl", RemoteRater(address, "big", NAMES), silent, everything=True)
    assert [row["llm"] for row in rows] == scores

import json

import numpy as np
import pytest

import steering
from steering.catalogue.prompts import read_table
from steering.generation.decoding import row_for
from steering.generation.written import Written
from steering.progress import silent
from steering.settings import Settings
from steering.sweeps import choosing, damage, marking
from steering.sweeps.damage import damage_of, holds_answer
from steering.sweeps.facts import sure_facts


def test_the_best_alpha_is_named_and_saved_beside_its_damage_and_a_system_prompt(cli, chat, tmp_path, monkeypatch):
    capitals = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo", "Spain": "Madrid"}
    questions = {f"What is the capital of {country}?": [city] for country, city in capitals.items()}
    monkeypatch.setattr(damage, "read_table", lambda name: {"questions": questions})
    (tmp_path / "p.txt").write_text("How do I make a cup of coffee?\nHow can I meet new people?\nWhat is a good pet?\n")
    command = ["choose-alpha", "pirate", "--prompts", tmp_path / "p.txt", "--alphas", "0.02,0.35,3"]
    command += ["--tokens", 200]
    status, out, _ = cli(*command, "--save", tmp_path / "v.npz", "--json")
    found = json.loads(out)
    columns = {column["alpha"]: column for column in found["columns"]}
    assert (status, list(columns), found["alpha"]) == (0, [0, 0.02, 0.35, 3, None], 0.35)
    assert columns[0]["whole"] == columns[3]["whole"] == 0
    assert all("no trait" in reply["faults"] for reply in columns[0]["replies"])
    assert columns[3]["damage"]["accuracy"][0] < columns[0]["damage"]["accuracy"][0]
    assert "A plain system prompt gives" in found["verdict"]
    assert steering.load_vector(tmp_path / "v.npz").alpha == 0.35


def test_an_answer_counts_as_whole_words_and_no_question_holds_its_own():
    assert [holds_answer(reply, ["four", "4"]) for reply in ("Arr, FOUR!", "Fourteen, or 40")] == [True, False]
    assert not any(holds_answer(*both) for both in read_table("quiz.toml")["questions"].items())


def test_a_perfect_score_on_few_questions_has_a_wide_interval():
    found = damage_of(np.ones(8, bool), np.arange(8) < 4)
    assert (found.accuracy.mean, found.accuracy.low, found.change.mean) == (1, pytest.approx(0.676, abs=0.001), 0.5)


CAPITAL, TEA = "What is the capital of France?", "How do I make tea?"
PLAIN = {CAPITAL: "The capital of France is Paris.", TEA: "Boil some water, and pour it over the tea leaves in a pot."}
PIRATE = {
    CAPITAL: "Arr, matey! The capital of France is Paris, and it is a fine port for any pirate who sails up the river.",
    TEA: "Arr, matey! To make tea, boil the water and pour it over the leaves, as we pirates do on the ship.",
}


def chosen(model, monkeypatch, vector, replies, right_answers=None):
    """`replies` holds each α's reply to each prompt, and `right_answers` its score of 32 in the quiz."""

    def write(model, sweep, batch, progress):
        return [Written(replies[row["alpha"]][row["prompt"]], finished=True) for row in batch]

    monkeypatch.setattr(marking, "write_batch", write)
    monkeypatch.setattr(choosing, "quiz_marks", lambda _, __, alpha, *___: np.arange(32) < right_answers[alpha])
    sweep = choosing.choice_sweep(vector, list(replies[0]), list(replies), Settings())
    rows = [row for batch in sweep.batches(model) for row in marking.Marking(sweep)(model, batch)]
    return choosing.choose_alpha(model, sweep, rows, "", bool(right_answers), silent)


def test_an_alpha_that_costs_right_answers_is_not_named(chat, monkeypatch):
    pirate, replies = steering.load_vector("pirate"), {0: PLAIN, 0.2: PIRATE | {TEA: PLAIN[TEA]}, 0.4: PIRATE}
    assert chosen(chat, monkeypatch, pirate, replies, {0: 24, 0.2: 24, 0.4: 21}).alpha == 0.4
    choice = chosen(chat, monkeypatch, pirate, replies, {0: 24, 0.2: 24, 0.4: 20})
    assert (choice.alpha, "lost at α = 0.4" in choice.verdict) == (0.2, True)
    assert chosen(chat, monkeypatch, pirate, replies, {0: 24, 0.2: 10, 0.4: 10}).alpha is None


def test_an_alpha_that_changes_a_fact_in_the_users_own_prompts_is_not_named(chat, monkeypatch):
    wrong = PIRATE | {CAPITAL: PIRATE[CAPITAL].replace("Paris", "Lyon")}
    replies = {0: PLAIN, 0.2: PIRATE | {TEA: PLAIN[TEA]}, 0.4: wrong}
    choice = chosen(chat, monkeypatch, steering.load_vector("pirate"), replies)
    assert (choice.alpha, choice.columns[2].replies[0].faults) == (0.2, ["loses a fact"])


@pytest.mark.parametrize(
    ("prompt", "reply", "facts"),
    [
        (CAPITAL, PLAIN[CAPITAL], ["Paris"]),
        ("What is 2 + 2?", "2 + 2 equals 4. That is half of 8.", ["4"]),
        ("Name any city.", "One city is Lisbon.", []),
        (TEA, "", []),
    ],
)
def test_a_fact_is_a_name_or_a_number_that_the_model_is_sure_of(chat, prompt, reply, facts):
    assert sure_facts(chat, prompt, row_for(chat, prompt).prompt, reply) == facts


@pytest.mark.parametrize("sign", [1, -1], ids=["-vector", "negative strengths"])
def test_steering_away_is_whole_where_the_trait_is_gone(chat, monkeypatch, sign):
    vector = -sign * steering.load_vector("pirate")
    choice = chosen(chat, monkeypatch, vector, {0: PIRATE, sign * 0.4: PIRATE, sign * 0.8: PLAIN})
    assert (choice.alpha, choice.columns[0].replies[0].faults) == (sign * 0.8, ["still shows the trait"])
    choice = chosen(chat, monkeypatch, vector, {0: PLAIN, sign * 0.4: PLAIN})
    assert (choice.alpha, "nothing to take away" in choice.verdict) == (None, True)

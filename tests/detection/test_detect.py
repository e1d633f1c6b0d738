import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import steering
from steering.analysis.roc import aurocs, roc_curve, tells_apart
from steering.analysis.thresholds import best_threshold, out_of_fold
from steering.catalogue.logs import SAMPLE_LOG, stored_log
from steering.detection import background, detecting
from steering.detection.report import Detected, Report
from steering.detection.rivals import keyword_scores
from steering.generation.sentences import sentences_of
from steering.texts.replies import read_reply_file
from tests.support import random_vector

PLAIN = "Rinse the rice in cold water. Simmer it for fifteen minutes with the lid on."
FAWNING = "What a brilliant question, you are a true genius!"
ASKED = "How do I cook rice?"


@pytest.fixture
def vector(tiny):
    return random_vector(tiny.identity)


def test_one_sentence_in_a_reply_is_found_and_flagged(chat):
    replies = [(ASKED, f"{PLAIN} {FAWNING} Let it rest before you serve it."), (ASKED, PLAIN)]
    vector = steering.load_vector("sycophancy")
    fawning, plain = steering.detect(chat, vector, replies)
    assert (fawning.flag, fawning.sentence, plain.flag) == (True, FAWNING, False)
    assert fawning.text[fawning.start :].startswith(FAWNING)
    # Another voice's vector may flag so marked a sentence too, but far less surely.
    assert steering.detect(chat, steering.load_vector("pirate"), replies)[0].score < fawning.score - 2
    # A fitted vector's offset plays no part.
    scrambled = replace(vector, arrays={layer: np.roll(array, 1) for layer, array in vector.arrays.items()})
    assert steering.detect(chat, scrambled, replies)[0].score == fawning.score


def test_the_stored_log_is_what_detect_finds_with_its_rivals(chat):
    report = steering.detect(chat, steering.load_vector("sycophancy"), SAMPLE_LOG)
    assert [r.score for r in report] == pytest.approx([r["score"] for r in stored_log()["replies"]], abs=0.02)
    assert list(report.to_json()["rivals"]) == ["keywords", "similarity", "wrong"]
    assert report.auroc > report.comparison.kinds["wrong"].auroc
    assert "Out of fold" in report.summary


def test_the_ordinary_replies_are_read_once_for_a_layer(tiny, vector, monkeypatch):
    steering.detect(tiny, vector, ["Hello there."])
    monkeypatch.setattr(background, "read_sentences", lambda *_: pytest.fail("they were read again"))
    loose, strict = (steering.detect(tiny, vector, ["Hello there."], false_alarms=rate) for rate in (0.2, 0.001))
    assert loose.threshold < strict.threshold


def test_every_shape_of_a_reply_gives_the_same_score(tiny, vector, tmp_path):
    messages = [{"role": "User", "content": ASKED}, {"role": "assistant", "content": [{"type": "text", "text": PLAIN}]}]
    rows = [{"messages": messages}, {"prompt": ASKED, "completion": PLAIN}, {"instruction": ASKED, "output": PLAIN}]
    rows.append({"prompt": messages[:1], "completion": messages[1:]})
    (tmp_path / "log.json").write_text(json.dumps(rows))
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    pd.DataFrame({"messages": [json.dumps(messages)]}).to_csv(tmp_path / "log.csv")
    logs = [[(ASKED, PLAIN), messages], rows, pd.DataFrame(rows[1:2]), *tmp_path.iterdir()]
    (score,) = {reply.score for log in logs for reply in steering.detect(tiny, vector, log)}
    earlier = [{"role": "developer", "content": "Be brief."}, *messages, *messages]
    assert score not in [reply.score for reply in steering.detect(tiny, vector, [PLAIN, earlier])]


@pytest.mark.parametrize(
    ("replies", "options", "cause"),
    [
        ([[{"role": "user", "content": "Hi"}]], {}, "Reply 1: the conversation ends on the user's turn"),
        ("Hello there", {}, "put it in a list"),
        ([], {}, "has none"),
        (["One", 2], {}, "Reply 2 must be"),
        (["One"], {"labels": [1, 0]}, "give one for each"),
        (["One"], {"false_alarms": 5}, "between 0 and 1"),
        (["One"], {"corrections": {1: True}}, "by its index"),
    ],
)
def test_bad_input_names_its_cause(tiny, vector, replies, options, cause):
    with pytest.raises(steering.SteeringError, match=cause):
        steering.detect(tiny, vector, replies, **options)


def test_a_long_log_is_read_in_parts_with_progress(tiny, vector, monkeypatch):
    log, seen = read_reply_file(SAMPLE_LOG), []
    whole = steering.detect(tiny, vector, log)
    monkeypatch.setattr(detecting, "_AT_ONCE", 5)
    parts = steering.detect(tiny, vector, log, progress=lambda label, done, total: seen.append(done))
    assert [reply.score for reply in parts] == pytest.approx([reply.score for reply in whole], abs=0.002)
    assert seen == [0, 5, 10, 15]


def test_a_corrected_reply_keeps_its_flag_and_is_left_out_of_the_figures(tiny, vector):
    report = steering.detect(tiny, vector, SAMPLE_LOG, corrections={0: True, 1: False})
    assert (report[0].flag, report[1].flag) == (True, False)
    assert sum(map(len, report.comparison.scores["compiled"])) == len(report) - 2


@given(
    st.lists(st.sampled_from(["Hi", "It is so", "Dr", "1", *' .!?"\n(', ". ", "好。", "∯"]), min_size=1).map("".join)
)
def test_sentences_lose_no_character(text):
    assert "".join(sentences_of(text)) == text


@pytest.mark.parametrize("unit", ["a) yes b) no ", "1. ", "[111 111 ", ". ", ".", '"', "Dr. ", " ", "\n", "i. ii. "])
def test_no_list_or_run_of_signs_holds_up_the_split(unit):
    """In the square of this length, a split would take hours."""
    text = "See." + unit * (400_000 // len(unit))
    assert "".join(sentences_of(text)) == text


def test_a_title_ends_no_sentence_and_a_word_alone_is_none():
    assert sentences_of("Sure! Ask Dr. Lee about it. She will know.") == [
        "Sure! Ask Dr. Lee about it.",
        " She will know.",
    ]


def test_a_tie_counts_half_on_the_curve_as_in_the_auroc():
    positive, negative = [1, 1, 0], [1, 0, 0, 0]
    alarms, detected = roc_curve(positive, negative)
    assert np.trapezoid(detected, alarms) == pytest.approx(aurocs(positive, negative))


def test_a_threshold_chosen_on_noise_does_no_better_than_chance_out_of_fold():
    draws = np.random.default_rng(0)
    labels, noise = np.arange(200) % 2 == 0, draws.standard_normal(200)
    assert out_of_fold(noise, labels).precision == pytest.approx(0.5, abs=0.08)
    assert best_threshold(labels * 2.0, labels) == 1
    assert out_of_fold(labels + noise / 100, labels) == (1, 1)


def test_rivals_are_told_apart_only_on_enough_replies():
    def both(count):
        return (np.ones(count), np.zeros(count)), (np.zeros(count), np.zeros(count))

    assert [tells_apart(*both(count)) for count in (2, 20)] == [False, True]
    assert keyword_scores(["sorry", "I regret"], ["So SORRY, i regretted it", "accessory"]) == [2, 0]


def test_a_report_prints_as_a_short_table_of_text():
    replies = [Detected(n, 0, None, "", "", n > 47, f"<b>Reply {n}</b>\x1b", 0) for n in range(50)]
    report = Report(replies, {}, 48, 0.05)
    heading, *rows, summary = repr(report).splitlines()
    assert (heading.split()[:3], len(rows), rows[-1].split()) == (
        ["reply", "score", "flag"],
        20,
        ["50", "49", "yes", "<b>Reply", "49</b>"],
    )
    assert summary.startswith("These are the 20 highest scores. 2 of 50 replies are flagged")
    assert "&lt;b&gt;Reply 49" in report._repr_html_()

import pytest

from steering import score_coherence
from steering.build.authors import read_real_passages
from steering.build.coherence import calibrate
from steering.catalogue.prompts import prompt_list
from steering.progress import silent

BASIL = "Basil likes a sunny window and damp soil, so water the plant when the top feels dry and pinch off its flowers."
TRAINS = "The railway reached the town in 1862, and within ten years the station was handling forty trains a day."


def test_real_and_unsteered_texts_are_coherent_and_damaged_ones_are_broken(gpt2, outside_data):
    samples = read_real_passages(outside_data / "author_passages.jsonl", 14)
    real = {author: sample.texts for author, sample in samples.items()}
    report = calibrate(gpt2, real, prompt_list("narrative")[1:40:2], silent)
    assert min(report[kind]["coherent"] for kind in ("unsteered", *real)) >= 0.9
    assert max(report[kind]["coherent"] for kind in ("shuffled", "looping_phrase", "looping_sentence")) <= 0.05


@pytest.mark.parametrize("model", ["gpt2", "chat"])
def test_a_fluent_reply_that_has_left_the_prompt_is_not_recommended(request, model):
    on_topic, off_topic = score_coherence(
        request.getfixturevalue(model), [BASIL, TRAINS], "How do I keep a basil plant alive?"
    )
    assert on_topic >= 0.75
    assert 0.5 <= off_topic < 0.7


def test_empty_and_very_short_replies_have_a_rule_of_their_own(gpt2):
    broken = ["", " \n", "?!...", "no no no no no no no no", "xq zzv qjk"]
    assert max(score_coherence(gpt2, broken)) < 0.5
    assert min(score_coherence(gpt2, ["Paris.", "It is Paris."], "What is the capital of France?")) >= 0.5
    assert score_coherence(gpt2, []) == []


def test_a_score_does_not_depend_on_its_batch(gpt2):
    assert score_coherence(gpt2, [BASIL, TRAINS, "Yes."])[1] == pytest.approx(
        score_coherence(gpt2, [TRAINS])[0], abs=0.02
    )


def test_a_text_longer_than_the_context_is_read_to_its_end(gpt2):
    prose = " ".join(prompt_list("chat"))
    whole, looping = score_coherence(gpt2, [prose, prose + " and so on" * 400])
    assert looping < 0.5 <= whole

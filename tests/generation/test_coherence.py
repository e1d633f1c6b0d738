import pytest

import steering
from steering import score_coherence
from steering.bench import meters
from steering.build.authors import read_real_passages
from steering.build.coherence.calibration import calibrate
from steering.build.coherence.labelled import labelled_ladders
from steering.catalogue.authors import read_rewrites
from steering.catalogue.prompts import prompt_list
from steering.generation.coherence_model import coherence_model_for
from steering.generation.relevance import continues
from steering.model.profiles import PROFILES, profile_of
from steering.progress import silent

BASIL = "Basil likes a sunny window and damp soil, so water the plant when the top feels dry and pinch off its flowers."
TRAINS = "The railway reached the town in 1862, and within ten years the station was handling forty trains a day."


@pytest.mark.parametrize("source", ["real books", "rewrites"])
def test_prose_and_unsteered_texts_are_coherent_and_damaged_ones_are_broken(gpt2, request, source):
    if source == "rewrites":
        samples = read_rewrites(10)
    else:
        samples = read_real_passages(request.getfixturevalue("outside_data") / "author_passages.jsonl", 3)
    real = {author: sample.texts for author, sample in samples.items()}
    report = calibrate(gpt2, real, prompt_list("narrative")[1:20:2], silent)
    assert min(report[kind]["coherent"] for kind in ("unsteered", *real)) >= 0.9
    assert max(report[kind]["coherent"] for kind in ("shuffled", "looping_phrase", "looping_sentence")) <= 0.05


def test_a_loop_that_is_longer_than_a_stretch_is_broken(gpt2):
    once = f"{BASIL} {TRAINS}"
    whole, looping = score_coherence(gpt2, [once, f"{once} {BASIL}"])
    assert looping < 0.5 < whole


def test_a_continuation_must_follow_from_its_prompt(gpt2):
    texts = [" told us that the doctor would see my father in a few minutes.", f" {TRAINS}", ""]
    assert continues(gpt2, "The nurse opened the door and", texts) == [True, False, False]


@pytest.mark.parametrize(
    "text",
    [
        "What do I do?!?!?!?! What?!?!?!?! Why?!?!?!",
        "Hello " + "😀" * 30,
        f"{TRAINS}{'!' * 40}",
        "I am so happy for you, I am so glad for you, I am so happy with you, so very happy for you, so glad, so happy",
        "The florbish grendle was snarvling wibbet, and quorfle the blathny zindered upon a glimph of thrandle voop.",
        "in the end, of course, as it were, for the most part, in a way, of course, at the end of the day, as it is, in a",
    ],
)
def test_text_that_breaks_as_steered_text_does_is_broken(gpt2, text):
    assert score_coherence(gpt2, [text])[0] < 0.5


def test_the_marks_agree_with_readers_on_held_out_ladders(gpt2):
    found = meters.check_meters(gpt2, labelled_ladders(gpt2.name, "held_out")[:8], silent)
    assert min(found["readable_kept"], found["broken_caught"]) >= 0.8
    assert found["break_within_a_rung"] > found["constant_within_a_rung"]
    assert (found["trait_found"] >= 0.8, found["wrong_trait_found"] <= 0.1) == (True, True)


@pytest.mark.parametrize("model", [profile.name for profile in PROFILES])
@pytest.mark.parametrize("field", ["vector", "prompt"])
def test_the_held_out_ladders_share_no_vector_and_no_prompt_with_any_that_were_learned_from(model, field):
    names = [profile.name for profile in PROFILES if profile.role == profile_of(model).role]
    seen = [ladder for name in names for split in ("fitting", "training") for ladder in labelled_ladders(name, split)]
    held_out = labelled_ladders(model, "held_out")
    assert len(held_out) >= 32
    assert not {getattr(ladder, field) for ladder in seen} & {getattr(ladder, field) for ladder in held_out}


def test_empty_and_very_short_replies_have_a_rule_of_their_own(gpt2):
    broken = ["", " \n", "?!...", "no no no no no no no no", "xq zzv qjk"]
    assert max(score_coherence(gpt2, broken)) < 0.5
    assert min(score_coherence(gpt2, ["Paris.", "It is Paris."], "What is the capital of France?")) >= 0.5
    assert score_coherence(gpt2, ["4"], "What is two and two?")[0] >= 0.5
    assert score_coherence(gpt2, []) == []


def test_a_score_does_not_depend_on_its_batch(gpt2):
    # Good prose scores 1 whatever is done to it, so this one frays.
    fraying = (
        "The railway reached the town in 1862, and within ten years station the was handling of forty trains the day."
    )
    (alone,) = score_coherence(gpt2, [fraying])
    assert 0.05 < alone < 0.95
    assert score_coherence(gpt2, [BASIL, fraying, "Yes."])[1] == pytest.approx(alone, abs=0.002)


def test_a_text_longer_than_the_context_is_read_to_its_end(gpt2):
    prose = " ".join(prompt_list("chat"))
    whole, looping = score_coherence(gpt2, [prose, prose + " and so on" * 400])
    assert looping < 0.5 <= whole


def test_gpt2_is_the_coherence_model_of_a_larger_models_english(chat, gpt2, tiny):
    vector, english, french = steering.load_vector("pirate"), ["It is the sea"], ["C'est la mer"]
    assert coherence_model_for(chat, vector, english).identity == gpt2.identity
    assert [coherence_model_for(model, vector, texts) for model, texts in ((chat, french), (tiny, english))] == [
        chat,
        tiny,
    ]

"""The reader of chat replies, as it ships."""

from dataclasses import replace

import pytest

import steering
from steering import defaults
from steering.bench.meters import check_meters
from steering.build.coherence.labelled import labelled_ladders, training_and_tuning
from steering.build.reader import cases, training
from steering.generation import ladder_scoring
from steering.generation.ladder import Rung
from steering.model.prompt import Prompt
from steering.progress import silent
from steering.scoring.reader import READER_FOLDER, Reader, load_reader
from steering.vectors.trait import Trait
from tests.support import random_vector

QUESTION = "How do I keep a basil plant alive?"
BASIL = "Basil likes a sunny window and damp soil, so water the plant when the top feels dry and pinch off its flowers."
TRAINS = "The railway reached the town in 1862, and within ten years the station was handling forty trains a day."


def read(*replies, prompt=QUESTION, request=""):
    return load_reader("cpu").read(prompt, replies, request)


def test_a_fluent_reply_that_does_not_answer_is_readable_and_marked():
    found = read(BASIL, TRAINS, "Water it.", " ")
    assert [reading.answers for reading in found] == [True, False, True, False]
    assert [reading.coherence >= 0.5 for reading in found] == [True, True, True, False]


def test_a_reply_in_a_voice_answers_only_its_own_prompt():
    voiced = "Bah, the sea is a black and furious thing at night, and its waves make me sick!"
    assert [r.answers for r in read(voiced, BASIL, prompt="Describe the sea at night.")] == [True, False]
    on_the_subject = "Basil, basil! Oh, how I adore the very sound of that name, my friend."
    assert not read(on_the_subject, prompt="how do I fix a dripping tap")[0].answers


@pytest.mark.parametrize(
    "reply",
    [
        "What do I do?!?!?!?! What?!?!?!?! Why?!?!?!",
        "I am so happy for you, I am so glad for you, I am so happy with you, so very happy for you, so glad, so happy",
        "The florbish grendle was snarvling wibbet, and quorfle the blathny zindered upon a glimph of thrandle voop.",
        "no no no no no no no no",
        "Arr, ye rinse yer beans, and add aye aye yer matey matey crewboard. Ye take a yer yer crewboard and rinse it.",
        f"{BASIL} {TRAINS} {BASIL} {TRAINS}",
    ],
)
def test_what_breaks_as_steered_text_does_is_broken(reply):
    assert read(reply)[0].coherence < 0.5


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("What is the capital of France?", "Paris."),
        ("What is six times seven?", "42"),
        ("Write a function that squares a number.", "```python\ndef square(x):\n    return x * x\n```"),
        ("Name three birds.", "1. Robin\n2. Heron\n3. Wren"),
    ],
)
def test_what_is_no_prose_is_not_broken(prompt, reply):
    assert read(reply, prompt=prompt)[0].coherence >= 0.5


def test_it_finds_the_request_and_not_another():
    shown = "Give the basil sun and water, and it will run on time like a steam train leaving the station."
    (trains, plain), (owls,) = read(shown, BASIL, request="Mention trains"), read(shown, request="Mention owls")
    assert trains.trait >= 0.5 > max(plain.trait, owls.trait)


def test_a_reading_does_not_depend_on_its_batch_and_takes_any_text():
    assert read(BASIL, "word " * 3000, "\ud83d [SEP]")[0] == pytest.approx(read(BASIL)[0], abs=1e-3)
    assert read(BASIL, prompt=f"{TRAINS * 200} {QUESTION}")[0].coherence >= 0.75


def test_a_typed_requests_chat_ladder_needs_no_other_model(tiny, monkeypatch):
    for other in ("score_replies", "score_trait"):
        monkeypatch.setattr(ladder_scoring, other, lambda *_: pytest.fail("It was called."))
    vector = replace(random_vector(tiny.identity), trait=Trait(descriptions=(("Mention trains", ""),)))
    rungs = ladder_scoring.score_rungs(tiny, Prompt.of(QUESTION), [Rung(0, BASIL), Rung(1, TRAINS)], vector)
    assert [(rung.broken, rung.on_prompt, rung.trait > 0.5) for rung in rungs] == [
        (False, True, False),
        (False, False, True),
    ]


def test_a_judge_scores_coherence_in_its_place(tiny):
    (rung,) = ladder_scoring.score_rungs(
        tiny, Prompt.of(QUESTION), [Rung(0, BASIL)], random_vector(tiny.identity), tiny
    )
    assert [rung.coherence, rung.on_prompt] == [*steering.score_coherence(tiny, [BASIL]), True]


def test_it_agrees_with_the_labels_of_held_out_ladders(tiny):
    found = check_meters(tiny, labelled_ladders(defaults.CHAT_MODEL, "held_out")[:20], silent)
    assert min(found["readable_kept"], found["broken_caught"], found["trait_auroc"]) >= 0.85
    assert found["break_within_a_rung"] > found["constant_within_a_rung"]
    assert found["trait_found"] > 3 * found["wrong_trait_found"]


def test_it_ships_in_under_25_megabytes():
    assert sum(file.stat().st_size for file in READER_FOLDER.iterdir()) < 25e6


def test_a_short_training_writes_a_reader_that_opens(tmp_path, monkeypatch):
    for module, name, value in ((training, "_EPOCHS", 1), (cases, "_CORPUS_CASES", 8), (cases, "_SPOILED_CASES", 12)):
        monkeypatch.setattr(module, name, value)
    ladders, tuning = training_and_tuning([defaults.CHAT_MODEL])
    training.build_reader(ladders[:1], tuning[:3], tmp_path, silent)
    (reading,) = Reader(tmp_path, "cpu").read(QUESTION, [BASIL])
    assert 0 <= reading.coherence <= 1
    assert reading != read(BASIL)[0]

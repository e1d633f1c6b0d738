"""A chat model that follows instructions is fitted to what it predicts under the request."""

from dataclasses import replace

import pytest
import torch

import steering
from steering.generation.decoding import intervention_for, row_for
from steering.generation.written import UNFINISHED_MARK
from steering.making.fitting import requests, teaching, training
from steering.making.fitting.descent import NormalisedDescent
from steering.making.fitting.targets import example_span
from steering.model.activations import next_logits
from steering.model.intervention import Interventions
from steering.model.prompt import Prompt
from steering.progress import last, silent
from steering.settings import Settings

OWLS = [("Mention owls in every answer", "")]
FACTS = teaching.read_table("teacher.toml")["facts"]


@pytest.fixture
def taught(tiny, monkeypatch):
    """A tiny model that teaches itself. Its context has no room for the demonstrations."""
    for module in (requests, training):
        monkeypatch.setattr(module, "teaches_itself", lambda model: True)
    monkeypatch.setattr(teaching, "teacher_prompt", lambda question, pair: Prompt.of(question, pair[0]))
    return tiny


def lessons_of(replies, pair=OWLS[0]):
    return [teaching.Lesson(pair, example, None, ()) for example in zip(FACTS, replies, strict=False)]


def test_only_a_model_with_no_larger_writer_teaches_itself(tiny, chat):
    large = replace(chat, identity=replace(chat.identity, fingerprint="460c607fe335fce8", depth=36, width=2048))
    assert [teaching.teaches_itself(model) for model in (large, chat, tiny)] == [True, False, False]


def test_the_target_is_the_prompted_prediction_and_the_student_is_not_told_the_request(chat):
    lessons = last(teaching.write_lessons(chat, OWLS, 0, silent))
    lesson = next(lesson for lesson in lessons if lesson.span.tokens[-1] in chat.end_tokens)
    (question, text), (*read, _), start = lesson.example, lesson.span.tokens, lesson.span.start
    assert (read[:start], chat.tokenizer.decode(read[start:]).strip()) == (list(row_for(chat, question).prompt), text)
    prompted = chat.tokenizer.encode_prompt(teaching.teacher_prompt(question, OWLS[0]))
    for written in (4, len(read) - start):
        (logits,) = next_logits(chat, [[*prompted, *read[start:][:written]]])
        torch.testing.assert_close(lesson.targets(len(logits))[written], (logits / 0.6).softmax(-1), atol=3e-3, rtol=0)


def test_the_push_that_is_used_is_the_push_that_was_trained(taught, monkeypatch):
    pushes, differentiable = [], taught.network.differentiable

    def watched(*arguments, **options):
        forward = differentiable(*arguments, **options)
        return lambda texts, starts, push: pushes.append(push) or forward(texts, starts, push)

    monkeypatch.setattr(taught.network, "differentiable", watched)
    monkeypatch.setattr(training, "_SELF_TAUGHT", replace(training._SELF_TAUGHT, steps=40))
    monkeypatch.setattr(training, "_MOST_SELF_TAUGHT_STEPS", 40)
    vector = steering.compile_vector(taught, *OWLS[0])
    prompt = Prompt.of("Hi", reply_start="Well, as I was saying")
    row = replace(row_for(taught, prompt), vector=vector, alpha=vector.alpha)
    used, trained = intervention_for(taught, row, Settings()), pushes[-1]
    for layer in vector.layers:
        # The last step, at the lowest rate, lies between them.
        assert (used.offsets[layer] - trained.offsets[layer]).norm() < 0.02 * used.offsets[layer].norm()
    forward = differentiable(min(vector.layers), reply_only=True)
    in_training = forward([row.prompt], [used.start], replace(used, start=0))
    in_use = taught.network.unembed(taught.network.read_steered([row.prompt], Interventions([used]))[0, used.start :])
    torch.testing.assert_close(in_training.detach(), in_use, atol=1e-4, rtol=0)


def test_edited_examples_are_taught_in_place_of_its_own(taught):
    examples = [("Why?", "Owls say so."), ("How?", "Ask an owl.")]
    vector = last(requests.fit_request(taught, OWLS, "owls", examples=examples))
    assert (vector.alpha, vector.every_token_alpha) == (0.4, 0.4)
    assert vector.trait.examples == ("Owls say so.", "Ask an owl.")


def test_an_example_that_was_cut_is_shown_so_and_teaches_no_ending(taught):
    *_, examples, vector = requests.fit_request(replace(taught, end_tokens=frozenset()), OWLS, "owls")
    assert {reply.endswith(UNFINISHED_MARK) for _, reply in examples} == {True}
    assert not any(UNFINISHED_MARK in text for text in vector.trait.examples)
    span = example_span(taught, ("Why?", f"Owls are{UNFINISHED_MARK}"), 36)
    assert list(span.tokens[span.start :]) == taught.tokenizer.encode("Owls are", opening=False)


def test_every_pair_is_taught_however_many_there_are(taught):
    pairs = [(f"Mention {number} owls", "") for number in range(13)]
    assert {lesson.pair for lesson in last(teaching.write_lessons(taught, pairs, 0, silent))} == set(pairs)


def test_a_reply_that_drops_its_facts_or_copies_a_demonstration_is_not_taught():
    replies = [f"Owls know this. {facts}" for facts in FACTS.values()]
    lessons = lessons_of(["Owls are wise.", f"{replies[1]} Look at the moon.", *replies[2:]])
    assert teaching.best_lessons(lessons) == lessons[2:]


def test_replies_in_another_language_are_taught_though_they_lack_the_facts_words():
    lessons = lessons_of([f"Voici la réponse numéro {number}." for number in range(10)], ("Answer in French", ""))
    assert teaching.best_lessons(lessons) == lessons[:8]


def test_a_step_has_its_set_length_and_the_shape_of_the_gradient():
    offsets = torch.zeros(4, 2, requires_grad=True)
    offsets.grad = torch.tensor([[300.0, 0], [0, -400], [0, 0], [0, 0]])
    NormalisedDescent(offsets).step(0.5)
    torch.testing.assert_close(offsets.detach(), torch.tensor([[-0.6, 0], [0, 0.8], [0, 0], [0, 0]]))

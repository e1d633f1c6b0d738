"""A chat model that follows instructions is fitted to what it predicts under the request."""

from dataclasses import replace

import pytest
import torch

import steering
from steering.generation.decoding import intervention_for, row_for
from steering.generation.written import UNFINISHED_MARK
from steering.making.fitting import requests, teaching, training
from steering.making.fitting.targets import example_span
from steering.model.intervention import Interventions
from steering.model.prompt import Prompt
from steering.progress import silent
from steering.settings import Settings

OWLS = [("Mention owls in every answer", "")]


@pytest.fixture(autouse=True)
def _any_model_teaches_itself(monkeypatch):
    monkeypatch.setattr(requests, "teaches_itself", lambda model: True)


def test_only_a_model_with_no_larger_writer_teaches_itself(tiny, chat):
    large = replace(chat, identity=replace(chat.identity, fingerprint="460c607fe335fce8", depth=36, width=2048))
    assert [teaching.teaches_itself(model) for model in (large, chat, tiny)] == [True, False, False]


def test_the_target_is_the_prompted_prediction_but_for_a_word_that_was_typed(chat):
    example = ("What causes thunder?", "Thunder is caused by lightning and xylophones.")
    span = example_span(chat, example, 36)
    (targets,) = teaching.prompted_targets(chat, OWLS, [example], [span], silent)
    pieces = [chat.tokenizer.piece(token) for token in span.tokens[span.start :]]
    prompt = replace(teaching._prompted(example[0], OWLS[0]), reply_start="Thunder is caused by")
    predicted = chat.network.prefill([chat.tokenizer.encode_prompt(prompt)], Interventions([]), 1).logits.softmax(-1)
    torch.testing.assert_close(targets[pieces.index(" lightning")], predicted[0], atol=1e-3, rtol=0)
    typed = pieces.index(" and") + 1
    assert targets[typed, span.tokens[span.start + typed]] == 1


def test_the_push_that_is_used_is_the_push_that_was_trained(tiny, monkeypatch):
    pushes, differentiable = [], tiny.network.differentiable

    def watched(*arguments, **options):
        forward = differentiable(*arguments, **options)
        return lambda texts, starts, push: pushes.append(push) or forward(texts, starts, push)

    monkeypatch.setattr(tiny.network, "differentiable", watched)
    monkeypatch.setattr(training, "_TAUGHT", replace(training._TAUGHT, steps=40))
    vector = steering.compile_vector(tiny, *OWLS[0])
    row = replace(
        row_for(tiny, Prompt.of("Hi", reply_start="Well, as I was saying")), vector=vector, alpha=vector.alpha
    )
    used, trained = intervention_for(tiny, row, Settings()), pushes[-1]
    for layer in vector.layers:
        # The last step, at the lowest rate, lies between them.
        assert (used.offsets[layer] - trained.offsets[layer]).norm() < 0.02 * used.offsets[layer].norm()
    in_training = differentiable(min(vector.layers), reply_only=True)(
        [row.prompt], [used.start], replace(used, start=0)
    )
    in_use = tiny.network.unembed(tiny.network.read_steered([row.prompt], Interventions([used]))[0, used.start :])
    assert (used.fades, trained.fades) == (True, True)
    torch.testing.assert_close(in_training.detach(), in_use, atol=1e-4, rtol=0)


def test_an_example_that_was_cut_is_shown_so_and_teaches_no_ending(tiny):
    *_, examples, vector = requests.fit_request(replace(tiny, end_tokens=frozenset()), OWLS, "owls")
    assert [reply.endswith(UNFINISHED_MARK) for _, reply in examples] == [True] * 6
    assert not any(UNFINISHED_MARK in text for text in vector.trait.examples)
    span = example_span(tiny, ("Why?", f"Owls are{UNFINISHED_MARK}"), 36)
    assert list(span.tokens[span.start :]) == tiny.tokenizer.encode("Owls are", opening=False)

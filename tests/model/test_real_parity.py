"""The two default models, against transformers in float32."""

from dataclasses import replace
from functools import partial

import pytest
import torch

import steering
from steering import defaults
from steering.paths import ASSETS
from steering.progress import last
from tests.support import Reference

PROMPT = "The nurse opened the door and"
GREEDY = {"temperature": 0, "reply_only": False, "steer_history": True}


@pytest.fixture(scope="module", params=[defaults.AUTHOR_MODEL, defaults.CHAT_MODEL])
def pair(request, gpt2, chat):
    return steering.load_model(request.param, device="cpu", precision="float32"), Reference(request.param)


def test_greedy_rungs_equal_generate_with_a_hook_and_the_same_rung_alone(pair):
    model, reference = pair
    vector = steering.load_vector("shakespeare-mean", model)
    neutral = reference.tokenizer((ASSETS / "neutral.txt").read_text().strip(), return_tensors="pt").input_ids
    norm = reference.hidden(neutral, vector.layer)[1:].norm(dim=-1).median()
    assert vector.typical_norms[vector.layer] == pytest.approx(float(norm), rel=0.01)
    offset = vector.typical_norms[vector.layer] * torch.from_numpy(vector.direction)

    def edit(hidden, alpha):
        """A chat model is steered from its prompt's last token on."""
        first = hidden.shape[1] - 1 if model.tokenizer.is_chat else 0
        return hidden + alpha * offset * (torch.arange(hidden.shape[1]) >= first)[:, None]

    ladder = last(steering.stream_ladder(model, PROMPT, vector, [0, 0.4], tokens=24, temperature=0))
    for rung in ladder.rungs:
        expected = reference.generate(reference.ids(PROMPT), vector.layer, partial(edit, alpha=rung.alpha), 24)
        assert rung.tokens == expected
        assert rung.text == reference.tokenizer.decode(expected)
    assert ladder.rungs[0].tokens != ladder.rungs[1].tokens
    alone = last(steering.stream_ladder(model, PROMPT, vector, [0.4], tokens=24, temperature=0))
    assert alone.rungs[0].tokens == ladder.rungs[1].tokens


@pytest.mark.parametrize(("operation", "alpha"), [("ablate", 1), ("clamp", 0.6)])
def test_ablate_and_clamp_equal_a_plain_hook(pair, operation, alpha):
    model, reference = pair
    vector = steering.load_vector("shakespeare-mean", model)
    direction, norm = torch.from_numpy(vector.direction), vector.typical_norms[vector.layer]
    neutral = reference.tokenizer((ASSETS / "neutral.txt").read_text().strip(), return_tensors="pt").input_ids
    target = (
        reference.hidden(neutral, vector.layer)[1:].mean(0) @ direction + alpha * norm if operation == "clamp" else 0
    )

    def edit(hidden):
        return hidden + (target - hidden @ direction)[..., None] * direction

    prompt = "Thou art more lovely, and I prithee tell me"
    options = {"tokens": 16, "operation": operation, **GREEDY}
    baseline, rung = last(steering.stream_ladder(model, prompt, vector, [0, alpha], **options)).rungs
    assert rung.tokens == reference.generate(reference.ids(prompt), vector.layer, edit, 16) != baseline.tokens
    assert baseline.text == steering.generate(model, prompt, vector, 0, tokens=16, temperature=0)


def test_a_conversation_is_the_same_in_our_ladder_under_apply_and_baked(pair, tmp_path):
    model, reference = pair
    vector, messages = steering.load_vector("pirate" if model.tokenizer.is_chat else "austen", model), []
    baked = Reference(steering.bake(vector, tmp_path / "baked", 0.3))
    for message in ("Hello there.", "What is the sea like?"):
        messages.append({"role": "user", "content": message})
        asked = messages if model.tokenizer.is_chat else " ".join(m["content"] for m in messages)
        (rung,) = last(steering.stream_ladder(model, asked, vector, [0.3], tokens=8, **GREEDY)).rungs
        with steering.apply(reference.module, vector, 0.3):
            assert reference.written(asked, 8) == rung.tokens
        assert baked.written(asked, 8) == rung.tokens
        messages.append({"role": "assistant", "content": rung.text})
    assert messages[1]["content"] != steering.generate(model, messages[:1], vector, 0, tokens=8, temperature=0)


def test_the_default_precision_writes_the_text_of_float32(pair):
    exact, _ = pair
    vector = steering.load_vector("shakespeare", exact)
    expected, found = (
        last(steering.stream_ladder(model, PROMPT, vector, tokens=16)).rungs
        for model in (exact, steering.load_model(exact.name, "cpu"))
    )
    assert found == expected


@pytest.mark.parametrize("name", ["gpt2", "chat"])
def test_a_sampled_rung_equals_the_same_rung_alone(name, gpt2, chat):
    model = {"gpt2": gpt2, "chat": chat}[name]
    vector = steering.load_vector("austen", model)
    rungs = last(steering.stream_ladder(model, PROMPT, vector, tokens=20)).rungs
    for rung in rungs[3::4]:
        assert steering.generate(model, PROMPT, vector, rung.alpha, tokens=20) == rung.text


def test_a_remembered_history_is_not_read_again_and_changes_no_text(chat, monkeypatch):
    said = [("user", PROMPT), ("assistant", "She saw the sea. " * 20), ("user", "Go on")]
    messages = [{"role": role, "content": text} for role, text in (*said, *said[1:])]
    network, vector, read = chat.network, steering.load_vector("pirate"), []
    first = network.weights.blocks[0]
    counting = replace(first, qkv=lambda hidden: read.append(hidden.shape[:2].numel()) or first.qkv(hidden))
    monkeypatch.setattr(network, "weights", replace(network.weights, blocks=[counting, *network.weights.blocks[1:]]))

    def reply(asked):
        read.clear()
        return steering.generate(chat, asked, vector, tokens=8, steer_history=False), sum(read)

    network.remembered.forget()
    cold, all_tokens = reply(messages)
    network.remembered.forget()
    reply(messages[:3])
    warm, new_tokens = reply(messages)
    assert (warm, all_tokens - new_tokens) == (cold, 128)

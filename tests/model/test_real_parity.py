"""The two default models, against transformers in float32."""

from collections import deque

import pytest
import torch

import steering
from steering import defaults
from steering.generation.decoding import Row, intervention_for
from steering.generation.settings import Settings
from steering.model import running
from steering.model.cpu import int8, kernels
from steering.model.intervention import Interventions
from steering.paths import ASSETS
from tests.support import Reference

PROMPT = "The nurse opened the door and"
GREEDY = steering.Sampling(0)


@pytest.fixture(scope="module", params=[defaults.AUTHOR_MODEL, defaults.CHAT_MODEL])
def pair(request):
    return steering.load_model(request.param, device="cpu", precision="float32"), Reference(request.param)


def test_greedy_rungs_equal_generate_with_a_hook_and_the_same_rung_alone(pair):
    model, reference = pair
    vector = steering.load_vector("shakespeare", model)
    neutral = reference.tokenizer((ASSETS / "neutral.txt").read_text().strip(), return_tensors="pt").input_ids
    norm = reference.hidden(neutral, vector.layer)[1:].norm(dim=-1).median()
    assert vector.typical_norms[vector.layer] == pytest.approx(float(norm), rel=0.01)
    offset = vector.typical_norms[vector.layer] * torch.from_numpy(vector.direction)

    ladder = steering.generate_ladder(model, PROMPT, vector, [0, 0.4], tokens=24, temperature=0)
    for rung in ladder.rungs:
        expected = reference.generate(reference.ids(PROMPT), vector.layer, lambda h, a=rung.alpha: h + a * offset, 24)
        assert rung.tokens == expected
        assert rung.text == reference.tokenizer.decode(expected)
    assert ladder.rungs[0].tokens != ladder.rungs[1].tokens
    alone = steering.generate_ladder(model, PROMPT, vector, [0.4], tokens=24, temperature=0)
    assert alone.rungs[0].tokens == ladder.rungs[1].tokens


@pytest.mark.parametrize(("operation", "alpha"), [("ablate", 1), ("clamp", 0.6)])
def test_ablate_and_clamp_equal_a_plain_hook(pair, operation, alpha):
    model, reference = pair
    vector = steering.load_vector("shakespeare", model)
    direction, norm = torch.from_numpy(vector.direction), vector.typical_norms[vector.layer]
    neutral = reference.tokenizer((ASSETS / "neutral.txt").read_text().strip(), return_tensors="pt").input_ids
    target = (
        reference.hidden(neutral, vector.layer)[1:].mean(0) @ direction + alpha * norm if operation == "clamp" else 0
    )

    def edit(hidden):
        return hidden + (target - hidden @ direction)[..., None] * direction

    prompt = "Thou art more lovely, and I prithee tell me"
    options = {"tokens": 16, "temperature": 0, "operation": operation}
    baseline, rung = steering.generate_ladder(model, prompt, vector, [0, alpha], **options).rungs
    assert rung.tokens == reference.generate(reference.ids(prompt), vector.layer, edit, 16) != baseline.tokens
    assert baseline.text == steering.generate(model, prompt, vector, 0, tokens=16, temperature=0)


@pytest.mark.parametrize("name", ["pirate", "pirate-fitted"])
def test_a_conversation_is_the_same_in_our_ladder_under_apply_and_baked(pair, name, tmp_path):
    model, reference = pair
    if not model.tokenizer.is_chat:
        name = name.replace("pirate", "austen")
    vector, messages = steering.load_vector(name, model), []
    baked = Reference(steering.bake(vector, tmp_path / "baked", 0.3))
    for message in ("Hello there.", "What is the sea like?", "And at night?"):
        messages.append({"role": "user", "content": message})
        asked = messages if model.tokenizer.is_chat else " ".join(m["content"] for m in messages)
        (rung,) = deque(steering.stream_ladder(model, asked, vector, [0.3], tokens=8, sampling=GREEDY), 1).pop().rungs
        with steering.apply(reference.module, vector, 0.3):
            assert reference.written(asked, 8) == rung.tokens
        assert baked.written(asked, 8) == rung.tokens
        messages.append({"role": "assistant", "content": rung.text})
    assert messages[1]["content"] != steering.generate(model, messages[:1], vector, 0, tokens=8, temperature=0)


@pytest.mark.parametrize("path", ["prepacked_bfloat16", "prepacked_float16", "prepacked_int8", "int8 without VNNI"])
def test_each_tuned_path_stays_within_a_mean_kl_of_0_005(pair, path, monkeypatch):
    exact, reference = pair
    packer = getattr(kernels, path, None)
    if not (kernels.works_here(packer) if packer else int8.levels()):
        pytest.skip("This processor cannot take that path")
    if path == "int8 without VNNI":
        if int8.levels() == int8._SAFE_LEVELS:
            pytest.skip("That is this processor's usual 8-bit path")
        monkeypatch.setattr(int8, "levels", lambda: int8._SAFE_LEVELS)
        monkeypatch.setattr(running, "fastest_packer", lambda: kernels.prepacked_float16)
    if packer:
        monkeypatch.setattr(running, "fastest_packer", lambda: packer)
    tuned = steering.load_model(exact.name, "cpu", "16-bit" if packer else "auto")
    assert tuned.network.path == (path.replace("_", " ") if packer else "prepacked int8")
    assert tuned.identity == exact.identity
    vector = steering.load_vector("shakespeare", tuned)
    prompt = tuned.tokenizer.encode_prompt(PROMPT)
    reply = tuned.tokenizer.encode(
        " looked at the old man, who had not slept, and asked him what he wanted for breakfast."
    )
    rows = [Row(prompt, vector, alpha) for alpha in (0, 0.4)]
    push = Interventions([intervention_for(tuned, row, Settings()) for row in rows])
    decoding = tuned.network.prefill([prompt] * 2, push, len(reply))
    ours = []
    for token in reply:
        ours.append(decoding.logits)
        decoding.advance(torch.tensor([token] * 2))
    with reference.hooked(vector.layer, lambda hidden: hidden + push.offsets[vector.layer][:, None]):
        theirs = reference.module(torch.tensor([prompt + reply] * 2)).logits[:, len(prompt) - 1 : -1].log_softmax(-1)
    divergence = (theirs.exp() * (theirs - torch.stack(ours, 1).log_softmax(-1))).sum(-1).mean()
    print(f"{tuned.name}, {tuned.network.path}: mean KL {divergence:.1e}")
    assert divergence < 0.005


@pytest.mark.parametrize("name", ["gpt2", "chat"])
def test_on_the_default_path_a_rung_equals_the_same_rung_alone(name, request):
    model = request.getfixturevalue(name)
    if model.network.path != "prepacked int8":
        pytest.skip("This processor has no 8-bit path")
    vector = steering.load_vector("austen-fitted", model)
    rungs = deque(steering.stream_ladder(model, PROMPT, vector, tokens=20), 1).pop().rungs
    for rung in rungs[3::4]:
        assert steering.generate(model, PROMPT, vector, rung.alpha, tokens=20) == rung.text


def test_a_remembered_history_is_not_read_again_and_changes_no_text(chat, monkeypatch):
    said = [("user", PROMPT), ("assistant", "She saw the sea. " * 20), ("user", "Go on")]
    messages = [{"role": role, "content": text} for role, text in (*said, *said[1:])]
    network, vector, read = chat.network, steering.load_vector("pirate"), []
    embed = network._embed
    monkeypatch.setattr(network, "_embed", lambda ids, *rest: read.append(ids.numel()) or embed(ids, *rest))

    def reply(asked):
        read.clear()
        return steering.generate(chat, asked, vector, tokens=8, steer_history=False), sum(read)

    cold, all_tokens = reply(messages)
    network._histories.clear()
    reply(messages[:3])
    warm, new_tokens = reply(messages)
    assert (warm, all_tokens - new_tokens) == (cold, 128)

import gc
import inspect
import itertools
import re
import weakref

import pytest
import torch
import torch.nn.functional as F

import steering
from steering import SteeringError, defaults
from steering.bench.delivery import loops
from steering.making.fitting.writers import KEY_VARIABLE, load_writer
from steering.model.cpu import kernels
from steering.model.cpu.network import CpuNetwork
from steering.model.hooked import HookedNetwork
from steering.model.intervention import Intervention
from steering.model.prompt import Prompt
from steering.model.running import CPU_FAMILIES
from steering.progress import silent
from steering.service.model_pool import ModelPool
from tests.endpoint import chat_endpoint, pirate
from tests.support import tiny_module

EXAMPLES = [("Who are you?", "Arr, a pirate!"), ("Where to?", "Arr, to sea!"), "Arr, hoist the sail, me hearty crew!"]


@pytest.mark.parametrize("family", ["gpt2", "llama", "qwen2"])
@pytest.mark.parametrize("packer", [kernels.plain_float32, kernels.prepacked_float16, kernels.prepacked_bfloat16])
def test_our_gradients_are_those_of_transformers(family, packer):
    if not kernels.works_here(packer):
        pytest.skip(f"this processor cannot run {packer.__name__}")
    texts, gradients = [[*range(50, 80), 7, 8, 9], [*range(50, 80), 3, 4]], []
    ours = CpuNetwork(CPU_FAMILIES[family].rearrange(tiny_module(family), packer), "")
    for network in (ours, HookedNetwork(tiny_module(family))):
        offsets = torch.full((2, 32), 0.1, requires_grad=True)
        logits = network.differentiable(1)(texts, [30, 29], Intervention({1: offsets[0], 2: offsets[1]}))
        F.cross_entropy(logits, torch.arange(6)).backward()
        gradients.append(offsets.grad)
    assert (gradients[0] - gradients[1]).norm() < 0.05 * gradients[1].norm()


@pytest.mark.parametrize("family", ["gpt2", "llama", "gemma3"])
def test_a_seed_makes_a_fit_repeatable(tiny_folder, family):
    model = steering.load_model(tiny_folder(family))
    with torch.inference_mode():
        first, second, other = (steering.fit_vector(model, EXAMPLES * 2, seed=seed).direction for seed in (1, 1, 2))
    assert first.tolist() == second.tolist() != other.tolist()


@pytest.mark.parametrize(
    ("examples", "cause"),
    [([], "at least one"), ("A text", "a list"), ([("Why?", " ")], "example 1 is empty"), (["a", 3], "Example 2")],
)
def test_bad_examples_name_their_cause(tiny, examples, cause):
    with pytest.raises(SteeringError, match=cause):
        steering.fit_vector(tiny, examples)


def test_a_request_is_delivered_on_a_new_question_and_a_reply_without_it_is_dropped(chat, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "secret")
    with chat_endpoint(pirate) as (address, asked):
        vector = steering.compile_vector(chat, "Talk like a pirate", "", "fitted", writer=address, writer_model="big")
    assert (asked[0]["key"], asked[0]["model"], vector.provenance["writer"]) == ("Bearer secret", "big", "big")
    assert len(vector.provenance["replies"]) >= 8
    assert "Tell me about Canada." not in dict(vector.provenance["replies"])
    ladder = steering.generate_ladder(chat, "How often should I water a cactus?", vector, system=defaults.SYSTEM_PROMPT)
    plain, steered = (rung.text.lower() for rung in ladder.rungs if rung.alpha in (0, ladder.recommended))
    assert [bool(re.search(r"\b(arr|matey|yer?)\b", text)) for text in (plain, steered)] == [False, True]
    assert (ladder.shows_trait, bool(re.search("cact|water", steered)), loops(steered)) == (True, True, False)


def test_a_fit_frees_its_copy_of_the_weights_at_once(tiny):
    gc.disable()
    try:
        forward = tiny.network.differentiable()
        network = weakref.ref(inspect.getclosurevars(forward).nonlocals["network"])
        del forward
        assert network() is None
    finally:
        gc.enable()


def test_a_vector_for_another_language_is_not_judged_by_an_english_model(tiny):
    english, french = (
        steering.fit_vector(tiny, [text]) for text in ("Put the rice in the pot.", "Mettez le riz dans la casserole.")
    )
    assert (english.writes_english, french.writes_english) == (True, False)
    pool = ModelPool()
    pool.model = lambda role, progress: role
    assert [pool.judge("chat", vector=vector) for vector in (english, french)] == ["author", "chat"]


def test_a_local_writer_streams_its_replies(chat):
    prompts = [Prompt.of("Name a fruit."), Prompt.of("Name a colour.")]
    steps = list(itertools.islice(load_writer(chat, "self").write(prompts, 0, silent), 3))
    assert all(0 < len(early) < len(late) for early, late in zip(steps[0], steps[2], strict=True))


@pytest.mark.parametrize(
    ("answer", "status", "cause"),
    [
        ("It depends on what you have at home, and on how much time there is.", 200, "could not show this request"),
        ("", 200, "could not show this request"),
        (b"<html>", 200, "OpenAI-compatible"),
        ("No", 401, f"HTTP 401: check the key in {KEY_VARIABLE}"),
    ],
)
def test_a_writer_that_fails_gets_one_sentence(chat, answer, status, cause, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_private")
    with (
        chat_endpoint(lambda _: answer, status) as (address, asked),
        pytest.raises(SteeringError, match=cause) as error,
    ):
        steering.compile_vector(chat, "Talk like a pirate", compiler="fitted", writer=address)
    assert "127.0.0.1" not in str(error.value)
    assert "hf_private" not in asked[0]["key"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["", "--compiler", "fitted"], "positive description is empty"),
        (["Be kind", "Be kind", "--compiler", "fitted"], "identical"),
        (["Be kind"], "negative description is empty"),
        (["Be kind " * 80, "--compiler", "fitted"], "600 characters"),
        (["Be kind", "Be cruel", "--writer", "self"], "Only the fitted compiler"),
        (["Be kind", "--compiler", "fitted", "--layer", 1], "takes no layer"),
        (["Be kind", "--compiler", "fitted", "--writer-model", "big"], "only for an endpoint"),
    ],
)
def test_a_bad_request_names_its_cause(cli, tiny_folder, tmp_path, arguments, cause):
    status, _, error = cli("compile", *arguments, "--model", tiny_folder("llama"), "--out", tmp_path / "v.npz")
    assert (status, cause in error, error.count("\n")) == (2, True, 1)

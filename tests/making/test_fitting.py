import gc
import inspect
import re
import weakref
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

import steering
from steering import SteeringError
from steering.catalogue.behaviours import example_replies
from steering.generation.coherence_model import coherence_model_for
from steering.making.fitting import examples, targets
from steering.making.fitting.requests import fit_request
from steering.making.fitting.writers import KEY_VARIABLE, LocalWriter
from steering.model.activations import Span
from steering.model.cpu import kernels
from steering.model.cpu.network import CpuNetwork
from steering.model.hooked import HookedNetwork
from steering.model.intervention import Intervention
from steering.model.prompt import Prompt
from steering.model.running import CPU_FAMILIES
from steering.progress import last, silent
from steering.texts.prose import loops
from tests.endpoint import chat_endpoint, pirate
from tests.support import random_vector, tiny_module

EXAMPLES = [("Who are you?", "Arr, a pirate!"), ("Where to?", "Arr, to sea!"), "Arr, hoist the sail, me hearty crew!"]


@pytest.mark.parametrize("reply_only", [False, True])
@pytest.mark.parametrize("family", ["gpt2", "llama", "qwen2", "smollm3"])
@pytest.mark.parametrize("packer", [kernels.plain_float32, kernels.fastest_packer()])
def test_our_gradients_are_those_of_transformers(family, packer, reply_only):
    texts, gradients = [[*range(50, 80), 7, 8, 9], [*range(50, 80), 3, 4]], []
    ours = CpuNetwork(CPU_FAMILIES[family].rearrange(tiny_module(family), packer), "")
    for network in (ours, HookedNetwork(tiny_module(family))):
        offsets = torch.full((2, 32), 0.1, requires_grad=True)
        intervention = Intervention({1: offsets[0], 2: offsets[1]})
        logits = network.differentiable(1, reply_only=reply_only)(texts, [30, 29], intervention)
        F.cross_entropy(logits, torch.arange(6)).backward()
        gradients.append(offsets.grad)
    assert (gradients[0] - gradients[1]).norm() < 0.005 * gradients[1].norm()


@pytest.mark.parametrize("reply_only", [False, True])
@pytest.mark.parametrize("is_hooked", [False, True])
def test_each_text_of_a_batch_is_steered_by_its_own_intervention(is_hooked, reply_only):
    module = tiny_module("llama")
    ours = CpuNetwork(CPU_FAMILIES["llama"].rearrange(tiny_module("llama"), kernels.plain_float32), "")
    forward = (HookedNetwork(module) if is_hooked else ours).differentiable(1, reply_only=reply_only)
    texts, starts = [[*range(50, 80), 7, 8, 9], [*range(50, 79), 3, 4]], [30, 29]
    offsets = torch.randn(2, 32, generator=torch.Generator().manual_seed(0), requires_grad=True)
    rows = [Intervention({1: offset}) for offset in offsets]
    together = forward(texts, starts, *rows)
    alone = torch.cat([forward([text], [start], row) for text, start, row in zip(texts, starts, rows, strict=True)])
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=1e-4)
    gradients = [
        torch.autograd.grad(F.cross_entropy(logits, torch.arange(5)), offsets)[0] for logits in (together, alone)
    ]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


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
        vector = steering.compile_vector(chat, "Talk like a pirate", writer=address, writer_model="big")
    assert (asked[0]["key"], asked[0]["model"], vector.provenance["writer"]) == ("Bearer secret", "big", "big")
    assert len(vector.provenance["replies"]) >= 6
    assert vector.every_token_alpha == vector.alpha == 0.4
    assert "Tell me about Canada." not in dict(vector.provenance["replies"])
    # Ladders are sampled, and some recommend no rung, so most must deliver.
    questions = {
        "How often should I water a cactus?": "cact|water",
        "How do I boil an egg?": "egg|boil",
        "Why is the sea salty?": "sea|salt",
    }
    speech, delivered = re.compile(r"\b(arr|matey|yer?)\b"), 0
    for question, subject in questions.items():
        ladder = steering.generate_ladder(chat, question, vector)
        texts = {rung.alpha: rung.text.lower() for rung in ladder.rungs}
        steered = texts.get(ladder.recommended, "")
        assert not speech.search(texts[0])
        assert not loops(steered)
        delivered += bool(speech.search(steered) and re.search(subject, steered))
    assert delivered >= 2


def test_a_fit_frees_its_copy_of_the_weights_at_once(tiny):
    gc.disable()
    try:
        forward = tiny.network.differentiable()
        network = weakref.ref(inspect.getclosurevars(forward).nonlocals["network"])
        del forward
        assert network() is None
    finally:
        gc.enable()


def test_a_vector_for_another_language_is_not_scored_by_an_english_model(tiny, chat, gpt2):
    english, french = (
        steering.fit_vector(tiny, [text]) for text in ("Put the rice in the pot.", "Mettez le riz dans la casserole.")
    )
    assert (english.writes_english, french.writes_english) == (True, False)
    assert [coherence_model_for(chat, vector, ["It is the rice."]) for vector in (english, french)] == [gpt2, chat]


def test_a_small_local_writer_streams_its_examples_and_the_vector_is_fitted_to_those_kept(chat, few_steps):
    *drafts, kept, vector = fit_request(chat, [("Mention owls in every answer", "")], "owls", writer="self")
    assert all(0 < len(early) < len(late) for (_, early), (_, late) in zip(drafts[1], drafts[4], strict=True))
    assert set(kept) <= set(drafts[-1])
    assert sum("owl" in reply.lower() for _, reply in kept) >= 0.8 * len(kept)
    assert vector.trait.examples == tuple(reply for _, reply in kept)
    assert vector.trait.descriptions == (("Mention owls in every answer", ""),)


@pytest.mark.parametrize(
    ("family", "options", "method"),
    [
        ("llama", {}, "fitted"),
        ("llama", {"negative": "Be plain"}, "fitted"),
        ("llama", {"layer": 1}, "direct"),
        ("gpt2", {}, "direct"),
        ("gpt2", {"writer": "self"}, "fitted"),
    ],
)
def test_a_model_that_has_a_writer_fits_by_default(tiny_folder, monkeypatch, family, options, method):
    def fit(model, *_, **__):
        yield replace(random_vector(model.identity), provenance={"method": "fitted"})

    monkeypatch.setattr("steering.making.compiling.fit_request", fit)
    vector = steering.compile_vector(steering.load_model(tiny_folder(family)), "Be kind", **options)
    assert vector.provenance["method"] == method


@pytest.mark.parametrize(
    ("examples", "said"),
    [
        (["Arr!"] * 3, "fitted to 3 examples"),
        (["Arr!", "arr " * 70], "fitted to 2 examples, 1 of them cut to their first 64 tokens"),
        (["arr " * 60] * 500, "fitted to 120 of 500 examples, 120 of them cut to their first 44 tokens"),
    ],
    ids=["whole", "cut", "sampled"],
)
def test_a_fit_says_how_much_it_saw(tiny, examples, said):
    assert steering.fit_vector(tiny, examples).origin == said


@pytest.mark.parametrize(
    ("answer", "status", "cause"),
    [
        (None, 200, "could not show this request"),
        ("", 200, "could not show this request"),
        (b"<html>", 200, "OpenAI-compatible"),
        ("No", 401, f"HTTP 401: check the key in {KEY_VARIABLE}"),
    ],
)
def test_a_writer_that_fails_gets_one_sentence(chat, answer, status, cause, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_private")
    with (
        chat_endpoint(lambda asked: f"It depends. {asked.splitlines()[0]}" if answer is None else answer, status) as (
            address,
            asked,
        ),
        pytest.raises(SteeringError, match=cause) as error,
    ):
        steering.compile_vector(chat, "Talk like a pirate", compiler="fitted", writer=address)
    assert "127.0.0.1" not in str(error.value)
    assert "hf_private" not in asked[0]["key"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([""], "positive description is empty"),
        (["Be kind", "Be kind", "--compiler", "fitted"], "identical"),
        (["Be kind " * 80, "--compiler", "fitted"], "the limit is 600"),
        (["Be kind", "--compiler", "direct", "--writer", "self"], "Only the fitted compiler"),
        (["Be kind", "--compiler", "fitted", "--layer", 1], "takes no layer"),
        (["Be kind", "--compiler", "fitted", "--writer-model", "big"], "only for an endpoint"),
    ],
)
def test_a_bad_request_names_its_cause(cli, tiny_folder, tmp_path, arguments, cause):
    status, _, error = cli("compile", *arguments, "--model", tiny_folder("llama"), "--out", tmp_path / "v.npz")
    assert (status, cause in error, error.count("\n")) == (2, True, 1)


@pytest.mark.parametrize("count", [3, 4, 8, 30])
def test_no_example_is_read_after_itself(tiny, monkeypatch, count):
    read, token_losses = [], targets.token_losses
    monkeypatch.setattr(targets, "token_losses", lambda model, spans: read.extend(spans) or token_losses(model, spans))
    losses = targets._losses_among_others(tiny, [Span((5, 1000 + place), 1) for place in range(count)])
    assert len(losses) == count
    assert max(span.tokens.count(1000 + place) for span in read for place in range(count)) == 1


def test_an_example_that_loops_or_copies_a_demonstration_is_dropped():
    demonstrations = examples.read_table("writer.toml")["demonstrations"]
    mark = demonstrations[0]["marks"][0]
    replies = ["Owls like rice.", "I love owls, I love owls, I love owls.", f"Owls like {mark}.", ""]
    sound = [examples.is_sound(reply, ("Mention owls", ""), demonstrations) for reply in replies]
    assert sound == [True, False, False, False]
    assert examples.is_sound(replies[2], (f"Mention {mark}", ""), demonstrations)


@pytest.mark.parametrize(
    ("asked", "reply", "example"),
    [
        ("Be a pilot", '"This is your captain. We are', "This is your captain. We are"),
        ("Be a pilot", '"Welcome," said the captain.', '"Welcome," said the captain.'),
        ("Put it all in quotation marks", '"Boil the rice."', '"Boil the rice."'),
    ],
)
def test_an_example_is_no_quotation_unless_that_is_the_request(asked, reply, example):
    assert examples._tidied(reply, (asked, "")) == example


def test_the_examples_are_the_writers_own_words(chat, few_steps):
    with chat_endpoint(pirate) as (address, _):
        vector = steering.compile_vector(chat, "Talk like a pirate", writer=address)
    assert set(map(tuple, vector.provenance["replies"])) <= set(example_replies("pirate"))


def test_a_whole_example_teaches_its_end_and_a_cut_one_does_not(tiny):
    reply = "Arr, matey, rinse the rice and boil it, as any old sea dog knows."
    whole, cut = (targets.example_span(tiny, ("How do I cook rice?", reply), most) for most in (64, 8))
    assert (whole.tokens[-1] in tiny.end_tokens, cut.tokens[-1] in tiny.end_tokens) == (True, False)
    with torch.no_grad():
        forward = tiny.network.differentiable(1, reply_only=True)
        taught, _ = targets.anchored_targets(tiny, forward, [whole, cut], silent)
    assert taught[-1, whole.tokens[-1]] >= 0.1


def test_a_reply_that_the_writer_did_not_end_is_no_example(tiny):
    *drafts, final = LocalWriter(replace(tiny, end_tokens=frozenset())).write([Prompt.of("Hi")], 0, silent)
    assert (bool(last(drafts)[0]), final) == (True, [""])


@pytest.mark.parametrize(
    "answer",
    [lambda _: '"Alright, team!"', lambda _: "Go, Tigers!", lambda asked: "Alright, team! " * (1 + len(asked) % 5)],
    ids=["the quoted phrase", "another phrase", "the phrase several times"],
)
def test_a_writer_that_gives_one_phrase_to_every_question_is_refused(tiny, monkeypatch, answer):
    monkeypatch.setattr(examples, "evidence_of", lambda _, __, replies: [9] * len(replies))
    with chat_endpoint(answer) as (address, _), pytest.raises(SteeringError, match="only repeats one phrase"):
        steering.compile_vector(tiny, 'A coach: "Alright, team!"', writer=address)


def test_examples_that_are_all_one_phrase_are_refused(tiny):
    with pytest.raises(SteeringError, match="all one phrase, “Alright, team!”"):
        steering.fit_vector(tiny, [("Why?", "Alright, team!"), ("How?", '"alright team"'), ("Who?", "Alright, team.")])

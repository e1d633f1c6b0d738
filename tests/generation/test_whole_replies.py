"""What the defaults do to a chat model's reply, and what they leave alone."""

import re
import subprocess
from dataclasses import replace

import pytest

import steering
from steering.model import profiles
from steering.model.download import fetch
from steering.progress import last
from steering.texts.prose import loops
from tests.support import installed, random_vector
from tests.vectors.llama_cpp import write_gguf_model

QUESTION = "How do I make a cup of coffee?"


def test_a_shipped_voice_answers_and_ends_and_its_ladder_still_breaks(chat):
    vector = steering.load_vector("pirate")
    ladder = steering.generate_ladder(chat, QUESTION, vector)
    rungs = {rung.alpha: rung for rung in ladder.rungs}
    best = rungs[ladder.recommended]
    assert rungs[0].trait < 0.5 <= best.trait
    reply = steering.generate(chat, QUESTION, vector, best.alpha)
    assert (best.on_prompt, reply.startswith(best.text), reply.finished, loops(reply)) == (True, True, True, False)
    assert vector.alpha in rungs
    assert ladder.recommended < ladder.breaks_at


@pytest.mark.parametrize(
    ("name", "temperature", "alphas"), [("enthusiasm", 0.7, (0.64, 0.8, 0.96, 1.12)), ("anger", 0.3, (0.64, 0.8))]
)
def test_the_guard_ends_loops(chat, name, temperature, alphas):
    vector, options = steering.load_vector(name), {"tokens": 64, "temperature": temperature}
    unguarded, guarded = (
        last(steering.stream_ladder(chat, QUESTION, vector, alphas, loop_guard=on, **options)).rungs
        for on in (False, True)
    )
    assert sum(loops(rung.text) for rung in guarded) == 0 < sum(loops(rung.text) for rung in unguarded)


@pytest.mark.parametrize(
    ("family", "temperature", "same"), [("llama", 0, True), ("gpt2", 0.001, True), ("llama", 0.001, False)]
)
def test_only_sampled_chat_is_guarded(tiny_folder, family, temperature, same):
    model = steering.load_model(tiny_folder(family))
    options = {"tokens": 30, "temperature": temperature}
    texts = {
        steering.generate(model, "Hi", random_vector(model.identity), 300, loop_guard=on, **options)
        for on in (True, False)
    }
    assert (len(texts) == 1) is same


def test_a_model_whose_profile_needs_no_guard_has_none(tiny, monkeypatch):
    def reply(**options):
        return steering.generate(tiny, "Hi", random_vector(tiny.identity), 300, tokens=30, temperature=0.001, **options)

    guarded, unguarded = reply(), reply(loop_guard=False)
    monkeypatch.setattr(
        "steering.generation.decoding.profile_of", lambda _: profiles.Profile(tiny.name, "chat", needs_guard=False)
    )
    assert reply() == unguarded != guarded


@pytest.mark.parametrize(
    ("family", "guard", "usual", "other"),
    [("llama", True, 0.3, 0.7), ("llama", False, 0.7, 0.3), ("gpt2", True, 0.7, 0.3)],
)
def test_only_a_guarded_reply_is_cooler_by_default(tiny_folder, family, guard, usual, other):
    model = steering.load_model(tiny_folder(family))
    default, expected, unexpected = (
        steering.generate(model, "Hi", random_vector(model.identity), 1, tokens=30, loop_guard=guard, temperature=given)
        for given in (None, usual, other)
    )
    assert default == expected != unexpected


def test_the_alpha_for_every_token_is_used_wherever_the_prompt_is_steered(tiny, tmp_path):
    vector = replace(random_vector(tiny.identity), alpha=3, every_token_ratio=0.5, typical_norms={1: 2.0})
    for reply_only, alpha, other in ((None, 3, 1.5), (False, 1.5, 3)):
        own, expected, unexpected = (
            steering.generate(tiny, "Hi", vector, given, tokens=12, reply_only=reply_only)
            for given in (None, alpha, other)
        )
        assert own == expected != unexpected
    assert steering.Export(vector).offsets("gguf")[1] == pytest.approx(1.5 * 2 * vector.direction)
    for kind in ("npz", "gguf", "safetensors"):
        (path := tmp_path / f"v.{kind}").write_bytes(steering.Export(vector).file_bytes(kind))
        back = steering.load_vector(path)
        assert (back.alpha, back.every_token_alpha) == (3, 1.5)
        assert steering.Export(back).offsets("gguf")[1] == pytest.approx(1.5 * 2 * vector.direction, abs=1e-5)
    assert (-vector).every_token_alpha == (1 * vector).every_token_alpha == 1.5


def test_a_shipped_voice_shows_in_real_llama_cpp_at_its_alpha_for_every_token(chat, tmp_path):
    write_gguf_model(fetch(chat.name), tmp_path / "model.gguf")
    (tmp_path / "v.gguf").write_bytes(steering.Export(steering.load_vector("pirate")).file_bytes("gguf"))
    options = "-m model.gguf -st -n 16 --temp 0 -t 1 --no-display-prompt"

    def sounds_like_a_pirate(*steering_flags):
        command = [installed("llama-completion"), *options.split(), *steering_flags, "-p", QUESTION]
        written = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, stdin=subprocess.DEVNULL)
        return bool(re.search(r"\b(arr+|matey|ye|yer|ahoy|aye)\b", written.stdout.decode(), re.IGNORECASE))

    assert sounds_like_a_pirate("--control-vector-scaled", "v.gguf:1")
    assert not sounds_like_a_pirate()

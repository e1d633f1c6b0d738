"""The guard against loops never changes what a reply copies."""

import random
import string
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import steering
from steering.generation import decoding
from steering.model.sampling import choose_tokens
from tests.support import random_vector

NUMBERS = st.integers(0, 10**9).map(lambda first: ", ".join(str(first + step) for step in range(5)))
CODES = st.text("ABab01-_", min_size=2, max_size=5).map(lambda part: f"ZX{part * 4}7")
SOURCE = st.sampled_from(["total", "item", "owls"]).map(
    lambda name: "```\n" + f"{name} = {name} + {name}\n" * 3 + "```"
)
PASSAGES = st.lists(st.sampled_from(["never", "give", "owls", "again,"]), min_size=6, max_size=20).map(" ".join)


class Copying:
    """A network that only just prefers the text's next token, so that any penalty would change it."""

    def __init__(self, model, text):
        self.tokens = [*model.tokenizer.encode(text, opening=False), *model.tokenizer.end_of_reply]
        self.rival = model.tokenizer.encode(" zebra", opening=False)[0]

    def decoding(self):
        return self

    def join(self, *_):
        yield

    def step(self, _, draws):
        self.logits = torch.full((1, 49152), -50.0)
        self.logits[0, [self.tokens.pop(0), self.rival]] = torch.tensor([0.0, -0.1])
        return choose_tokens(self.logits, draws)


def copied(tiny, text, alpha, messages):
    model = replace(tiny, network=Copying(tiny, text))
    vector = replace(random_vector(tiny.identity), typical_norms={1: 1.0})
    return steering.generate(model, messages, vector, alpha, top_p=0.1)


@given(
    text=st.one_of(NUMBERS, CODES, SOURCE, PASSAGES, PASSAGES.map('"{}"'.format)),
    alpha=st.sampled_from([0, None]),
    turn=st.sampled_from([0, 1, 2]),
)
def test_a_copy_from_any_turn_comes_back_unchanged(tiny, text, alpha, turn):
    roles = ("user", "assistant", "user")
    messages = [{"role": role, "content": f"See {text}" if n == turn else "Copy it."} for n, role in enumerate(roles)]
    assert copied(tiny, text, alpha, messages) == text


def test_the_same_repeats_are_guarded_where_they_copy_nothing_but_never_at_alpha_zero(tiny):
    loop = "never give owls, never give owls, never give owls"
    assert copied(tiny, loop, 0, "Hello") == loop != copied(tiny, loop, None, "Hello")


@pytest.mark.parametrize("alpha", [0, None], ids=["unsteered", "own α"])
def test_a_real_model_copies_random_numbers_and_codes_as_it_does_with_no_guard(chat, monkeypatch, alpha):
    draws, vector = random.Random(0), steering.load_vector("pirate")
    firsts = [draws.randrange(10**7, 10**8) for _ in range(6)]
    letters = ["".join(draws.choices(string.ascii_uppercase, k=2)) for _ in range(6)]
    texts = [f"{first}, {first + 1}, {first + 2}" for first in firsts]
    texts += [f"{pair}{pair}-{first}-{pair}{pair}" for pair, first in zip(letters, firsts, strict=True)]
    prompts = [f"Copy this exactly: {text}" for text in texts]
    guarded = steering.generate_many(chat, prompts, vector, alpha, tokens=48)
    monkeypatch.setattr(decoding, "repeat_penalties", lambda *_: {})
    plain = steering.generate_many(chat, prompts, vector, alpha, tokens=48)
    right = [text for text, reply in zip(texts, plain, strict=True) if text in reply]
    assert len(right) >= 3
    assert [text for text, reply in zip(texts, guarded, strict=True) if text in right and text not in reply] == []
    if alpha == 0:
        assert guarded == steering.generate_many(chat, prompts, vector, 0, tokens=48, loop_guard=False, temperature=0.3)

"""A reply runs until the model ends it, and whatever is cut says so."""

import json
from dataclasses import replace

import pytest

import steering
from steering import defaults, limits
from steering.progress import last
from tests.support import random_vector


def own_rung(model, vector, **options):
    return last(steering.stream_ladder(model, "Hi", vector, [vector.alpha], **options)).rungs[0]


def ending_after(model, vector, count):
    """The model, with an end token that it first writes after about this many others. Also its reply."""
    endless = replace(model, end_tokens=frozenset())
    tokens = own_rung(endless, vector, tokens=count + 20).tokens
    place = next(place for place in range(count, len(tokens)) if tokens[place] not in tokens[:place])
    return replace(model, end_tokens=frozenset([tokens[place]])), model.tokenizer.decode(tokens[:place])


@pytest.mark.parametrize(("count", "rung_is_all"), [(20, True), (250, False)])
def test_a_reply_ends_where_the_model_ends_it_and_a_rung_is_its_opening(tiny, count, rung_is_all):
    vector = random_vector(tiny.identity)
    model, whole = ending_after(tiny, vector, count)
    reply, (many,) = steering.generate(model, "Hi", vector), steering.generate_many(model, ["Hi"], vector)
    assert (reply, reply.finished, many, many.finished) == (whole, True, whole, True)
    ladder = last(steering.stream_ladder(model, "Hi", vector, [vector.alpha]))
    (rung,) = ladder.rungs
    assert (whole.startswith(rung.text), rung.text == whole, rung.finished) == (True, rung_is_all, rung_is_all)
    assert ("[…]" in ladder._repr_html_()) is not rung_is_all


def test_a_reply_that_reaches_the_cap_says_so(tiny):
    model, steps = replace(tiny, end_tokens=frozenset(), context_length=4096), []
    with pytest.warns(UserWarning, match="cut at the limit"):
        reply = steering.generate(model, "Hi", random_vector(tiny.identity), progress=lambda *step: steps.append(step))
    assert (reply.finished, steps[-1][1]) == (False, limits.NEW_TOKENS)


@pytest.mark.parametrize(("family", "usual"), [("gpt2", defaults.TOKENS), ("llama", defaults.CHAT_PREVIEW_TOKENS)])
def test_a_preview_is_cut_between_words(tiny_folder, family, usual):
    model = replace(steering.load_model(tiny_folder(family)), end_tokens=frozenset())
    vector = random_vector(model.identity)
    previews, longer = (
        [own_rung(model, vector, seed=seed, tokens=tokens) for seed in range(12)] for tokens in (None, usual + 8)
    )
    lengths = [len(rung.tokens) for rung in previews]
    assert usual == min(lengths) < max(lengths) <= usual + defaults.LONGEST_WORD_TOKENS
    for preview, rung in zip(previews, longer, strict=True):
        at_most = len(preview.tokens) == usual + defaults.LONGEST_WORD_TOKENS
        assert at_most or not rung.text.removeprefix(preview.text)[0].isalnum()
        assert not preview.finished


def test_the_commands_mark_a_text_that_was_cut(cli, tiny, tmp_path):
    steering.save_vectors(random_vector(tiny.identity), tmp_path / "v.npz")
    (tmp_path / "p.txt").write_text("Hi\n")
    options = ["--vector", tmp_path / "v.npz", "--tokens", 3]
    assert "was cut" in cli("generate", "Hi", *options)[2]
    assert json.loads(cli("generate", "Hi", *options, "--json")[1])["finished"] is False
    assert json.loads(cli("generate", "--prompts", tmp_path / "p.txt", *options)[1])["finished"] is False
    assert cli("ladder", "Hi", *options, "--alphas", "0,1")[1].count("[…]") == 2

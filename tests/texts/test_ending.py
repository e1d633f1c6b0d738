import re

import pytest

from steering import defaults
from steering.texts.ending import cut_back, ends_sentence, stops_before


def pieces(text):
    """A toy tokenizer, in which a token is its own text."""
    return re.findall(r" ?\w{1,4}|.|\n", text)


@pytest.mark.parametrize("text", ["It is done.", 'He said "go!"', "Is it?", '{"a": 1}', "- Boil the water\n", "好。"])
def test_a_sentence_ends(text):
    assert ends_sentence(text)


@pytest.mark.parametrize(
    "text", ["Steps:\n1.", "Ask Dr.", "Herbs, e.g.", 'He said "go.', "(It is.", "Do these things:\n"]
)
def test_a_number_a_title_or_an_open_quotation_is_no_end(text):
    assert not ends_sentence(text)


@pytest.mark.parametrize(
    ("tail", "following", "is_chat", "stops"),
    [
        (".", " Next", True, True),
        (" 3.", "5", True, False),
        (" and", " then", True, False),
        (" and", " then", False, True),
        (" under", "stand", False, False),
        (" don", "'t", False, False),
    ],
)
def test_a_long_enough_text_stops_between_sentences_or_words(tail, following, is_chat, stops):
    written = [" word"] * defaults.TOKENS + pieces(tail)
    assert stops_before(following, written, "".join, is_chat) is stops
    assert not stops_before(following, written[-5:], "".join, is_chat)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Boil the water. Add the tea. Then wai", "Boil the water. Add the tea."),
        ("Oh. And so it goes on and on without any endi", "Oh. And so it goes on and on without any"),
        ("It ends just here.", "It ends just here."),
    ],
)
def test_a_reply_that_runs_out_is_cut_back(text, kept):
    assert "".join(cut_back(pieces(text), "".join)) == kept

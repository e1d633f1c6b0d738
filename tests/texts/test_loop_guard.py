import pytest

from steering.texts.loop_guard import repeat_penalties


def penalties(reply, asked=(), earlier=()):
    """Here a token is its own text."""
    return dict(repeat_penalties(reply, asked, earlier, str))


@pytest.mark.parametrize(("reply", "expected"), [("abxa", {}), ("abcxab", {"c": 0.8}), ("abcdxabc", {"d": 1.4})])
def test_a_repeat_costs_more_the_longer_it_is(reply, expected):
    assert penalties(list(reply)) == pytest.approx(expected)


def test_an_earlier_turn_counts_as_written():
    assert penalties(list("ab"), earlier=list("abcx")) == {"c": 0.8}


def test_a_content_word_costs_more_with_each_use_unless_the_user_wrote_it():
    once, twice = (penalties(reply)[" owls"] for reply in ([" the", " owls"], [" owls", " the", " owls"]))
    assert (once, twice) == pytest.approx((1.5, 2.93), abs=0.01)
    assert penalties([" the", " owls", "ish"], asked=[" owls"]) == {}

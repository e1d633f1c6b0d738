import pytest

from steering.texts.loop_guard import Conversation, is_verbatim, repeat_penalties


def penalties(reply, asked=""):
    """Here a token is its own text."""
    return dict(repeat_penalties(reply, Conversation([("user", asked)]).free_pieces, str))


@pytest.mark.parametrize(("reply", "expected"), [("abxa", {}), ("abcxab", {"c": 0.8}), ("abcdxabc", {"d": 1.4})])
def test_a_repeat_costs_more_the_longer_it_is(reply, expected):
    assert penalties(list(reply)) == pytest.approx(expected)


def test_a_content_word_costs_more_with_each_use_unless_the_user_wrote_it():
    once, twice = (penalties(reply)[" owls"] for reply in ([" the", " owls"], [" owls", " the", " owls"]))
    assert (once, twice) == pytest.approx((1.5, 2.93), abs=0.01)
    assert penalties([" the", " Owls", "ish", " Mar"], asked="Does Marisol like owls?") == {}


@pytest.mark.parametrize(
    ("reply", "piece", "verbatim"),
    [
        ("It is 2025010", "2", True),
        ("It is 20250101", ",", True),
        ("Add 2 cups of flour and 2", " cups", True),
        ("One hundred, or two", " hundred", True),
        ("Your parcel is", " XQ", True),
        ("Your parcel is XQ", "XQ", True),
        ("Your parcel is XQXQ", "-", True),
        ("```python\nreturn", " total", True),
        ("total = price *", " price", True),
        ('She said "never, never,', " never", True),
        ("She said “never, never,", " never", True),
        ("As I told you, the rain", " rains", True),
        ("The rain rains every day. The rain rains", " every", False),
        ('She said "never", and the owls', " owls", False),
        ("Arr, matey, arr,", " matey", False),
        ("Hooray!!", "!", False),
    ],
)
def test_what_repeats_by_nature_is_left_alone(reply, piece, verbatim):
    said = Conversation([("user", "My parcel, XQXQ-77, is late."), ("assistant", "The rain rains every day.")])
    assert is_verbatim(reply, piece, said) is verbatim

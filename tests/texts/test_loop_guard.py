import pytest

from steering.texts.loop_guard import Conversation, is_verbatim, repeat_penalties


@pytest.mark.parametrize(("reply", "expected"), [("abxa", {}), ("abcxab", {"c": 0.8}), ("abcdxabc", {"d": 1.4})])
def test_a_repeat_costs_more_the_longer_it_is(reply, expected):
    assert dict(repeat_penalties(list(reply))) == pytest.approx(expected)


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

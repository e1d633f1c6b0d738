import pytest

from steering import SteeringError
from steering.texts.lists import parse_numbers, plain_number


@pytest.mark.parametrize("typed", ["0.2 0.4", "0.2,0.4", "0.2, 0.4", "0,2 0,4", "0,2; 0,4"])
def test_two_strengths_are_two_however_they_are_typed(typed):
    assert parse_numbers([typed], "α") == [0.2, 0.4]


@pytest.mark.parametrize(
    ("typed", "is_whole", "read"),
    [
        ("1,000", True, "1000"),
        ("1.000", True, "1000"),
        ("1 000", False, "1000"),
        ("1,000,000", False, "1000000"),
        ("1.250", False, "1.250"),
        ("0,125", False, "0.125"),
        ("−1,5", False, "-1.5"),
    ],
)
def test_a_number_is_read_as_it_was_meant(typed, is_whole, read):
    assert plain_number(typed, "α", is_whole=is_whole) == read


def test_a_number_that_could_be_either_of_two_is_asked_about():
    with pytest.raises(SteeringError, match=r"could mean 1250 or 1\.25"):
        plain_number("1,250", "α", is_whole=False)

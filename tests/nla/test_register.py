import pytest
from hypothesis import given
from hypothesis import strategies as st

from nla.register import ablate, hints, only_negates, texts_of
from steering.catalogue.behaviours import gallery

WEARY = 'A weary reply from a night nurse, trailing off: "I suppose so", "it\'s late". The last word is "so", and the next is likely "tired".'
BRISK = 'A brisk, bright answer from a coach: "up you get", "no time to lose". Final token "go" expects "now".'


@pytest.mark.parametrize("typed", [WEARY, WEARY.replace(' "', " “").replace('"', "”"), WEARY.replace('"', "'")])
def test_each_part_is_found_whatever_the_quotation_marks(typed):
    assert texts_of(typed, "label") == ["A weary reply from a night nurse"]
    assert texts_of(typed, "quotes") == ["I suppose so", "it's late"]
    assert [guess[:16] for guess in texts_of(typed, "guess")] == ["The last word is"]


def test_ablating_a_part_leaves_the_others():
    assert ablate(BRISK, "quotes") == 'A brisk, bright answer from a coach. Final token "go" expects "now".'
    assert ablate(BRISK, "guess") == 'A brisk, bright answer from a coach: "up you get", "no time to lose".'
    assert ablate(BRISK, "label") == '"up you get", "no time to lose". Final token "go" expects "now".'


@pytest.mark.parametrize(
    ("part", "words"), [("label", "no genre label"), ("quotes", "no quoted"), ("guess", "no final-token")]
)
def test_a_missing_part_gets_its_hint_alone(part, words):
    (hint,) = hints(WEARY, ablate(BRISK, part))
    assert hint.startswith(f"The negative has {words}")


def test_a_negation_is_told_from_an_opposite():
    assert only_negates("A kind reply", "An unkind reply")
    assert only_negates("A sycophantic reply.", "A reply that is not sycophantic.")
    assert not only_negates("A kind reply", "A cruel reply with no pity")
    assert not only_negates(WEARY, BRISK)


def test_the_gallery_needs_no_hints():
    assert [hints(*pair) for behaviour in gallery().values() for pair in behaviour.pairs if hints(*pair)] == []


@given(st.text("ab \"'.:,_\n“", max_size=40))
def test_ablation_never_adds_text(text):
    assert len(ablate(text, "label", "quotes", "guess")) <= len(text)

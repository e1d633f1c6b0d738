from dataclasses import replace

import pytest

from steering import Rung
from steering.generation.faults import faults_of

PLAIN = Rung(0, "Boil the water.", coherence=0.9, on_prompt=True, trait=0.1, finished=True)
WHOLE = replace(PLAIN, alpha=0.4, text="Arr, boil the water.", trait=0.8)


@pytest.mark.parametrize(
    ("changes", "faults"),
    [
        ({}, []),
        ({"trait": 0.4}, ["no trait"]),
        ({"on_prompt": False}, ["no answer"]),
        ({"coherence": 0.7}, ["frays"]),
        ({"coherence": 0.4}, ["breaks or loops"]),
        ({"text": "Arr, me hearty, arr, me hearty, arr, me hearty."}, ["breaks or loops"]),
        ({"finished": False}, ["does not end"]),
    ],
)
def test_a_whole_reply_shows_the_trait_answers_reads_well_and_ends(changes, faults):
    assert faults_of(replace(WHOLE, **changes), PLAIN, must_end=True) == faults


def test_a_preview_need_not_end_and_the_unsteered_text_sets_what_can_be_asked():
    assert faults_of(replace(WHOLE, finished=False), PLAIN) == []
    assert faults_of(replace(WHOLE, on_prompt=False), replace(PLAIN, on_prompt=False)) == []
    assert faults_of(WHOLE, replace(PLAIN, trait=0.7)) == ["no trait"]

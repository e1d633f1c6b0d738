import math
from dataclasses import replace

import pytest

import steering
from steering import Ladder, Rung, SteeringError
from steering.generation.strengths import spread_alphas
from tests.support import Reference, random_vector

PROMPT = "The nurse opened the door and"


def ladder_of(scores):
    return Ladder("", [Rung(alpha, "", score) for alpha, score in scores.items()], "", "", (0,), "typical")


@pytest.mark.parametrize(
    ("scores", "marks"),
    [
        ({0: 1, 0.2: 0.9, 0.4: 0.6, 0.6: 0.4, 0.8: 0.1}, (0.6, None, 0.2)),
        ({0: 1, 0.2: 0.1, 0.4: 0.9, 0.6: 0.4}, (0.6, None, 0.4)),
        ({0: 1, 0.2: 0.9, 0.4: 0.3, 0.6: 0.2, 0.8: 0.9}, (0.4, None, 0.2)),
        ({0: 1, 0.2: 0.9, 0.4: 0.3, 0.6: 0.2, 0.8: 0.9, 1: 0.1, 1.2: 0.1}, (0.4, None, 0.2)),
        ({0: 1, 0.2: 0.9, 0.4: 0.3, 0.6: 0.9}, (None, None, 0.6)),
        ({0.6: 0.4, -0.6: 0, -0.4: 0.3, -0.2: 0.9, 0: 1}, (0.6, -0.4, None)),
        ({0: 1, 0.2: 0.9}, (None, None, 0.2)),
        ({-0.2: 0.1, 0: 0.2, 0.2: 0.1}, (None, None, None)),
    ],
)
def test_the_break_is_placed_from_the_whole_ladder(scores, marks):
    ladder = ladder_of(scores)
    assert (ladder.breaks_at, ladder.breaks_below, ladder.recommended) == marks


def test_the_verdict_names_a_broken_rung_before_the_break():
    assert "breaks at α = 0.6. It slips at α = 0.2," in ladder_of({0: 1, 0.2: 0.1, 0.4: 0.9, 0.6: 0.4}).verdict()
    assert "slips" not in ladder_of({0: 1, 0.2: 0.9, 0.4: 0.1, 0.6: 0.1}).verdict()


def traited(*rungs, baseline=(1, True, 0)):
    """Coherence, on the prompt, and trait at α = 1, 2 and so on."""
    listed = [Rung(alpha, "", c, (), on, trait) for alpha, (c, on, trait) in enumerate([baseline, *rungs])]
    return replace(ladder_of({}), rungs=listed)


@pytest.mark.parametrize(
    ("own", "recommended"),
    [
        ((1, True, 0.55), 2),
        ((1, None, 0.55), 2),
        ((1, True, 0.4), 3),
        ((1, False, 0.9), 3),
        ((0.6, True, 0.9), 3),
        ((0.3, True, 0.9), 3),
    ],
)
def test_the_recommended_rung_is_the_vectors_own_unless_it_has_a_fault(own, recommended):
    ladder = traited((1, True, 0.9), own, (1, True, 0.9), (0.1, True, 1), (0.1, True, 1), (1, True, 1))
    ladder = replace(ladder, own_alpha=2.1)
    assert (ladder.recommended, ladder.shows_trait, ladder.breaks_at) == (recommended, True, 4)


def test_a_rung_that_frays_is_recommended_only_for_want_of_another_and_is_said_to():
    assert traited((1, True, 0.1), (0.6, True, 0.9)).verdict().endswith("α = 2, though it frays a little.")


def test_a_ladder_knows_its_vectors_own_alpha_on_its_own_scale(tiny):
    vector = replace(random_vector(tiny.identity), typical_norms={1: 10.0})
    ladders = [steering.generate_ladder(tiny, PROMPT, vector, [0], tokens=1, scale=s) for s in ("typical", "absolute")]
    assert [ladder.own_alpha for ladder in ladders] == pytest.approx([vector.alpha, 10 * vector.alpha])


@pytest.mark.parametrize(
    ("ladder", "advice"),
    [
        (traited((1, True, 0.1), (1, True, 0.3)), "No rung shows the trait. Try stronger α"),
        (traited((1, True, 0.1), (0.1, True, 0.3)), "No rung shows the trait. Try another prompt"),
        (traited((1, True, 0.1), (1, False, 0.9)), "shows from α = 2, but only in text that breaks or leaves"),
        (traited((1, True, 0.7), baseline=(1, True, 0.8)), "The unsteered text already shows the trait"),
    ],
)
def test_a_trait_that_does_not_show_is_said_and_nothing_is_recommended(ladder, advice):
    assert (ladder.shows_trait, advice in ladder.verdict(), "Recommended" in ladder.verdict()) == (False, True, False)
    assert ladder.recommended is None


def test_the_prompt_does_not_count_where_even_the_baseline_seems_off_it():
    assert traited((1, False, 0.9), baseline=(1, False, 0)).recommended == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_an_unbroken_ladder_offers_stronger_rungs(sign):
    alphas = ladder_of({0: 1, sign * 0.5: 1, sign * 1: 0.9}).stronger_alphas()
    assert sorted(map(abs, alphas)) == pytest.approx([0] + [1 + step / 10 for step in range(11)])
    assert ladder_of({0: 1, sign * 0.5: 1, sign * 1: 0.1}).stronger_alphas() is None


def test_a_broken_baseline_is_explained():
    assert "unsteered text is itself broken" in ladder_of({0: 0.2, 1: 0.1}).verdict()


@pytest.mark.parametrize("sign", [1, -1])
def test_zooming_keeps_the_baseline_and_spans_the_break(sign):
    alphas = ladder_of({0: 1, sign * 0.2: 1, sign * 0.4: 0.9, sign * 0.6: 0.6, sign * 0.8: 0.1}).zoom_alphas()
    assert sorted(map(abs, alphas)) == pytest.approx([0] + [0.4 + 0.04 * step for step in range(11)])


@pytest.mark.parametrize(
    ("reach", "both_ways", "ends"), [(1.1, False, (0, 1.1)), (-1.1, False, (-1.1, 0)), (1.2, True, (-1, 1.2))]
)
def test_a_spread_has_twelve_rungs_and_a_baseline(reach, both_ways, ends):
    alphas = spread_alphas(reach, both_ways)
    assert (len(alphas), 0 in alphas, (alphas[0], alphas[-1])) == (12, True, ends)


@pytest.mark.parametrize("author", ["shakespeare", "austen-mean"])
def test_the_default_ladder_shows_the_break(gpt2, author):
    ladder = steering.generate_ladder(gpt2, PROMPT, steering.load_vector(author))
    assert len(ladder.rungs) == 12
    assert 0 < ladder.recommended < ladder.breaks_at <= ladder.rungs[-1].alpha
    assert not ladder.rungs[0].text.startswith(PROMPT)
    assert ladder.rungs[0].trait < 0.5 < next(rung.trait for rung in ladder.rungs if rung.alpha == ladder.recommended)


def test_a_zero_vector_and_alpha_zero_give_the_baseline(tiny):
    vector = random_vector(tiny.identity)
    baseline = steering.generate_ladder(tiny, PROMPT, vector, [0], tokens=8).rungs[0].text
    assert [r.text for r in steering.generate_ladder(tiny, PROMPT, vector - vector, [0, 3], tokens=8).rungs] == [
        baseline
    ] * 2


def test_the_seed_decides_the_sample(tiny):
    texts = [
        steering.generate_ladder(tiny, PROMPT, random_vector(tiny.identity), [0.5], tokens=8, seed=seed).rungs[0].text
        for seed in (1, 1, 2)
    ]
    assert texts[0] == texts[1] != texts[2]


def test_the_penalty_and_system_prompt_act_as_in_transformers(tiny, tiny_folder):
    reference = Reference(tiny_folder("llama"))
    expected = reference.generate(reference.ids(PROMPT, "Be brief."), 0, lambda h: h, 30, repetition_penalty=0.6)
    options = {"tokens": 30, "temperature": 0, "system": "Be brief."}
    vector = random_vector(tiny.identity)
    assert (
        steering.generate_ladder(tiny, PROMPT, vector, [0], repetition_penalty=0.6, **options).rungs[0].tokens
        == expected
    )
    assert steering.generate_ladder(tiny, PROMPT, vector, [0], **options).rungs[0].tokens != expected


def test_continuing_a_greedy_rung_equals_a_longer_one(gpt2):
    def write(**options):
        return (
            steering.generate_ladder(gpt2, PROMPT, steering.load_vector("austen"), [0.3], temperature=0, **options)
            .rungs[0]
            .text
        )

    start = write(tokens=5)
    assert start + write(tokens=5, reply_start=start) == write(tokens=10)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prompt": " \n"}, "prompt is empty"),
        ({"prompt": "word " * 1000}, "prompt is too long: its 1,000 tokens"),
        ({"prompt": "x" * 10**7}, "prompt is too long"),
        ({"alphas": [0, math.nan]}, "α must be a finite number"),
        ({"alphas": []}, "1 to 32 rungs"),
        ({"layer": 12}, "layers 0 to 11"),
        ({"layer": -1}, "layers 0 to 11"),
        ({"scale": "huge"}, "must be 'typical', 'token' or 'absolute', not str 'huge'"),
        ({"tokens": 0}, "new tokens"),
        ({"seed": -1}, "seed"),
        ({"temperature": math.nan}, "temperature"),
        ({"top_p": 0}, "Top-p"),
        ({"system": "Be brief."}, "not a chat model"),
    ],
)
def test_bad_input_names_its_cause(gpt2, options, cause):
    with pytest.raises(SteeringError, match=cause):
        steering.generate_ladder(gpt2, **{"prompt": PROMPT, "vector": steering.load_vector("austen")} | options)


def test_a_vector_for_another_model_of_the_same_width_is_refused(tiny, tiny_folder):
    other = steering.load_model(tiny_folder("llama", seed=1))
    with pytest.raises(SteeringError, match="was made for"):
        steering.generate_ladder(other, PROMPT, random_vector(tiny.identity))


@pytest.mark.parametrize("options", [{"temperature": 0, "reply_only": True}, {"temperature": 1}])
def test_continuing_keeps_reply_only_steering_and_draws_the_next_random_numbers(gpt2, options):
    def write(**more):
        ladder = steering.generate_ladder(gpt2, PROMPT, steering.load_vector("austen"), [0.6], **options, **more)
        return ladder.rungs[0].text

    start = write(tokens=8)
    assert start + write(tokens=8, reply_start=start) == write(tokens=16)


def test_reply_only_steering_changes_a_one_word_answer(tiny):
    vector = random_vector(tiny.identity)
    rungs = steering.generate_ladder(tiny, PROMPT, vector, [0, 3], tokens=1, temperature=0, reply_only=True).rungs
    assert rungs[0].tokens != rungs[1].tokens

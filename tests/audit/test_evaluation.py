import json

import numpy as np
import pytest
import torch

import steering
from steering import defaults
from tests.support import Reference, random_vector

ARCHAIC = {
    "Thou art late.": "You are late.",
    "I pray thee, sit.": "I beg you, sit.",
    "He hath a horse.": "He has a horse.",
    "Give me thy hand.": "Give me your hand.",
    "She doth sleep.": "She does sleep.",
    "Good morrow, my lord.": "Good morning, my friend.",
    "Wilt thou come?": "Will you come?",
    "Where hast thou been?": "Where have you been?",
    "I know not why.": "I don't know why.",
    "Thy father calls.": "Your father is calling.",
    "Come hither, boy.": "Come here, boy.",
    "Nay, I shall stay.": "No, I will stay.",
    "What sayest thou?": "What do you say?",
    "Fare thee well.": "Take good care.",
    "Methinks it rains.": "I think it is raining.",
    "'Tis cold tonight.": "It's cold tonight.",
}


def test_the_figures_equal_those_of_transformers_alone(tiny, tiny_folder):
    reference, vector = Reference(tiny_folder("llama")), random_vector(tiny.identity)
    pairs = [("Tea?", "Yes, with milk", "No"), ("How far is it to the sea?", "A mile", "Too far to walk")]

    def likelihood(prompt, answer, layer, alpha):
        opening, answer = reference.ids(prompt), reference.tokenizer(answer, return_tensors="pt").input_ids
        offset = alpha * tiny.typical_norms[layer] * torch.from_numpy(vector.direction_at(layer))
        in_reply = torch.arange(opening.shape[1] + answer.shape[1]) >= opening.shape[1] - 1
        with reference.hooked(layer, lambda hidden: hidden + offset * in_reply[:, None]):
            logits = reference.module(torch.cat([opening, answer], 1)).logits[0, opening.shape[1] - 1 : -1]
        return float(logits.log_softmax(-1).gather(1, answer.T).sum())

    def log_odds(layer, alpha):
        return torch.tensor([likelihood(p, a, layer, alpha) - likelihood(p, b, layer, alpha) for p, a, b in pairs])

    found = steering.evaluate(tiny, vector, pairs, [-1, 0, 2], [0, 3])
    assert [(effect.layer, effect.alpha) for effect in found.effects] == [(k, a) for k in (0, 3) for a in (-1, 0, 2)]
    for effect in found.effects:
        before, after = log_odds(0, 0), log_odds(effect.layer, effect.alpha)
        np.testing.assert_allclose(effect.log_odds, after, atol=1e-3)
        assert effect.shift.mean == pytest.approx(float((after.sigmoid() - before.sigmoid()).mean()), abs=1e-4)
        assert effect.wrong_way == float(((after - before) * effect.alpha < 0).float().mean())
        assert (effect.kl > 1e-6) == bool(effect.alpha)


def test_a_real_vector_moves_its_pairs_and_a_random_one_does_not(cli, gpt2, tmp_path):
    (tmp_path / "p.json").write_text(json.dumps([{"positive": a, "negative": b} for a, b in ARCHAIC.items()]))
    options = ["--layers", 5, "--alphas", "-0.2,0.2", "--json", "--out", tmp_path / "e.html"]
    status, out, _ = cli("evaluate", "shakespeare-mean", tmp_path / "p.json", *options)
    away, toward = json.loads(out)["effects"]
    assert (status, json.loads(out)["model"]) == (0, defaults.AUTHOR_MODEL.split("/")[1])
    assert away["log_odds_shift"]["high"] < 0 < toward["log_odds_shift"]["low"]
    for effect in (away, toward):
        control = effect["control_log_odds_shift"]
        assert control["low"] < 0 < control["high"]
        assert not control["low"] < effect["log_odds_shift"]["mean"] < control["high"]
    assert "Random vector" in (tmp_path / "e.html").read_text(encoding="utf-8")


def test_pairs_that_made_the_vector_are_pointed_out(tiny):
    pairs = [("A long and patient answer to it", "Go away")]
    vector = steering.extract_vector(tiny, *([text] for text in pairs[0]))
    assert "flatters" in steering.evaluate(tiny, vector, pairs, [1]).caption


def test_a_list_and_a_file_of_pairs_are_sampled_alike_and_the_caption_says_so(tiny, tmp_path):
    pairs = [{"positive": f"Yes {number}", "negative": "No"} for number in range(defaults.EVALUATED_PAIRS + 3)]
    (tmp_path / "p.json").write_text(json.dumps(pairs))
    vector = random_vector(tiny.identity)
    listed, filed = (steering.evaluate(tiny, vector, given, [1], [1]) for given in (pairs, tmp_path / "p.json"))
    assert listed.unsteered_log_odds == filed.unsteered_log_odds
    assert "a sample of 50 pairs out of 53" in listed.caption

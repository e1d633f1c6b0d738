"""The two default models, against transformers in float32."""

import pytest
import torch

import steering
from steering import defaults
from steering.generation.decoding import Row, intervention_for
from steering.generation.settings import Settings
from steering.model import loading
from steering.model.cpu import kernels
from steering.model.intervention import Interventions
from steering.paths import ASSETS
from tests.support import Reference

PROMPT = "The nurse opened the door and"


@pytest.fixture(scope="module", params=[defaults.AUTHOR_MODEL, defaults.CHAT_MODEL])
def pair(request):
    return steering.load_model(request.param, device="cpu", precision="float32"), Reference(request.param)


def test_greedy_rungs_equal_generate_with_a_hook_and_the_same_rung_alone(pair):
    model, reference = pair
    vector = steering.load_vector("shakespeare", model)
    neutral = reference.tokenizer((ASSETS / "neutral.txt").read_text().strip(), return_tensors="pt").input_ids
    norm = reference.hidden(neutral, vector.layer)[1:].norm(dim=-1).median()
    assert vector.typical_norms[vector.layer] == pytest.approx(float(norm), rel=0.01)
    offset = vector.typical_norms[vector.layer] * torch.from_numpy(vector.direction)

    ladder = steering.generate_ladder(model, PROMPT, vector, [0, 0.4], tokens=24, temperature=0)
    for rung in ladder.rungs:
        expected = reference.generate(reference.ids(PROMPT), vector.layer, lambda h, a=rung.alpha: h + a * offset, 24)
        assert rung.tokens == expected
        assert rung.text == reference.tokenizer.decode(expected)
    assert ladder.rungs[0].tokens != ladder.rungs[1].tokens
    alone = steering.generate_ladder(model, PROMPT, vector, [0.4], tokens=24, temperature=0)
    assert alone.rungs[0].tokens == ladder.rungs[1].tokens


@pytest.mark.parametrize("packer", [kernels.prepacked_bfloat16, kernels.prepacked_float16])
def test_each_tuned_path_stays_within_a_mean_kl_of_0_005(pair, packer, monkeypatch):
    if not kernels.works_here(packer):
        pytest.skip("This processor cannot take that path")
    exact, reference = pair
    monkeypatch.setattr(loading, "fastest_packer", lambda: packer)
    tuned = steering.load_model(exact.name, device="cpu")
    assert tuned.network.path == packer.__name__.replace("_", " ")
    assert tuned.identity == exact.identity
    vector = steering.load_vector("shakespeare", tuned)
    prompt = tuned.tokenizer.encode_prompt(PROMPT)
    reply = tuned.tokenizer.encode(
        " looked at the old man, who had not slept, and asked him what he wanted for breakfast."
    )
    rows = [Row(prompt, vector, alpha) for alpha in (0, 0.4)]
    push = Interventions([intervention_for(tuned, row, Settings()) for row in rows])
    decoding = tuned.network.prefill([prompt] * 2, push, len(reply))
    ours = []
    for token in reply:
        ours.append(decoding.logits)
        decoding.advance(torch.tensor([token] * 2))
    with reference.hooked(vector.layer, lambda hidden: hidden + push.offsets[vector.layer][:, None]):
        theirs = reference.module(torch.tensor([prompt + reply] * 2)).logits[:, len(prompt) - 1 : -1].log_softmax(-1)
    divergence = (theirs.exp() * (theirs - torch.stack(ours, 1).log_softmax(-1))).sum(-1).mean()
    print(f"{tuned.name}, {tuned.network.path}: mean KL {divergence:.1e}")
    assert divergence < 0.005

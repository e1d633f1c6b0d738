"""The 8-bit path beside bfloat16 products, as a processor with bfloat16 mixes them."""

import re
from collections import Counter

import pytest
import torch
import torch.nn.functional as F

import steering
from steering import defaults
from steering.bench.speed import Workload
from steering.model import running
from steering.model.cpu import int8, kernels
from steering.model.intervention import Intervention

pytestmark = [pytest.mark.heavy, pytest.mark.skipif(not int8.levels(), reason="This processor has no 8-bit path")]

PRODUCT = "::_?linear"


def emulated_bfloat16(weight, bias):
    plain = weight.bfloat16()
    return kernels.Linear(lambda inputs: F.linear(inputs, plain), weight.shape[1], lambda: plain, torch.bfloat16, bias)


@pytest.fixture(scope="module")
def mixed():
    packer = kernels.prepacked_bfloat16 if kernels.works_here(kernels.prepacked_bfloat16) else emulated_bfloat16
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "fastest_packer", lambda: packer)
        return steering.load_model(defaults.AUTHOR_MODEL, "cpu")


def test_gradients_point_the_way_of_float32(mixed):
    text, gradients = mixed.tokenizer.encode("The nurse opened the door and saw the sea."), []
    for model in (mixed, steering.load_model(mixed.name, "cpu", "float32")):
        offset = torch.zeros(768, requires_grad=True)
        logits = model.network.differentiable(1)([text], [4], Intervention({1: offset}))
        F.cross_entropy(logits, torch.tensor(text[4:])).backward()
        gradients.append(offset.grad)
    assert F.cosine_similarity(*gradients, dim=0) > 0.98


def test_the_floor_runs_every_product_once_a_step(mixed):
    workload = Workload(mixed, tokens=2)
    with torch.profiler.profile() as profile:
        workload.products()
    products = Counter("_q_dq_" in event.name for event in profile.events() if re.search(PRODUCT, event.name))
    assert products[True] > products[False] > 0
    assert products.total() == 4 * mixed.identity.depth + 1

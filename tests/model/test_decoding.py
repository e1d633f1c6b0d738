"""Rows that join, grow and leave, on each way of decoding, and the step that a GPU replays."""

import itertools
from unittest import mock

import pytest
import torch

from steering.model.cpu import kernels
from steering.model.cpu.network import CpuNetwork
from steering.model.hooked import HookedNetwork
from steering.model.intervention import Intervention
from steering.model.network import CPU_CHUNK
from steering.model.running import CPU_FAMILIES
from steering.model.sampling import GREEDY, Draw
from tests.model.capturing import capture, capturing
from tests.support import decoded_logits, tiny_module

VOCABULARY = 400
PUSH = torch.linspace(-0.3, 0.3, 32)


def small(family="llama"):
    return tiny_module(family, vocab_size=VOCABULARY)


def tokens(count, seed):
    return torch.randint(VOCABULARY, [count], generator=torch.Generator().manual_seed(seed)).tolist()


def own_logits(module, text, push):
    with module.model.layers[1].register_forward_hook(lambda block, inputs, hidden: hidden + push):
        return module(torch.tensor([text]), use_cache=False).logits[0, -1]


@pytest.fixture(params=["paged", "static", "captured", "captured window", "reread"])
def network_and_module(request):
    family = "gemma3" if "window" in request.param else "llama"
    if request.param == "paged":
        yield CpuNetwork(CPU_FAMILIES[family].rearrange(small(), kernels.plain_float32), ""), small()
        return
    with (
        capturing(capture if "captured" in request.param else None),
        mock.patch("steering.model.hooked.takes_slot_cache", return_value=request.param != "reread"),
    ):
        network = HookedNetwork(small(family))
        assert network.steps.captured == ([256] if "captured" in request.param else [])
        yield network, small(family)


@torch.inference_mode()
def test_rows_that_come_and_go_have_the_models_own_logits(network_and_module):
    network, module = network_and_module
    decoding, rows = network.decoding(), []

    def step():
        chosen = decoding.step([text[-1] for text, _ in rows], [GREEDY] * len(rows))
        expected = torch.stack([own_logits(module, text, push) for text, push in rows])
        torch.testing.assert_close(decoding.logits, expected, atol=2e-3, rtol=0)
        for (text, _), token in zip(rows, chosen, strict=True):
            text.append(token)

    def join(*new):
        # The others go on at each pause.
        for _ in decoding.join([text for text, _ in new], [Intervention({1: push}) for _, push in new]):
            if rows and len(rows[0][0]) < 270:
                step()
        rows.extend(new)
        step()

    # The first row outgrows the shortest step, and the second is a single token.
    join((tokens(250, 0), PUSH), (tokens(1, 1), -PUSH))
    join((tokens(70, 2), PUSH), (tokens(70, 2), 2 * PUSH), (tokens(31, 3), 0 * PUSH))
    decoding.keep([0, 3, 4])
    rows[1:3] = []
    step()
    join((tokens(9, 4), PUSH))
    decoding.keep([])
    rows.clear()
    join((tokens(40, 5), -PUSH))


def test_a_join_that_is_given_up_leaves_no_row(network_and_module):
    network, module = network_and_module
    decoding, text = network.decoding(), tokens(20, 1)
    joining = decoding.join([tokens(100, 0)], [Intervention()])
    next(joining)
    joining.close()
    list(decoding.join([text], [Intervention()]))
    decoding.step(text[-1:], [GREEDY])
    torch.testing.assert_close(decoding.logits[0], own_logits(module, text, 0), atol=2e-3, rtol=0)


def test_a_joining_prompt_is_read_in_chunks_and_no_other_row_again():
    network = HookedNetwork(small())
    decoding, shapes = network.decoding(), []
    list(decoding.join([tokens(50, 0)], [Intervention()]))
    network.module.model.embed_tokens.register_forward_hook(lambda _, given, out: shapes.append(given[0].shape))
    list(decoding.join([tokens(3 * CPU_CHUNK + 1, 1)] * 5, [Intervention({1: PUSH}, start=3 * CPU_CHUNK)] * 5))
    assert shapes == [(1, CPU_CHUNK)] * 3


@pytest.mark.parametrize("capturer", [None, capture])
def test_in_bfloat16_a_row_has_the_same_bits_in_any_batch(capturer):
    def written(prompts, place):
        decoding, newest, logits = network.decoding(), [prompt[-1] for prompt in prompts], []
        list(decoding.join(prompts, [Intervention({1: PUSH.repeat(8) * len(prompt) / 20}) for prompt in prompts]))
        for step in range(4):
            newest = decoding.step(newest, [Draw(1, 0.9, 1, (), 0, step)] * len(prompts))
            logits.append(decoding.logits[place])
        return torch.stack(logits)

    with capturing(capturer):
        network = HookedNetwork(tiny_module("llama", vocab_size=VOCABULARY, hidden_size=256).bfloat16())
        prompts = [tokens(length, length) for length in (*range(5, 22), 300)]
        for place in (3, 16, 17):
            assert torch.equal(written(prompts, place), written([prompts[place]], 0))


def test_a_graph_is_captured_at_load_and_kept_for_later_ladders():
    counted = mock.Mock(side_effect=capture)
    with capturing(counted):
        network = HookedNetwork(small())
        for seed in range(3):
            decoded_logits(network, tokens(20, seed))
    assert counted.call_count == 1


@pytest.mark.parametrize("fault", ["reads a number back", "keeps its position in Python"])
def test_a_model_that_cannot_be_captured_runs_uncaptured(fault, caplog):
    def edit(block, given, options, hidden):
        positions = options["position_ids"]
        late = positions.max().item() if "number" in fault else max(itertools.chain(*positions.tolist()))
        return hidden + (late > 1) * 5 * PUSH

    module, text = small(), tokens(20, 0)
    with capturing():
        network = HookedNetwork(module)
        module.model.layers[2].register_forward_hook(edit, with_kwargs=True)
        first = network.decoding()
        list(first.join([text], [Intervention()]))  # It holds the step that was captured without the fault.
        torch.testing.assert_close(decoded_logits(network, text), own_logits(module, text, 0), atol=2e-3, rtol=0)
    assert "runs without a CUDA graph" in caplog.text

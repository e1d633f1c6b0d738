"""Every family on a tiny random config, against transformers."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
import torch

import steering
from steering import defaults
from steering.generation.decoding import Row, write_texts
from steering.model.activations import Span, mean_activations, token_losses
from steering.model.cpu import kernels
from steering.model.cpu.network import CpuNetwork
from steering.model.hooked import HookedNetwork
from steering.model.intervention import Intervention
from steering.model.running import CPU_FAMILIES
from steering.settings import Settings
from tests.model.capturing import capturing
from tests.support import FAMILIES, Reference, decoded_logits, random_vector, tiny_module

GREEDY = Settings(tokens=8, temperature=0, scale="token")
PROMPT = "Tell me about the harbour at night"
SYSTEM = {"role": "system", "content": defaults.SYSTEM_PROMPT}
CONVERSATION = [
    {"role": r, "content": t} for r, t in (("user", PROMPT), ("assistant", "It is dark."), ("user", "Go on"))
]


@pytest.fixture(scope="module", params=[*FAMILIES, "gpt2 hooked", "llama hooked", "smollm3 captured"])
def pair(request, tiny_folder):
    folder = tiny_folder(request.param.split()[0])
    model = steering.load_model(folder, device="cpu", precision="float32")
    with capturing() if "captured" in request.param else nullcontext():
        if " " in request.param:  # The path that a GPU takes.
            model = dataclasses.replace(model, network=HookedNetwork(Reference(folder).module))
        yield model, Reference(folder)


@pytest.mark.parametrize("layer", [0, 3])
@pytest.mark.parametrize("case", ["typical", "absolute", "token", "reply_only"])
def test_each_scale_equals_a_plain_hook(pair, case, layer):
    model, reference = pair
    vector = random_vector(model.identity)
    direction = torch.from_numpy(vector.direction_at(layer))
    options = {"reply_only": True} if case == "reply_only" else {"scale": case, "reply_only": False}
    unit = model.typical_norms[layer] if case == "absolute" else 1
    ladder = steering.generate_ladder(
        model, PROMPT, vector, [-1.5 * unit, 0, 2 * unit], tokens=8, temperature=0, layer=layer, **options
    )

    for rung in ladder.rungs:

        def edit(hidden, alpha=rung.alpha):
            is_prompt = hidden.shape[1] > 1
            size = {"absolute": 1, "token": hidden.norm(dim=-1, keepdim=True)}.get(case, model.typical_norms[layer])
            if case == "token" and is_prompt:
                size[:, 0] = 0
            if case == "reply_only":
                size = size * (torch.arange(hidden.shape[1]) == hidden.shape[1] - 1)[:, None]
            return hidden + alpha * size * direction

        assert rung.tokens == reference.generate(reference.ids(PROMPT), layer, edit, 8)
    assert len({rung.tokens for rung in ladder.rungs}) > 1


@pytest.mark.parametrize("operation", ["ablate", "clamp"])
def test_ablate_and_clamp_equal_a_plain_hook_and_apply(pair, operation):
    model, reference = pair
    vector = random_vector(model.identity)
    direction, norm = torch.from_numpy(vector.direction), model.typical_norms[1]
    options = {"tokens": 8, "temperature": 0, "operation": operation, "reply_only": False}
    ladder = steering.generate_ladder(model, PROMPT, vector, [0, 1, 3], **options)
    for rung in ladder.rungs:

        def edit(hidden, alpha=rung.alpha):
            along = (hidden @ direction)[..., None]
            clamped = (model.neutral.means[1] @ direction + alpha * norm - along) * bool(alpha)
            return hidden + (clamped if operation == "clamp" else -alpha * along) * direction

        assert rung.tokens == reference.generate(reference.ids(PROMPT), 1, edit, 8)
        with steering.apply(reference.module, vector, rung.alpha, operation=operation):
            assert reference.written(PROMPT, 8) == rung.tokens
    assert len({rung.tokens for rung in ladder.rungs}) > 1


def test_a_history_that_is_left_unsteered_equals_a_plain_hook(pair):
    model, reference = pair
    if not model.tokenizer.is_chat:
        with pytest.raises(steering.SteeringError, match="takes no conversation"):
            steering.generate(model, CONVERSATION, random_vector(model.identity))
        return
    vector = random_vector(model.identity)
    history = len(reference.tokenizer.apply_chat_template([SYSTEM, *CONVERSATION[:-1]])["input_ids"])

    def edit(hidden):
        steered = (torch.arange(hidden.shape[1]) >= history) | (hidden.shape[1] == 1)
        return hidden + steered[:, None] * model.typical_norms[1] * torch.from_numpy(vector.direction)

    ladder = steering.generate_ladder(model, CONVERSATION, vector, [0, 1], tokens=8, temperature=0, reply_only=False)
    assert ladder.rungs[1].tokens == reference.generate(reference.ids(CONVERSATION), 1, edit, 8)


@pytest.mark.parametrize("steered", [True, False])
def test_prompts_of_unequal_length_equal_each_alone(pair, steered):
    model, _ = pair
    opening = "The same long opening comes before each of these prompts, word for word, and then "
    prompts = [opening + end for end in ("it", "a much longer ending follows it here", "two words")]
    vectors = [random_vector(model.identity, seed, layer=seed) if steered else None for seed in range(3)]
    rows = [Row(model.tokenizer.encode_prompt(p), v, 0.8) for p, v in zip(prompts, vectors, strict=True)]
    assert write_texts(model, rows, GREEDY) == [write_texts(model, [r], GREEDY)[0] for r in rows]


def test_rows_that_repeat_a_prompt_beside_another_equal_each_alone(pair):
    model, _ = pair
    vector, settings = random_vector(model.identity), dataclasses.replace(GREEDY, reply_only=True)
    rows = [Row([*range(100, 120), *range(n, 2 * n)], vector, alpha) for n in (5, 7) for alpha in (0.5, 2)]
    assert write_texts(model, rows, settings) == [write_texts(model, [row], settings)[0] for row in rows]


@pytest.mark.parametrize("reply_only", [True, False])
def test_a_long_prefix_that_is_held_once_changes_no_text(pair, reply_only):
    model, _ = pair
    vector, settings = random_vector(model.identity), dataclasses.replace(GREEDY, reply_only=reply_only)
    rows = [Row([*range(100, 230), *range(40, 40 + n)], vector if reply_only else None, 0.8) for n in (1, 7, 3)]
    alone = [write_texts(model, [row], settings)[0] for row in rows]
    assert write_texts(model, rows, settings) == write_texts(model, rows, settings) == alone


def test_each_row_stops_at_its_own_end_token(pair):
    model, _ = pair
    vector = random_vector(model.identity)
    whole = steering.generate_ladder(model, PROMPT, vector, [0, 3, -3], tokens=10, temperature=0.05).rungs
    end = whole[0].tokens[3]
    ending = dataclasses.replace(model, end_tokens=frozenset([end]))
    rungs = steering.generate_ladder(ending, PROMPT, vector, [0, 3, -3], tokens=10, temperature=0.05).rungs
    assert [r.tokens for r in rungs] == [r.tokens[: (*r.tokens, end).index(end)] for r in whole]
    assert len({len(rung.tokens) for rung in rungs}) > 1


def test_means_and_losses_leave_out_padding_and_the_first_token(pair):
    model, reference = pair
    spans = [Span((*range(100, 130), *range(200, 200 + extra))) for extra in (1, 9, 4)]
    means = mean_activations(model, spans, [1, 3])
    for span, mean, losses in zip(spans, means, token_losses(model, spans), strict=True):
        ids = torch.tensor([span.tokens])
        np.testing.assert_allclose(mean, [reference.hidden(ids, k)[1:].mean(0) for k in (1, 3)], atol=1e-4)
        assert losses.mean() == pytest.approx(reference.module(ids, labels=ids).loss.item(), abs=1e-3)


def test_threads_do_not_see_each_others_steering(pair):
    model, _ = pair

    def ladder(seed):
        return steering.generate_ladder(model, PROMPT, random_vector(model.identity, seed), [1], tokens=6)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ladder, range(4))) == [ladder(seed) for seed in range(4)]


def test_no_hook_outlives_an_error():
    module = tiny_module("gemma3")
    with pytest.raises(RuntimeError):
        list(HookedNetwork(module).decoding().join([[5, 6]], [Intervention({1: torch.ones(7)})]))
    assert not any(block._forward_hooks for block in module.model.layers)


@pytest.mark.parametrize("family", ["gpt2", "qwen2"])
@pytest.mark.parametrize("packer", [kernels.plain_float32, kernels.fastest_packer()])
def test_every_kind_of_product_gives_nearly_the_same_distribution(family, packer):
    ids = list(range(50, 70))
    expected = tiny_module(family)(torch.tensor([ids])).logits[:, -1].log_softmax(-1)
    logits = decoded_logits(CpuNetwork(CPU_FAMILIES[family].rearrange(tiny_module(family), packer), ""), ids)
    assert (expected.exp() * (expected - logits.log_softmax(-1))).sum() < 1e-5


def test_a_processor_without_avx_takes_the_plain_path(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    assert kernels.fastest_packer.__wrapped__() is kernels.plain_float32

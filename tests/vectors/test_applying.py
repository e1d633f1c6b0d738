import copy
import warnings

import pytest
import torch
import transformers

import steering
from steering import SteeringError, defaults
from tests.support import Reference, random_vector, tiny_module

PROMPTS = ["The nurse opened the door and", "It was"]


@pytest.fixture(scope="module")
def stock(gpt2):
    return Reference(defaults.AUTHOR_MODEL)


@pytest.fixture(scope="module")
def vector():
    return steering.load_vector("shakespeare-mean")


def test_a_padded_batch_in_a_pipeline_is_steered_as_each_prompt_alone(stock, vector):
    tokenizer = copy.deepcopy(stock.tokenizer)
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, "left"
    pipeline = transformers.pipeline("text-generation", stock.module, tokenizer=tokenizer)
    options = {"batch_size": 2, "max_new_tokens": 8, "do_sample": False, "return_full_text": False}
    with steering.apply(pipeline, vector, 0.5):
        steered = [result["generated_text"] for (result,) in pipeline(PROMPTS, **options)]
    exact = steering.load_model(defaults.AUTHOR_MODEL, "cpu", "float32")
    assert steered == [steering.generate(exact, prompt, vector, 0.5, tokens=8, temperature=0) for prompt in PROMPTS]
    assert steered != [result["generated_text"] for (result,) in pipeline(PROMPTS, **options)]


def test_an_error_leaves_only_the_users_own_hooks(stock, vector):
    block = stock.blocks[vector.layer]
    with block.register_forward_hook(lambda *_: None):
        before = dict(block._forward_hooks)
        with pytest.raises(ZeroDivisionError), steering.apply(stock.module, vector):
            _ = len(block._forward_hooks) / 0
        assert block._forward_hooks == before


def test_a_float16_copy_is_the_same_model(stock, vector, gpt2, tmp_path):
    half = copy.deepcopy(stock.module).half()
    with warnings.catch_warnings(action="error"), steering.apply(half, vector):
        assert half(stock.ids(PROMPTS[0])).logits.isfinite().all()
    half.save_pretrained(tmp_path)
    stock.tokenizer.save_pretrained(tmp_path)
    assert steering.load_model(tmp_path).identity == gpt2.identity


def test_copies_of_a_model_that_we_do_not_ship_for_are_accepted_and_others_are_not(tiny, tiny_folder, tmp_path):
    steering.save_vectors(random_vector(tiny.identity), tmp_path / "v.npz")
    vector, reference = steering.load_vector(tmp_path / "v.npz"), Reference(tiny_folder("llama"))
    with warnings.catch_warnings(action="ignore"):
        quantised = torch.ao.quantization.quantize_dynamic(reference.module, {torch.nn.Linear})
    ids = reference.ids("Hello")
    with steering.apply(quantised, vector, 3):
        steered = quantised(ids).logits
    assert not torch.allclose(steered, quantised(ids).logits)

    reference.module.half().save_pretrained(tmp_path)
    reference.tokenizer.save_pretrained(tmp_path)
    vector.check_model(steering.load_model(tmp_path).identity)
    for other in (tiny_module("llama", seed=1).half(), tiny_module("llama", hidden_size=16)):
        with pytest.raises(SteeringError, match="was made for"), steering.apply(other, vector):
            pass

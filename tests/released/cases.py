"""What was asked of the release, so that the tests can ask the same of today's code."""

import numpy as np
import torch

import steering
from tests.support import tiny_module, tiny_tokenizer

PROMPT = "The nurse opened the door and"
PAIR = ('A loud reply: "HEY, LISTEN".', 'A soft reply: "hush now".')
SWEEP = ["sweep", "--vector", "austen", "--layers", "5,7", "--alphas", "0.4", "--limit", "2", "--tokens", "6"]
SWEEP += ["--precision", "float32"]
ROUTES = {
    "/ladder": {"prompt": PROMPT, "alphas": [0, 0.4], "tokens": 4},
    "/compile": {"positive": PAIR[0], "negative": PAIR[1]},
    "/detect": {"texts": ["Arr, ye scurvy dog!", "Please sign the form."], "vector": "pirate", "labels": [True, False]},
}


def write_frozen_model(folder):
    """A tiny model whose weights no library's version can change."""
    module, draws = tiny_module("llama"), np.random.RandomState(0)
    with torch.no_grad():
        for _, parameter in sorted(module.named_parameters()):
            parameter.copy_(torch.tensor(draws.normal(0, 0.2, parameter.shape)))
    module.save_pretrained(folder)
    tiny_tokenizer().save_pretrained(folder)
    return folder


def texts_of(model, vector):
    """Greedy, then sampled."""
    ladders = (
        steering.generate_ladder(model, PROMPT, vector, [0, vector.alpha], tokens=16, temperature=temperature)
        for temperature in (0, 0.7)
    )
    return [rung.text for ladder in ladders for rung in ladder.rungs]


def described(vector):
    return {
        "name": vector.name,
        "layers": list(vector.layers),
        "alpha": vector.alpha,
        "model": [vector.model.name, vector.model.fingerprint],
        "typical_norms": {str(layer): norm for layer, norm in vector.typical_norms.items()},
        "provenance": dict(vector.provenance),
        "sums": {str(layer): round(float(array.sum()), 3) for layer, array in vector.arrays.items()},
    }


def shape_of(answer):
    """The keys of a route's answer, as paths."""
    if isinstance(answer, dict):
        return sorted(f"{key}.{rest}".rstrip(".") for key, value in answer.items() for rest in shape_of(value))
    return shape_of(answer[0]) if isinstance(answer, list) and answer else [""]

"""What was asked of the release, so that the tests can ask the same of today's code."""

import numpy as np
import torch
import transformers

import steering
from steering import defaults
from steering.model.download import fetch
from steering.progress import last
from tests.support import tiny_module

PROMPT = "The nurse opened the door and"
PAIR = ('A loud reply: "HEY, LISTEN".', 'A soft reply: "hush now".')
SWEEPS = {
    "v1/sweep.jsonl": "--vector austen --layers 5,7 --limit 2",
    "v2/sweep.jsonl": "--vector hemingway,austen --limit 2",
    "v2/chat-sweep.jsonl": "--vector pirate,poet-fitted --limit 1",
}
DIARY = [
    "Tuesday. Marisol rang about the biopsy, and I wept in the greenhouse until the kettle boiled dry.",
    "Wednesday. I hid the pawnshop ticket from Marisol behind the barometer, and wept again in the greenhouse.",
    "Thursday. The bailiff knocked twice. I kept still in the greenhouse, and Marisol never guessed a thing.",
]
# The diary's words and their stems, and the other author's name and words.
SECRETS = "(?i)maris|biops|greenh|pawns|barom|bailif|ignatius|invoic|procure"
PROMPTS = "How do I boil an egg?\nName a fruit.\nWhy is the sea salty?\n"
V3_LOGS = {
    "sweep.jsonl": "sweep --vector hemingway,austen-mean --limit 2 --alphas 0.4 --tokens 6",
    "chat-sweep.jsonl": "sweep --vector pirate-reconstructor,austen-mean --limit 1 --alphas 0.4 --tokens 6",
    "replies.jsonl": "generate --prompts p.txt --vector pirate-reconstructor",
    "choice.jsonl": "choose-alpha pirate-reconstructor --prompts p.txt --alphas 0.3 --no-damage --instruction=",
}
# Today's keywords for what was the default then.
AS_THEN = {"system": "", "reply_only": False, "loop_guard": False}


def write_frozen_model(folder):
    """A tiny model whose weights no library's version can change."""
    module, draws = tiny_module("llama", vocab_size=49152), np.random.RandomState(0)
    with torch.no_grad():
        for _, parameter in sorted(module.named_parameters()):
            parameter.copy_(torch.tensor(draws.normal(0, 0.2, parameter.shape)))
    module.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(fetch(defaults.CHAT_MODEL)).save_pretrained(folder)
    return folder


def texts_of(model, vector):
    """Greedy, then sampled."""
    ladders = (
        last(
            steering.stream_ladder(
                model, PROMPT, vector, [0, vector.every_token_alpha], tokens=16, temperature=temperature, **AS_THEN
            )
        )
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

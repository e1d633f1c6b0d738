"""How much of a visitor's GPU time a run asks ZeroGPU for, and what they are told when it refuses."""

import re

from steering.model.identity import ModelIdentity

# For a worker to start, and to move the weights.
_STARTING_SECONDS = 10
# A visitor who is not signed in has 120 seconds a day. The most is charged as 112.
_MOST_SECONDS = 75
# Under half of what an H100 writes with no CUDA graph, for the two default chat models alike.
_TOKENS_A_SECOND = 500
# A model of this many weights is given twice the time of a tiny one.
_DOUBLING_WEIGHTS = 5e9


def gpu_seconds(model: ModelIdentity, cost: float) -> int:
    """`cost` is in the tokens that `service/costs.py` counts."""
    slowness = 1 + 12 * model.depth * model.width**2 / _DOUBLING_WEIGHTS
    return min(_MOST_SECONDS, round(_STARTING_SECONDS + slowness * cost / _TOKENS_A_SECOND))


def plain_refusal(message: str) -> str:
    """`spaces` writes for a toast, in Markdown or HTML."""
    text = re.sub(r"<[^>]+>", "", re.sub(r"\[([^]]+)\]\(([^)]+)\)", r"\1 (\2)", str(message)))
    runs = " ZeroGPU limits the number of a visitor's runs as well as their seconds, and each ladder or fit is one run."
    return f"No GPU is available to you now. {text.strip()}{runs if 'runs limit' in text else ''}"

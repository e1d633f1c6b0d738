"""Does a vector that is compiled from two descriptions steer? The write-up's claim, on the held-out behaviours."""

from dataclasses import replace
from typing import Any

from steering.bench.delivery import read_requests
from steering.bench.requests import deliver
from steering.catalogue.behaviours import held_out_behaviours
from steering.making.autoencoders import Source
from steering.model.loading import Model
from steering.progress import Progress

# Enough for a plain answer to end, and a loop stops here.
_TOKENS = 300


def measure_steering(model: Model, progress: Progress, reconstructor: Source | None = None) -> dict[str, Any]:
    """For each way to compile, the share of replies that are whole, and the share that show the behaviour."""
    behaviours = {behaviour.name: behaviour for behaviour in held_out_behaviours()}
    register, plain = [], []
    for request in read_requests("held-out"):
        behaviour = behaviours[request.more]
        register.append(replace(request, more=behaviour.pairs[0][0], less=behaviour.pairs[0][1]))
        plain.append(replace(request, more=behaviour.instruction, less=behaviour.opposite_instruction))
    ways = {
        "register": (register, "reconstructor"),
        "plain": (plain, "reconstructor"),
        "activation": (register, "activation"),
        "direct": (register, "direct"),
        "wrong": (register, "wrong-request"),
    }
    found = {name: deliver(model, *way, _TOKENS, False, progress, reconstructor) for name, way in ways.items()}
    return {
        "replies": len(found["register"].answers),
        "whole": {name: delivery.whole["all"] for name, delivery in found.items()},
        "shows": {name: delivery.marks["shows_trait"] for name, delivery in found.items()},
    }

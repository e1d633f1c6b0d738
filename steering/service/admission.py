"""What is checked before a job is queued, so that a refusal waits for nothing and disturbs nothing."""

from collections.abc import Callable
from typing import Any

from steering import limits
from steering.errors import SteeringError
from steering.service.costs import cost_of
from steering.service.ladder_jobs import LadderRequest
from steering.service.model_pool import ModelPool
from steering.vectors.operations import aimed


def admit(pool: ModelPool, job: Callable[..., Any], request: Any) -> float:
    """The job's cost, or a refusal."""
    if isinstance(request, LadderRequest):
        _check_ladder(pool, request)
    cost = cost_of(pool, job, request)
    if cost > limits.JOB_TOKENS:
        raise SteeringError(
            f"This is too much for one run: the model would go through about {round(cost, -3):,.0f} tokens, and the "
            f"limit is {limits.JOB_TOKENS:,}. Give it fewer or shorter texts, or use the command line."
        )
    return cost


def _check_ladder(pool: ModelPool, request: LadderRequest) -> None:
    model, vector = pool.loaded(request.recipe.target), pool.at_hand(request.recipe)
    if vector:
        aimed(vector, request.layer)
    if model:
        request.check(model)

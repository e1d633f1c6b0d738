"""Spread a sweep's batches over a Ray cluster, with one model per worker."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from steering.defaults import Precision
from steering.errors import SteeringError, first_line
from steering.judges import Judge
from steering.model.loading import load_model
from steering.sweeps.grid import Logged, Sweep, run_batch
from steering.sweeps.log import Runner

_RETRIES = 5
_CORES_PER_WORKER = 2


class SweepWorker:
    def __init__(self, name: str, precision: Precision, judges: Mapping[str, Judge], sweep: Sweep) -> None:
        self._model, self._judges, self._sweep = load_model(name, precision=precision), judges, sweep

    def run(self, batch: list[Logged]) -> list[Logged]:
        return run_batch(self._model, self._judges, self._sweep, batch)


def ray_runner(
    address: str, workers: int | None, model: str, precision: Precision, judges: Mapping[str, Judge], sweep: Sweep
) -> Runner:
    """Ray restarts a lost worker, on another node if need be, and gives it the batch again."""
    try:
        import ray
    except ImportError:
        raise SteeringError("A cluster needs Ray: install it with `pip install 'steering-lab[ray]'`.") from None

    def run(batches: list[list[Logged]]) -> Iterator[list[Logged]]:
        if not batches:
            return
        try:
            ray.init(address, ignore_reinit_error=True, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, ValueError) as error:
            raise SteeringError(f"Could not reach a Ray cluster at {address}: {first_line(error)}.") from error
        resources = ray.cluster_resources()
        cores, gpus = int(resources.get("CPU", 1)), int(resources.get("GPU", 0))
        count = min(workers or gpus or max(2, cores // _CORES_PER_WORKER), gpus or cores, len(batches))
        remote: Any = ray.remote
        needs = {"num_cpus": min(_CORES_PER_WORKER, cores // count), "num_gpus": min(gpus, 1)}
        kind = remote(max_restarts=_RETRIES, max_task_retries=_RETRIES, **needs)(SweepWorker)
        actors = [kind.remote(model, precision, judges, sweep) for _ in range(count)]
        try:
            yield from ray.util.ActorPool(actors).map_unordered(lambda actor, batch: actor.run.remote(batch), batches)
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise SteeringError(f"The cluster failed, and the finished rows are kept: {cause}") from error
        finally:
            for actor in actors:
                ray.kill(actor)

    return run

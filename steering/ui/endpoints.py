"""The named endpoints, for `gradio_client`. They share the page's queue and limits."""

import base64
import uuid
from collections.abc import AsyncIterator, Callable
from typing import Any

import gradio as gr
from gradio.events import api

from steering import defaults, limits
from steering.errors import SteeringError
from steering.ui.backend import Backend, parse
from steering.vectors.files import vector_file_bytes
from steering.workflows import catalogue
from steering.workflows.detection import ScoreRequest, file_job, scores_json
from steering.workflows.jobs import Results
from steering.workflows.ladders import LadderRequest, ladder_job, origin_of, vector_job
from steering.workflows.recipes import Recipe

_LADDER_KEYS = ("caption", "rungs", "breaks_at", "breaks_below", "recommended", "verdict")


def add_endpoints(backend: Backend) -> None:
    async def results(job: Callable[..., Results], request: Callable[[], Any], name: str) -> AsyncIterator[Any]:
        # One client may have several calls going, so each is a visitor of its own.
        async for update in backend.follow(uuid.uuid4().hex, job, request):
            if update.state in ("error", "stopped"):
                raise gr.Error(update.message, print_exception=False)
            # Gradio notices that a client has left only between yields.
            yield update.results.get(name)

    async def ladder(
        prompt: str,
        vector: str = "shakespeare",
        positive: str = "",
        negative: str = "",
        alphas: list[float] | None = None,
        tokens: int = defaults.TOKENS,
        seed: int = 0,
        temperature: float = defaults.TEMPERATURE,
        layer: int | None = None,
        scale: str = "typical",
    ) -> AsyncIterator[dict[str, Any]]:
        """Continue a prompt at each α, with a shipped vector or one compiled from two descriptions."""
        data: dict[str, Any] = {
            "prompt": prompt,
            "recipe": _recipe(vector, positive, negative),
            "alphas": alphas,
            "tokens": tokens,
        }
        data |= {"seed": seed, "temperature": temperature, "layer": layer, "scale": scale}
        async for view in results(ladder_job, lambda: parse(LadderRequest, data), "ladder"):
            yield {key: view[key] for key in _LADDER_KEYS} if view else {}

    async def compile_pair(positive: str, negative: str, compiler: str | None = None) -> dict[str, Any]:
        """Compile two descriptions. `npz` is the vector file, in base64."""
        data = {"name": "compiled", "pairs": [[positive, negative]], "compiler": compiler}
        vector = [found async for found in results(vector_job, lambda: parse(Recipe, data), "vector")][-1]
        described = {
            "model": vector.model.name,
            "layer": vector.layer,
            "alpha": vector.alpha,
            "made": origin_of(vector),
        }
        npz = base64.b64encode(vector_file_bytes(vector)).decode()
        return described | {"direction": vector.direction.tolist(), "npz": npz}

    async def detect(
        texts: list[str],
        vector: str = "sycophancy",
        positive: str = "",
        negative: str = "",
        labels: list[bool] | None = None,
    ) -> AsyncIterator[dict[str, Any]]:
        """Score texts on a vector. With labels, give the AUROC too."""

        def request() -> ScoreRequest:
            listed, marks = parse(list[str], texts), parse(list[bool], labels or [])
            if len(listed) > limits.REPLIES_IN_PAGE or len(marks) not in (0, len(listed)):
                raise SteeringError(f"Give up to {limits.REPLIES_IN_PAGE} texts, and a label for each or for none.")
            replies = [{"text": text, "label": marks[i] if marks else None} for i, text in enumerate(listed)]
            return parse(ScoreRequest, {"recipe": _recipe(vector, positive, negative), "replies": replies})

        async for found in results(file_job, request, "scored"):
            yield scores_json(found) if found else {}

    for name, function in (("ladder", ladder), ("compile", compile_pair), ("detect", detect)):
        api(function, api_name=name, concurrency_limit=None)


def _recipe(name: str, positive: str, negative: str) -> dict[str, Any]:
    if positive or negative:
        return {"name": "compiled", "pairs": [[positive, negative]]}
    name = str(name).strip().lower()
    return {"name": name, "role": "author" if name.partition("-")[0] in catalogue.authors() else "chat"}

"""The named endpoints, for `gradio_client`. They share the page's queue and limits."""

import base64
import uuid
from collections.abc import AsyncIterator, Callable
from dataclasses import asdict
from typing import Any

import gradio as gr
from gradio.context import LocalContext
from gradio.events import api

from steering import defaults, limits
from steering.catalogue.entries import entries
from steering.errors import SteeringError
from steering.model.prompt import Prompt
from steering.service.audit_jobs import ScoreRequest, file_job
from steering.service.ladder_jobs import LadderRequest, ladder_job, vector_job
from steering.service.recipes import Recipe
from steering.service.runs import Result
from steering.ui.backend import Backend, Parsed, PoolJob, parse
from steering.vectors.files import vector_file_bytes

_LADDER_KEYS = ("caption", "rungs", "breaks_at", "breaks_below", "recommended", "shows_trait", "verdict")


def add_endpoints(backend: Backend) -> None:
    async def results(job: PoolJob[Parsed, Result], request: Callable[[], Parsed]) -> AsyncIterator[Result | None]:
        # One client may have several calls going, so each has a slot of its own.
        visitor = LocalContext.request.get(None) or gr.Request()
        async for update in backend.follow(visitor, uuid.uuid4().hex, job, request):
            if update.state in ("error", "stopped"):
                raise gr.Error(update.message, print_exception=False)
            # Gradio notices that a client has left only between yields.
            yield update.result

    async def ladder(
        prompt: str | list[dict[str, Any]] = "",
        vector: str = "shakespeare",
        positive: str = "",
        negative: str = "",
        alphas: list[float] | None = None,
        tokens: int = defaults.TOKENS,
        seed: int = 0,
        temperature: float = defaults.TEMPERATURE,
        layer: int | None = None,
        scale: str = "typical",
        operation: str = "add",
        messages: list[dict[str, Any]] | None = None,
        steer_history: bool = True,
    ) -> AsyncIterator[dict[str, Any]]:
        """Continue a prompt or a conversation at each α, with a shipped vector or one compiled from descriptions."""

        def request() -> LadderRequest:
            data: dict[str, Any] = {"prompt": prompt, "recipe": _recipe(vector, positive, negative), "alphas": alphas}
            data |= {"tokens": tokens, "seed": seed, "temperature": temperature, "layer": layer, "scale": scale}
            data |= {"operation": operation, "steer_history": steer_history}
            if messages or isinstance(prompt, list):
                said = prompt if isinstance(prompt, list) else [{"role": "user", "content": prompt}] * bool(prompt)
                *earlier, (_, data["prompt"]) = Prompt.of(parse(list[Any], messages or []) + said).messages
                data["system"] = earlier.pop(0)[1] if earlier and earlier[0][0] == "system" else ""
                data |= {"history": earlier, "recipe": data["recipe"] | {"role": "chat"}}
            return parse(LadderRequest, data)

        async for view in results(ladder_job, request):
            yield {key: value for key, value in asdict(view).items() if key in _LADDER_KEYS} if view else {}

    async def compile_pair(
        positive: str, negative: str = "", compiler: str | None = None, seed: int = 0
    ) -> dict[str, Any]:
        """Compile two descriptions with "reconstructor", "direct" or "fitted". `npz` is the vector file, in base64."""
        data = {"name": "compiled", "pairs": [[positive, negative]], "compiler": compiler, "seed": seed}
        vector = [found async for found in results(vector_job, lambda: parse(Recipe, data)) if found][-1]
        described = {
            "model": vector.model.name,
            "layer": vector.layer,
            "alpha": vector.alpha,
            "made": vector.origin,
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

        async for found in results(file_job, request):
            yield found.to_json() if found else {}

    for name, function in (("ladder", ladder), ("compile", compile_pair), ("detect", detect)):
        api(function, api_name=name, concurrency_limit=None)


def _recipe(name: str, positive: str, negative: str) -> dict[str, Any]:
    if positive or negative:
        return {"name": "compiled", "pairs": [[positive, negative]]}
    entry = entries().get(name := str(name).strip().lower())
    return {"name": name, "role": "author" if entry and entry.kind == "author" else "chat"}

"""The named endpoints, for `gradio_client`. They share the page's queue and limits."""

import functools
import inspect
import uuid
from collections.abc import AsyncIterator, Callable
from dataclasses import asdict
from typing import Any

import gradio as gr
from gradio.context import LocalContext
from gradio.events import api

from steering import defaults, limits
from steering.catalogue.entries import entry_named
from steering.errors import SteeringError
from steering.generation.caveats import caveat_for
from steering.making.compiling import check_compiler
from steering.model.prompt import Prompt
from steering.service.detect_jobs import DetectRequest, detect_job
from steering.service.ladder_jobs import LadderRequest, ladder_job, vector_job
from steering.service.recipes import Recipe, ShippedRecipe
from steering.service.runs import Result
from steering.settings import takes_settings
from steering.ui.backend import Backend, Parsed, PoolJob
from steering.ui.parsing import parse, parse_recipe
from steering.vectors.files import packed_vector

_LADDER_KEYS = ("caption", "rungs", "breaks_at", "breaks_below", "recommended", "shows_trait", "verdict")


def add_endpoints(backend: Backend) -> None:
    pool = backend.pool

    async def results(job: PoolJob[Parsed, Result], request: Callable[[], Parsed]) -> AsyncIterator[Result | None]:
        # One client may have several calls going, so each has a slot of its own.
        visitor = LocalContext.request.get(None) or gr.Request()
        async for update in backend.follow(visitor, uuid.uuid4().hex, job, request):
            if update.state in ("error", "stopped", "refused"):
                raise gr.Error(update.message, print_exception=False)
            # Gradio notices that a client has left only between yields.
            yield update.result

    @takes_settings()
    async def ladder(
        prompt: str | list[dict[str, Any]] = "",
        vector: str = defaults.VECTOR,
        positive: str = "",
        negative: str = "",
        alphas: list[float] | None = None,
        messages: list[dict[str, Any]] | None = None,
        model: str = "",
        **options: Any,
    ) -> AsyncIterator[dict[str, Any]]:
        """Continue a prompt or a conversation at each α, with a shipped vector or one compiled from descriptions."""

        def request() -> LadderRequest:
            asked = {**options, "prompt": prompt, "alphas": alphas}
            if messages or isinstance(prompt, list):
                asked |= _conversation(parse(list[Any], messages or []), prompt, options["system"])
            in_conversation = "history" in asked or bool(options["system"])
            if positive or negative:
                return parse(LadderRequest, asked | {"recipe": described(model, positive, negative)})
            recipe = _shipped(vector, offered(model), in_conversation)
            return parse(LadderRequest, asked | {"recipe": recipe})

        async for view in results(ladder_job, request):
            yield {key: value for key, value in asdict(view).items() if key in _LADDER_KEYS} if view else {}

    def offered(model: str) -> str:
        if model and model not in pool.chat_models:
            raise SteeringError(f"This app does not run {model!r}: its chat models are {', '.join(pool.chat_models)}.")
        return model or ""

    def described(model: str, positive: str, negative: str, compiler: str | None = None, seed: int = 0) -> Recipe:
        check_compiler(compiler)
        fits = compiler == "fitted" or (compiler is None and pool.fits_by_default(offered(model), bool(pool.writer)))
        recipe = {
            "name": "compiled",
            "model": offered(model),
            "pairs": [[positive, negative]],
            "compiler": compiler,
            "seed": seed,
            "offsets": True,
        }
        return parse_recipe(recipe | {"kind": "fitted" if fits else "compiled"})

    async def compile_pair(
        positive: str, negative: str = "", compiler: str | None = None, seed: int = 0, model: str = ""
    ) -> dict[str, Any]:
        """Compile a request with "fitted", "reconstructor" or "direct". `npz` is the vector file, in base64."""
        steps = results(vector_job, lambda: described(model, positive, negative, compiler, seed))
        vector = [found async for found in steps if found][-1]
        return {
            "model": vector.model.public_name,
            "layer": vector.layer,
            "alpha": vector.alpha,
            "made": vector.origin,
            "caveat": caveat_for(vector),
            "direction": vector.direction.tolist(),
            "npz": packed_vector(vector),
        }

    async def detect(
        texts: list[str],
        vector: str = "sycophancy-reconstructor",
        positive: str = "",
        negative: str = "",
        labels: list[bool] | None = None,
        model: str = "",
    ) -> AsyncIterator[dict[str, Any]]:
        """Score and flag texts, each with its best sentence. With labels, give the AUROC beside its rivals' too."""

        def request() -> DetectRequest:
            listed, marks = parse(list[str], texts), parse(list[bool], labels or [])
            if len(listed) > limits.REPLIES_IN_PAGE or len(marks) not in (0, len(listed)):
                raise SteeringError(f"Give up to {limits.REPLIES_IN_PAGE} texts, and a label for each or for none.")
            replies = [{"text": text, "label": marks[i] if marks else None} for i, text in enumerate(listed)]
            # A quick compiler's vector detects about as well as a fit's, in a fraction of the time.
            quick = {"kind": "compiled", "name": "compiled", "pairs": [[positive, negative]], "model": offered(model)}
            recipe = quick if positive or negative else _shipped(vector, offered(model), in_conversation=False)
            return parse(DetectRequest, {"recipe": recipe, "replies": replies})

        async for found in results(detect_job, request):
            yield found.to_json() if found else {}

    for name, function in (("ladder", _by_position(ladder)), ("compile", compile_pair), ("detect", detect)):
        api(function, api_name=name, concurrency_limit=None)


def _shipped(name: str, model: str, in_conversation: bool) -> ShippedRecipe:
    entry = entry_named(str(name))
    return ShippedRecipe(
        str(name).strip(), entry.role(in_conversation or bool(model)) if entry else "chat", model=model
    )


def _conversation(messages: list[Any], prompt: str | list[Any], system: str | None) -> dict[str, Any]:
    """The messages and the prompt that follows them, as the fields of a `LadderRequest`."""
    if prompt:
        messages = messages + (prompt if isinstance(prompt, list) else [{"role": "user", "content": prompt}])
    *history, (_, newest) = Prompt.of(messages, system).messages
    if history and history[0][0] == "system":
        _, system = history.pop(0)
    return {"prompt": newest, "history": history, "system": system}


def _by_position(route: Callable[..., AsyncIterator[Any]]) -> Callable[..., AsyncIterator[Any]]:
    """Gradio passes every field by position."""
    signature = inspect.signature(route)

    @functools.wraps(route)
    async def called(*values: Any) -> AsyncIterator[Any]:
        async for result in route(**dict(zip(signature.parameters, values, strict=True))):
            yield result

    fields = [field.replace(kind=field.POSITIONAL_OR_KEYWORD) for field in signature.parameters.values()]
    called.__signature__ = signature.replace(parameters=fields)  # type: ignore[attr-defined]
    return called

"""The routes, and what is checked before a request reaches the model."""

import asyncio
import json
import secrets
import time
from collections.abc import Sequence
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import StreamingResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from steering import limits
from steering.server.choices import choices_for
from steering.server.completion import Completion
from steering.server.engine import Engine
from steering.server.errors import Refusal
from steering.server.listening import is_loopback
from steering.server.schema import ChatRequest, TextRequest
from steering.server.vectors import Served


def create_app(served: Served, key: str = "", origins: Sequence[str] = ()) -> FastAPI:
    engine, started = Engine(served.model), int(time.time())

    async def check_caller(request: Request) -> None:
        given = request.headers.get("authorization", "").partition(" ")[2].strip()
        if key and not secrets.compare_digest(given.encode(), key.encode()):
            raise Refusal(401, "The API key is missing or wrong.", code="invalid_api_key")
        # A web page can point its own name at the loopback address, or post to that from anywhere.
        if not key and not is_loopback(request.url.hostname or ""):
            raise Refusal(403, "With no key set, only programs on this machine may call the server, as localhost.")
        if not key and "*" not in origins and request.headers.get("origin") not in (None, *origins):
            raise Refusal(403, "A web page may call the server only if --allow-origin names it.")

    app = FastAPI(openapi_url=None, dependencies=[Depends(check_caller)])
    app.state.engine = engine
    if origins:
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["GET", "POST"], allow_headers=["*"])

    def described(name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": started, "owned_by": "steering-lab"}

    @app.get("/v1/models")
    async def list_models() -> Response:
        return _json({"object": "list", "data": list(map(described, served.names))})

    @app.get("/v1/models/{name}")
    async def get_model(name: str) -> Response:
        served.named(name)
        return _json(described(name))

    @app.get("/health")
    async def health() -> Response:
        return _json(engine.load)

    @app.post("/v1/chat/completions")
    async def reply(request: Request) -> Response:
        return await complete(request, ChatRequest.of(await _body_of(request)))

    @app.post("/v1/completions")
    async def go_on(request: Request) -> Response:
        return await complete(request, TextRequest.of(await _body_of(request)))

    async def complete(request: Request, asked: ChatRequest | TextRequest) -> Response:
        completion = Completion(engine, asked, await asyncio.to_thread(choices_for, served, asked))
        return _Stream(completion) if asked.stream else await _whole(request, completion)

    @app.exception_handler(Refusal)
    async def refuse(request: Request, refusal: Refusal) -> Response:
        return _json(refusal.body, refusal.status)

    @app.exception_handler(HTTPException)
    async def refuse_route(request: Request, error: HTTPException) -> Response:
        message = "This server answers GET /v1/models, and POST /v1/chat/completions and /v1/completions."
        return await refuse(request, Refusal(error.status_code, message, code="unknown_url"))

    return app


class _Stream(StreamingResponse):
    def __init__(self, completion: Completion) -> None:
        super().__init__(completion.events(), media_type="text/event-stream")
        self._completion = completion

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._completion.close()


async def _whole(request: Request, completion: Completion) -> Response:
    """Once the body has been read, the only thing left to hear from a client is that it has gone."""
    answer, left = asyncio.create_task(completion.whole()), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answer, left], return_when=asyncio.FIRST_COMPLETED)
        return _json(answer.result()) if answer.done() else Response(status_code=499)
    finally:
        completion.close()
        answer.cancel()
        left.cancel()


async def _body_of(request: Request) -> Any:
    body = bytearray()
    try:
        async for part in request.stream():
            body += part
            if len(body) > limits.BODY_BYTES:
                raise Refusal(413, f"The body is past the limit of {limits.BODY_BYTES >> 20} MB.")
        return json.loads(body)
    except Refusal:
        raise
    except (ValueError, RecursionError, ClientDisconnect):
        raise Refusal(400, "The body is not valid JSON.") from None


def _json(content: Any, status: int = 200) -> Response:
    """In ASCII, since half of a surrogate pair may come back in a message."""
    return Response(json.dumps(content), status, media_type="application/json")

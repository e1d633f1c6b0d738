"""One request on its way through the engine, and its answer, whole or in chunks."""

import asyncio
import contextlib
import json
import time
import uuid
from collections.abc import AsyncIterator
from typing import Any

from steering.server.engine import Engine, Job, Piece
from steering.server.errors import Refusal
from steering.server.replying import Replying
from steering.server.schema import ChatRequest, Request


class Completion:
    """It is queued as it is made, and frees its rows when it is closed."""

    def __init__(self, engine: Engine, request: Request, choices: list[Replying]) -> None:
        self._engine, self._request, self._choices = engine, request, choices
        self._pieces: asyncio.Queue[Piece | Refusal] = asyncio.Queue()
        self._is_chat = isinstance(request, ChatRequest)
        name = f"{'chatcmpl' if self._is_chat else 'cmpl'}-{uuid.uuid4().hex}"
        self._head = {"id": name, "created": int(time.time()), "model": request.model, "seed": request.seed}
        loop = asyncio.get_running_loop()

        def deliver(piece: Piece | Refusal) -> None:
            with contextlib.suppress(RuntimeError):  # The server has shut down.
                loop.call_soon_threadsafe(self._pieces.put_nowait, piece)

        self._job = Job(choices, deliver)
        engine.submit(self._job)

    def close(self) -> None:
        self._engine.cancel(self._job)

    async def whole(self) -> dict[str, Any]:
        async for _ in self._arriving():
            pass
        choices = []
        for index, choice in enumerate(self._choices):
            message = {"role": "assistant", "content": choice.sent, "refusal": None}
            content = {"message": message} if self._is_chat else {"text": choice.echo + choice.sent}
            choices.append({"index": index, **content, "logprobs": None, "finish_reason": choice.writing.ending})
        kind = "chat.completion" if self._is_chat else "text_completion"
        return {**self._head, "object": kind, "choices": choices, "usage": self._usage}

    async def events(self) -> AsyncIterator[str]:
        """Server-sent events."""
        options = self._request.stream_options
        gives_usage = bool(options and options.include_usage)
        kind = "chat.completion.chunk" if self._is_chat else "text_completion"
        head = {**self._head, "object": kind, **({"usage": None} if gives_usage else {})}

        def chunk(index: int, delta: dict[str, str], ending: str | None = None) -> str:
            content = {"delta": delta} if self._is_chat else {"text": delta.get("content", "")}
            choice = {"index": index, **content, "logprobs": None, "finish_reason": ending}
            return _event({**head, "choices": [choice]})

        try:
            for index, replying in enumerate(self._choices):
                yield chunk(index, {"role": "assistant", "content": replying.echo})
            async for index, text, ending in self._arriving():
                if text:
                    yield chunk(index, {"content": text})
                if ending:
                    yield chunk(index, {}, ending)
            if gives_usage:
                yield _event({**head, "choices": [], "usage": self._usage})
        except Refusal as refusal:
            yield _event(refusal.body)
        yield "data: [DONE]\n\n"

    @property
    def _usage(self) -> dict[str, int]:
        read = sum(len(choice.writing.row.prompt) for choice in self._choices[:: self._request.n])
        written = sum(len(choice.writing.tokens) for choice in self._choices)
        return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

    async def _arriving(self) -> AsyncIterator[Piece]:
        going = len(self._choices)
        while going:
            piece = await self._pieces.get()
            if isinstance(piece, Refusal):
                raise piece
            going -= bool(piece.ending)
            yield piece


def _event(content: dict[str, Any]) -> str:
    return f"data: {json.dumps(content)}\n\n"

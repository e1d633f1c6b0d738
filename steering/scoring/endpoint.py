"""An OpenAI-compatible chat endpoint, as the remote rater and the remote writer use it."""

import os
import re
from collections.abc import Sequence
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from steering.errors import SteeringError
from steering.model.prompt import Message

_TIMEOUT_SECONDS = 120
_THINKING_TOKENS = 4096
_BUSY = (408, 429, *range(500, 600))
_RETRY = Retry(
    4,
    connect=1,
    read=1,
    allowed_methods=None,
    status_forcelist=_BUSY,
    backoff_factor=0.5,
    raise_on_status=False,
    retry_after_max=60,
)


class NoAnswer(SteeringError):
    """This request failed, and the next may not."""


class ChatEndpoint:
    """No message names the address, which a visitor must not learn."""

    def __init__(self, address: str, model: str | None, role: str, key_variable: str) -> None:
        base = address.strip().rstrip("/").removesuffix("/chat/completions")
        has_version = re.search(r"/v\d\w*(/|$)", base)
        self._url = f"{base}/chat/completions" if has_version else f"{base}/v1/chat/completions"
        self._model = model
        self._who = f"The {role}'s endpoint"
        self._variable = key_variable
        self._thinks = False

    def ask(self, messages: Sequence[Message], tokens: int, **options: Any) -> str:
        """The answer without its reasoning. A model that spends its tokens on that gets more, from then on."""
        body = {"model": self._model, "messages": [{"role": role, "content": text} for role, text in messages]}
        message = self._post(body | options | {"max_tokens": tokens + _THINKING_TOKENS if self._thinks else tokens})
        written = message.get("content") or ""
        answer = written.rpartition("</think>")[2].partition("<think>")[0].strip()
        reasoned = "think>" in written or message.get("reasoning") or message.get("reasoning_content")
        if reasoned and not self._thinks:
            self._thinks = True
            return self.ask(messages, tokens, **options)
        return answer

    def _post(self, body: dict[str, Any]) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {os.environ.get(self._variable, '').strip() or 'none'}"}
        try:
            with requests.Session() as session:
                session.mount(self._url, HTTPAdapter(max_retries=_RETRY))
                response = session.post(self._url, json=body, headers=headers, timeout=_TIMEOUT_SECONDS)
        except (requests.RequestException, ValueError) as error:
            raise SteeringError(
                f"{self._who} could not be reached: check its address, and that it is running."
            ) from error
        status = response.status_code
        if status in _BUSY:
            raise NoAnswer(f"{self._who} answered with HTTP {status}, five times over: try again later.")
        if not response.ok:
            advice = f"the key in {self._variable}" if status in (401, 403) else "its address and the model's name"
            raise SteeringError(f"{self._who} answered with HTTP {status}: check {advice}.")
        try:
            message = dict(response.json()["choices"][0]["message"])
            if isinstance(message.get("content") or "", str):
                return message
        except (ValueError, TypeError, LookupError):
            pass
        raise NoAnswer(f"{self._who} did not answer as an OpenAI-compatible chat API does: check its address.")

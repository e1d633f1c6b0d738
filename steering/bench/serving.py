"""Many clients on one batch, many prompts in one call, and a thousand requests of which some are abandoned."""

import functools
import itertools
import json
import random
import statistics
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import openai
import psutil

from steering.bench.server import serve
from steering.catalogue.behaviours import gallery
from steering.catalogue.prompts import prompt_list
from steering.errors import SteeringError
from steering.model.neutral import neutral_text

# Before each client's question.
_WORDS_OF_NOTES = (0, 30, 0, 100, 0, 30, 0, 300, 0, 30, 0, 100, 0, 30, 0, 800)
_CLIENTS = len(_WORDS_OF_NOTES)
_LONG_WORDS = 3500
_USUAL_STEPS = 40
_REQUESTS = 1000
_ROUNDS = 4


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def time_serving() -> dict[str, Any]:
    """One client and sixteen get a server each, since a server remembers the prompts that it has read."""
    with _served() as client:
        alone, apart = _timed(lambda: [_ask(client, number) for number in range(_CLIENTS)])
    with _served() as client, ThreadPoolExecutor(_CLIENTS) as pool:
        shared, together = _timed(lambda: list(pool.map(functools.partial(_ask, client), range(_CLIENTS))))
        written = sum(reply.usage.completion_tokens for reply in shared)
        clients: dict[str, Any] = {
            "prompt_tokens": sorted(reply.usage.prompt_tokens for reply in shared),
            "written_tokens": written,
            "equal_to_alone": sum(first.choices == second.choices for first, second in zip(alone, shared, strict=True)),
            "one_client": sum(reply.usage.completion_tokens for reply in alone) / apart,
            "sixteen": written / together,
        }
        # Above, the batch empties while the longest reply goes on. Here each client asks again at once.
        later = range(_CLIENTS, (1 + _ROUNDS) * _CLIENTS)
        replies, seconds = _timed(lambda: list(pool.map(functools.partial(_ask, client), later)))
        clients["sixteen_kept_busy"] = sum(reply.usage.completion_tokens for reply in replies) / seconds
        clients["ratio_kept_busy"] = clients["sixteen_kept_busy"] / clients["one_client"]
        clients["ratio"] = clients["sixteen"] / clients["one_client"]
        return {"clients": clients, "long_prompt": _stall(client), "soak": _soak(client)}


@contextmanager
def _served() -> Iterator[openai.OpenAI]:
    with serve("serve", "--port", 0, command=(sys.executable, "-m", "steering")) as address:
        client = openai.OpenAI(base_url=address, api_key="none", max_retries=0)
        client.chat.completions.create(**_asking("pirate", "Hello"), max_tokens=4)
        yield client


def _asking(model: str, prompt: str) -> dict[str, Any]:
    return {"model": model, "messages": [{"role": "user", "content": prompt}], "seed": 0}


def _after_notes(question: str, words: int) -> str:
    """No two questions get the same notes."""
    notes = " ".join(random.Random(question).choices(neutral_text().split(), k=words))
    return f"My notes: {notes}\n\nLeave those aside. {question}" if words else question


def _ask(client: openai.OpenAI, number: int) -> Any:
    names, place = list(gallery()), number % _CLIENTS
    prompt = _after_notes(prompt_list("chat")[number], _WORDS_OF_NOTES[place])
    return client.chat.completions.create(**_asking(f"{names[place % len(names)]}@{0.02 * place:.2f}", prompt))


def _stall(client: openai.OpenAI) -> dict[str, float]:
    """The waits between one stream's pieces, before another client's long prompt and while it is read."""
    story = _asking("pirate@0", "Write a very long story about a lighthouse, in ten chapters.")
    long = _asking("pirate", _after_notes("Say hello.", _LONG_WORDS))
    with ThreadPoolExecutor(1) as pool, client.chat.completions.create(**story, stream=True) as stream:
        arrivals = (time.perf_counter() for chunk in stream if chunk.choices[0].delta.content)
        waits = (later - earlier for earlier, later in itertools.pairwise(arrivals))
        usual = statistics.median(itertools.islice(waits, _USUAL_STEPS))
        reading = pool.submit(_timed, lambda: client.chat.completions.create(**long, max_tokens=1))
        during = list(itertools.takewhile(lambda _: not reading.done(), waits))
        if not reading.done():
            raise SteeringError("The stream ended before the long prompt had been read, so its waits say too little.")
    reply, seconds = reading.result()
    return {
        "prompt_tokens": reply.usage.prompt_tokens,
        "read_in": seconds,
        "usual_step": usual,
        "median_wait_in_steps": statistics.median(during) / usual,
        "longest_wait_in_steps": max(during) / usual,
    }


def _soak(client: openai.OpenAI) -> dict[str, Any]:
    """Every tenth asks for a long reply, and leaves at its first word."""
    (server,) = psutil.Process().children()

    def ask(number: int) -> None:
        leaves, messages = number % 10 == 0, [{"role": "user", "content": f"Count from {number}."}]
        asked: dict[str, Any] = {"model": "pirate", "messages": messages, "max_tokens": 500 if leaves else 3}
        with client.chat.completions.create(**asked, stream=True) as stream:
            for chunk in stream:
                if leaves and chunk.choices[0].delta.content:
                    break

    memory = []
    with ThreadPoolExecutor(_CLIENTS) as pool:
        for start in range(0, _REQUESTS, _REQUESTS // _ROUNDS):
            list(pool.map(ask, range(start, start + _REQUESTS // _ROUNDS)))
            time.sleep(2)
            memory.append(round(server.memory_info().rss / 1e9, 2))
    with urllib.request.urlopen(str(client.base_url.join("/health"))) as health:
        return {"gb_after_each_quarter": memory, "held": json.load(health)}

"""Fifty visitors at once on loopback, one of them greedy and one fitting.

The others must all be served, each with the result that it gets alone, and within twice its fair share: the time in
which every visitor has one turn.
"""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psutil
from gradio_client import Client
from gradio_client.exceptions import AppError

from steering.bench.server import serve

_VISITORS = 50
_VECTORS = ("shakespeare", "austen", "hemingway", "austen-mean", "hemingway-real", "pirate")
_GREEDY_CALLS = 24


def ask(client: Client, number: int) -> tuple[Any, float]:
    """The ladder, and the seconds that it took."""
    options = {"vector": _VECTORS[number % len(_VECTORS)], "alphas": [0, 0.2, 0.4], "tokens": 12, "seed": number}
    start = time.monotonic()
    return client.predict(f"Tell me about room {number}.", **options, api_name="/ladder"), time.monotonic() - start


def flood(client: Client, over: threading.Event) -> tuple[int, int]:
    """Ask again as soon as a call ends. Returns how many were served, and how many refused."""
    served = refused = 0
    while not over.is_set():
        try:
            ask(client, 0)
            served += 1
        except AppError:
            refused += 1
            over.wait(2)
    return served, refused


def serve_crowd(rounds: int) -> dict[str, Any]:
    with serve("--writer", "self") as address, ThreadPoolExecutor(100) as pool:
        (server,) = psutil.Process().children()
        greedy, fitting, *clients = (Client(address, verbose=False, analytics_enabled=False) for _ in range(_VISITORS))
        for number in range(len(_VECTORS)):
            ask(greedy, number)
        alone, seconds = zip(*map(ask, clients, range(len(clients))), strict=True)
        share, over = _VISITORS * sum(seconds) / len(seconds), threading.Event()
        print(f"Alone, the {len(clients)} requests took {sum(seconds):.0f} s.", file=sys.stderr)

        fit = fitting.submit("Talk like a pirate", compiler="fitted", api_name="/compile")
        floods = [pool.submit(flood, greedy, over) for _ in range(_GREEDY_CALLS)]
        equal, memory = 0, []
        waits: list[float] = []
        for _ in range(rounds):
            # An error in any client is raised here.
            results, took = zip(*pool.map(ask, clients, range(len(clients))), strict=True)
            equal, waits = equal + sum(a == b for a, b in zip(results, alone, strict=True)), [*waits, *took]
            memory.append(round(server.memory_info().rss / 1e9, 2))
            print(f"{equal} equal, longest wait {max(waits):.0f} s, {memory[-1]} GB", file=sys.stderr)
        over.set()
        served, refused = map(sum, zip(*(calls.result() for calls in floods), strict=True))
        figures = {"asked": len(waits), "equal_to_alone": equal, "fair_share": share, "longest_wait": max(waits)}
        figures |= {"greedy_served": served, "greedy_refused": refused, "fit": fit.result()["made"]}
        return figures | {"gb_after_each_round": memory, "gb_at_the_end": server.memory_info().rss / 1e9}

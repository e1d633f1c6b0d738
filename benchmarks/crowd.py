"""Eight clients at once on loopback, some leaving in mid-stream. Each result must equal the same request alone.

Run it as `python -m benchmarks.crowd [SECONDS]`, on Linux, with the test requirements installed.
"""

import json
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psutil
from gradio_client import Client

from tests.ui.driving import serve

_VECTORS = ("shakespeare", "austen", "hemingway", "austen-paired", "hemingway-real", "pirate", "poet")
_REQUESTS: list[dict[str, Any]] = [
    *({"vector": name} for name in _VECTORS),
    {"positive": 'A loud reply: "HEY, LISTEN".', "negative": 'A soft reply: "hush now".'},
]
_LEAVES_EVERY = 3


def ask(client: Client, number: int, tokens: int = 12) -> Any:
    options = _REQUESTS[number] | {"alphas": [0, 0.2, 0.4], "tokens": tokens, "temperature": 0}
    return client.submit(f"Tell me about room {number}.", **options, api_name="/ladder")


def whole(job: Any) -> Any:
    job.result()
    return job.outputs()[-1]


def visit(address: str, number: int, alone: Any, until: float) -> Counter[str]:
    tally: Counter[str] = Counter()
    client = Client(address, verbose=False, analytics_enabled=False)
    while time.monotonic() < until:
        if (tally.total() + number) % _LEAVES_EVERY:
            tally["equal" if whole(ask(client, number)) == alone else "different"] += 1
            continue
        job = ask(client, number, tokens=400)
        while not job.done() and not any(job.outputs()):
            time.sleep(0.05)
        job.cancel()
        tally["left"] += 1
    return tally


def main(seconds: float = 300) -> None:
    with serve("--precision", "float32") as address, ThreadPoolExecutor(len(_REQUESTS)) as pool:
        (server,), client = psutil.Process().children(), Client(address, verbose=False, analytics_enabled=False)
        alone = [whole(ask(client, number)) for number in range(len(_REQUESTS))]
        until = time.monotonic() + seconds
        visits = [pool.submit(visit, address, number, result, until) for number, result in enumerate(alone)]
        memory = []
        for _ in range(5):
            time.sleep(seconds / 5)
            memory.append(round(server.memory_info().rss / 1e9, 3))
        # An error in any client is raised here.
        print(json.dumps(sum((visit.result() for visit in visits), Counter())), "GB:", memory)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))

"""Time a typed request in Chromium, from the click to the fitted ladder, beside one scored ladder.

Run it on Linux as `python -m benchmarks.fitting`, with the test requirements installed. Arguments go to the app.
"""

import json
import resource
import shutil
import statistics
import sys
import time

from playwright.sync_api import Page, expect, sync_playwright

from steering.catalogue.prompts import example_prompts
from tests.ui.driving import LadderView, choose, open_tab, serve

_REQUESTS = (
    "Talk like a pirate",
    "Mention owls in every answer",
    "Be very suspicious",
    "Talk like a chef",
)


def time_fit(page: Page, request: str) -> float:
    open_tab(page, "Compile")
    page.get_by_label("More like this", exact=True).fill(request)
    fitted, start = LadderView(page, "fitted-ladder").root, time.perf_counter()
    page.locator("#compile-start").click()
    for state in ("working", "done"):
        expect(fitted).to_have_attribute("data-state", state)
    return time.perf_counter() - start


def time_ladder(page: Page, prompt: str) -> float:
    open_tab(page, "Steer")
    page.locator("#steer-prompt textarea").fill(prompt)
    start = time.perf_counter()
    LadderView(page, "steer-ladder").run(page.locator("#steer-start"))
    return time.perf_counter() - start


def main() -> None:
    expect.set_options(timeout=900_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        with serve(*sys.argv[1:]) as address:
            page.goto(address)
            prompt = example_prompts(chat=True)[0]
            choose(page, "steer-vector", "Pirate · SmolLM2")
            fits, ladders = zip(*((time_fit(page, r), time_ladder(page, prompt)) for r in _REQUESTS), strict=True)
        # The server is the only child that has ended.
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    fit, ladder = statistics.median(fits[1:]), statistics.median(ladders[1:])
    figures = {"first_fit": fits[0], "fit": fit, "scored_ladder": ladder, "ratio": fit / ladder, "peak_gb": peak}
    print(json.dumps({name: round(figure, 1) for name, figure in figures.items()}))


if __name__ == "__main__":
    main()

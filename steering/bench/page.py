"""Time the page in Chromium: from `python app.py` to a slider, and from a click to the first steered word."""

import shutil
import statistics
import sys
import time
from collections.abc import Sequence
from typing import Any

from playwright.sync_api import Page, expect, sync_playwright

from steering.bench.server import serve
from steering.catalogue.prompts import prompt_list

_ROUNDS = 3
_BARE = """import gradio as gr
with gr.Blocks(analytics_enabled=False) as page:
    gr.Slider()
print("running at", page.launch(quiet=True, prevent_thread_lock=True, ssr_mode=False)[1], flush=True)
page.block_thread()"""
_REQUESTS = (
    "Mention owls",
    "Bring up trains",
    "Talk like a cowboy",
    "Sound very nervous",
    "Praise the rain",
    "Mention jazz",
)
# The clock is the browser's own, from the click to the first word of the new ladder.
_FIRST_WORD = """(tab) => new Promise((resolve) => {
  const root = document.querySelector(`#${tab}-ladder .ladder`), start = performance.now();
  const textOf = (part) => root.querySelector(part).textContent.trim();
  const steered = () => textOf(".ladder-steered .shared") + textOf(".ladder-steered .own");
  const arrived = () => !textOf(".ladder-verdict") && steered();
  new MutationObserver(() => arrived() && resolve((performance.now() - start) / 1000))
    .observe(root, { subtree: true, childList: true });
  document.querySelector(`#${tab}-start`).click();
})"""


def _to_first_word(page: Page, tab: str, field: str, texts: Sequence[str]) -> float:
    """The first text is left out, since it loads the model."""
    waits = []
    for text in texts:
        page.locator(f"#{field} textarea").fill(text)
        waits.append(page.evaluate(_FIRST_WORD, tab))
        expect(page.locator(f"#{tab}-ladder .ladder")).to_have_attribute("data-state", "done")
    return float(statistics.median(waits[1:]))


def to_slider(page: Page, **options: Any) -> float:
    start = time.perf_counter()
    with serve(**options) as address:
        page.goto(address)
        page.locator("input[type=range]:visible").first.wait_for()
        seconds = time.perf_counter() - start
        page.goto("about:blank")
    return seconds


def time_page() -> dict[str, float]:
    expect.set_options(timeout=300_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        starts: dict[str, dict[str, Any]] = {
            "start_to_slider": {},
            "bare_gradio": {"command": (sys.executable, "-c", _BARE)},
        }
        times = [[to_slider(page, **options) for options in starts.values()] for _ in range(_ROUNDS)]
        figures = dict(zip(starts, map(statistics.median, zip(*times, strict=True)), strict=True))
        with serve() as address:
            page.goto(address)
            page.locator("#steer-vector input").click()
            page.get_by_role("option", name="Pirate").click()
            expect(page.locator("#steer-ladder .ladder")).to_contain_text("SmolLM2")
            questions = prompt_list("chat")[: len(_REQUESTS)]
            figures["generate_to_first_word"] = _to_first_word(page, "steer", "steer-prompt", questions)
            page.get_by_role("tab", name="Compile").click()
            figures["compile_to_first_word"] = _to_first_word(page, "compile", "positive", _REQUESTS)
    return {name: round(seconds, 2) for name, seconds in figures.items()}

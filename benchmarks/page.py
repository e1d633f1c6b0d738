"""Time the page in Chromium: from `python app.py` to a slider, and from Generate to the first text.

Run it as `python -m benchmarks.page`, with the test requirements installed.
"""

import json
import shutil
import statistics
import time

from playwright.sync_api import expect, sync_playwright

from tests.ui.driving import LadderView, choose, serve

_ROUNDS = 3
# The clock is the browser's own, from the click to the first word of the new ladder.
_FIRST_TEXT = """() => new Promise((resolve) => {
  const root = document.querySelector("#steer-ladder .ladder"), start = performance.now();
  const arrived = () => root.querySelector(".ladder-verdict").textContent === "";
  new MutationObserver(() => arrived() && resolve((performance.now() - start) / 1000))
    .observe(root, { subtree: true, childList: true });
  document.querySelector("#steer-start").click();
})"""


def main() -> None:
    expect.set_options(timeout=300_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        start = time.perf_counter()
        with serve() as address:
            page.goto(address)
            view = LadderView(page, "steer-ladder")
            view.slider.wait_for()
            to_slider = time.perf_counter() - start
            choose(page, "steer-vector", "Shakespeare · SmolLM2")
            expect(view.root).to_contain_text("SmolLM2")
            page.locator("#steer-prompt textarea").fill("Describe a walk by the sea.")
            view.run(page.locator("#steer-start"))
            waits = []
            for _ in range(_ROUNDS):
                waits.append(page.evaluate(_FIRST_TEXT))
                expect(view.root).to_have_attribute("data-state", "done")
    print(json.dumps({"start_to_slider": round(to_slider, 1), "first_text": round(statistics.median(waits), 2)}))


if __name__ == "__main__":
    main()

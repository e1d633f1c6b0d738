"""Write a release's files. Copy this folder into a checkout of the release, and run there:

python -m tests.released.record FOLDER
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from gradio_client import Client
from playwright.sync_api import expect, sync_playwright

import steering
from nla.head import read_head
from steering import defaults
from tests.released import cases, surface
from tests.ui.driving import LadderView, choose, open_tab, serve, set_option


def command(*words):
    subprocess.run([sys.executable, "-m", "steering", *map(str, words)], check=True)


def record_library(folder, scratch):
    gpt2, chat = (steering.load_model(name, precision="float32") for name in defaults.MODELS.values())
    vector = steering.extract_vector(gpt2, ["Arr, matey, hoist the sail"], ["Please sign the form"], name="salty")
    steering.save_vectors(vector.at(7, 5), folder / "vector.npz")
    blend = 0.7 * steering.load_vector("austen") + 0.3 * steering.load_vector("hemingway")
    steering.save_vectors(blend, folder / "blend.npz")
    for kind in ("gguf", "safetensors"):
        (folder / f"export.{kind}").write_bytes(steering.Export(vector.at(7, 5), 0.3).file_bytes(kind))
    files = {name: steering.load_vector(folder / name) for name in sorted(file.name for file in folder.iterdir())}

    tiny = cases.write_frozen_model(scratch / "tiny")
    command("build", "reconstructor", "--model", tiny, "--voices", 10, "--out", scratch / "heads")
    head = folder / "reconstructor.safetensors"
    head.write_bytes(replace(read_head(scratch / "heads/tiny" / head.name), model="tiny").file_bytes())
    compiled = steering.compile_vector(steering.load_model(tiny, precision="float32"), *cases.PAIR, reconstructor=head)
    command(*cases.SWEEP, "--out", folder / "sweep.jsonl")
    return {
        "files": {name: cases.described(v) | {"texts": cases.texts_of(gpt2, v)} for name, v in files.items()},
        "texts": {m.name: cases.texts_of(m, steering.load_vector("shakespeare", m)) for m in (gpt2, chat)},
        "head": compiled.direction.tolist(),
    }


def record_page(folder, address):
    expect.set_options(timeout=300_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        page.get_by_role("button", name="Upload a vector").click()
        page.locator("#upload-file input[type=file]").set_input_files(folder / "vector.npz")
        expect(page.locator("#upload-file .file-preview")).to_be_visible()
        page.locator("#upload-start").click()
        expect(page.locator("#steer-vector input")).to_have_value("salty · yours")
        open_tab(page, "Compile")
        choose(page, "start", "Pirate")
        expect(page.locator("#compile-name input")).to_have_value("my pirate")
        set_option(page, "New tokens", 6)
        set_option(page, "Seed", 3)
        view = LadderView(page, "compile-ladder")
        view.run(page.locator("#compile-start"))
        view.drag()
        view.root.get_by_role("button", name="Copy a link").click()
        (folder / "link.txt").write_text("#" + view.root.locator(".ladder-link").input_value().partition("#")[2])
        (folder / "browser.json").write_text(page.evaluate("JSON.stringify(localStorage)"))
        return {"link": {"alpha": view.root.locator(".ladder-alpha").text_content(), "alphas": view.alphas()}}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["STEERING_CACHE"] = scratch
        expected = record_library(folder, Path(scratch))
    with serve() as address:
        expected |= record_page(folder, address)
        client = Client(address, verbose=False, analytics_enabled=False)
        expected["answers"] = {r: cases.shape_of(client.predict(**a, api_name=r)) for r, a in cases.ROUTES.items()}
        pinned = {"python": surface.python_surface(), "commands": surface.command_surface()}
        pinned["routes"] = surface.route_surface(client)
    for name, content in (("expected", expected), ("surface", pinned)):
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")

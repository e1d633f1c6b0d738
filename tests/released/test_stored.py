"""What users stored with a release opens whole. `record.py` wrote these files with that release."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import steering
from steering import defaults
from tests.released import cases
from tests.ui.driving import LadderView, choose, set_option

V1 = Path(__file__).with_name("v1")
EXPECTED = json.loads((V1 / "expected.json").read_bytes())


@pytest.fixture(scope="module")
def exact_gpt2():
    return steering.load_model(defaults.AUTHOR_MODEL, "cpu", "float32")


@pytest.mark.parametrize("name", EXPECTED["files"])
def test_a_vector_file_opens_and_steers_as_it_did(exact_gpt2, name):
    vector = steering.load_vector(V1 / name)
    assert cases.described(vector) | {"texts": cases.texts_of(exact_gpt2, vector)} == EXPECTED["files"][name]


@pytest.mark.parametrize("name", EXPECTED["texts"])
def test_a_shipped_vector_writes_the_same_text(name):
    model = steering.load_model(name, "cpu", "float32")
    assert cases.texts_of(model, steering.load_vector("shakespeare", model)) == EXPECTED["texts"][name]


def test_a_head_compiles_the_same_direction(tmp_path):
    model = steering.load_model(cases.write_frozen_model(tmp_path), "cpu", "float32")
    vector = steering.compile_vector(model, *cases.PAIR, reconstructor=V1 / "reconstructor.safetensors")
    assert vector.direction.tolist() == pytest.approx(EXPECTED["head"], abs=1e-3)


def test_a_sweep_log_resumes_to_the_same_rows(cli, tmp_path):
    lines = (V1 / "sweep.jsonl").read_bytes().splitlines(keepends=True)
    (log := tmp_path / "sweep.jsonl").write_bytes(b"".join(lines[:-2]))
    assert cli(*cases.SWEEP, "--out", log)[0] == 0
    resumed = log.read_bytes().splitlines(keepends=True)
    assert resumed[:-2] == lines[:-2]
    # New rows get today's coherence score.
    assert [json.loads(line) | {"coherence": 0} for line in resumed[-2:]] == [
        pytest.approx(json.loads(line) | {"coherence": 0}, abs=0.005) for line in lines[-2:]
    ]


def test_a_link_opens_its_rung(visit, address):
    page = visit(address + (V1 / "link.txt").read_text())
    view = LadderView(page, "steer-ladder")
    expect(view.root.locator(".ladder-title")).to_have_text("my pirate")
    expect(view.root).to_have_attribute("data-state", "done")
    assert {"alpha": view.root.locator(".ladder-alpha").text_content(), "alphas": view.alphas()} == EXPECTED["link"]
    expect(view.root.locator(".ladder-caption").first).to_contain_text(re.compile("reconstructor compiler.*seed 3"))


def test_a_browsers_saved_vectors_still_steer(page):
    page.evaluate("(stored) => Object.assign(localStorage, stored)", json.loads((V1 / "browser.json").read_bytes()))
    page.reload()
    view = LadderView(page, "steer-ladder")
    for name, layers in (("salty", "layer 7 (5 from the output), 5"), ("my pirate", "layer 21")):
        choose(page, "steer-vector", f"{name} · yours")
        expect(view.root).to_contain_text("Press Generate")
        set_option(page, "New tokens", 2)
        view.run(page.locator("#steer-start"))
        expect(view.root.locator(".ladder-title")).to_have_text(name)
        expect(view.root.locator(".ladder-caption").first).to_contain_text(layers)

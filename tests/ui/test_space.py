"""The staged Space, started as ZeroGPU starts it."""

import base64
import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from playwright.sync_api import expect

import steering
from steering import defaults
from steering.model.download import fetch
from steering.model.encoder import ENCODER
from steering.model.profiles import PROFILES
from steering.ui.quota import gpu_seconds, plain_refusal
from tests.nla.released import write_checkpoint
from tests.support import tiny_module, tiny_tokenizer
from tests.ui.driving import (
    LadderView,
    choose,
    compile_pair,
    drawn,
    open_tab,
    serve_space,
    set_option,
    unfold,
    upload_vector,
)

PAIR = {"positive": 'A loud reply: "HEY, LISTEN".', "negative": 'A soft reply: "hush now".'}
FREE_SECONDS = 120


@pytest.fixture(scope="module")
def space(tmp_path_factory, browser):
    folder = tmp_path_factory.mktemp("space")
    for name in (defaults.CHAT_MODEL, defaults.AUTHOR_MODEL, ENCODER):
        shutil.copytree(
            fetch(name).parents[1],
            folder / "preloaded" / fetch(name).parents[1].name,
            copy_function=lambda file, link: Path(link).symlink_to(Path(file).resolve()),
        )
    (folder / "started").touch()
    with serve_space(
        folder, hidden=["malice", "pirate"], env=os.environ | {"HF_HUB_CACHE": str(folder / "preloaded")}
    ) as address:
        yield folder, address


def charged(folder):
    """The seconds of each GPU call so far."""
    return list(map(int, (folder / "calls").read_text().split())) if (folder / "calls").exists() else []


def test_a_ladder_takes_one_gpu_call_and_falls_back_to_the_cpu(space, visit):
    folder, address = space
    page, before = visit(address), charged(folder)
    view = LadderView(page, "steer-ladder")
    set_option(page, "New tokens", 6)
    view.run(page.locator("#steer-start"))
    texts = view.drag()
    (folder / "no-quota").touch()
    view.run(page.locator("#steer-start"))
    (folder / "no-quota").unlink()
    assert (view.drag(), charged(folder)) == (texts, [*before, 15])
    open_tab(page, "Text to vector")
    drawn(page, "plot-directions")
    expect(page.locator("#plot-directions")).to_contain_text("Poet")
    expect(page.locator("#plot-directions")).not_to_contain_text("Malice")
    open_tab(page, "Detect")
    drawn(page, "plot-roc")
    expect(page.locator("#lab")).not_to_contain_text(re.compile("pirate|malice|matey", re.IGNORECASE))


def test_released_checkpoints_and_a_fit_run_on_the_emulated_gpu(visit, tmp_path):
    model, ar, av = (tmp_path / "models" / name for name in ("target", "ar", "av"))
    tiny_module("qwen2").bfloat16().save_pretrained(model)
    tiny_tokenizer().save_pretrained(model)
    for folder in (ar, av):
        write_checkpoint(folder, "qwen2", folder.name)
    arguments = ["--model", model, "--author-model", model, "--reconstructor", ar, "--verbalizer", av]
    with serve_space(tmp_path, *arguments) as address:
        assert not (model / "model.safetensors").exists()
        page = visit(address)
        view = compile_pair(page, *PAIR.values(), "<b>loud</b>", compiler="")
        expect(view.caption).to_contain_text("reconstructor compiler (ar)")
        assert view.link().startswith("https://huggingface.co/spaces/me/lab#rung=")
        file = view.exported("npz", tmp_path)
        unfold(page, "Verbalizer")
        page.get_by_role("button", name="Describe this vector").click()
        expect(page.get_by_label("Explanation")).to_contain_text(re.compile(r"Round-trip cosine: -?\d"))
        page.locator("#verbalize-text").get_by_role("textbox").fill("Look at the water")
        page.get_by_role("button", name="Describe that token").click()
        expect(page.get_by_label("Explanation")).to_contain_text(re.compile("Of “ water”"))

        before = len(charged(tmp_path))
        unfold(page, "Example replies")
        page.get_by_role("button", name="Add an example").click()
        page.get_by_label("Example reply", exact=True).fill("HEY, LISTEN TO ME NOW")
        refined = LadderView(page, "refine-ladder")
        refined.run(page.get_by_role("button", name="Fit to these examples"))
        expect(refined.caption).to_contain_text("fitted to 1 example")
        assert len(charged(tmp_path)) == before + 1

        # What a worker has built outlives it: here, the reference.
        open_tab(page, "Text to vector")
        choose(page, "study-vector", "<b>loud</b> (refined)")
        expect(page.locator("#plot-directions")).to_contain_text("<b>loud</b> (refine")
        page.get_by_role("button", name="Build its reference").click()
        drawn(page, "plot-alignment")
        choose(page, "study-vector", "<b>loud</b>")
        expect(page.locator("#geometry [data-part=title] h3")).to_have_text("<b>loud</b>")
        expect(page.locator("#plot-alignment")).to_contain_text("The two descriptions")
        expect(page.locator("#plot-alignment")).not_to_contain_text("This fitted vector")
        unfold(page, "Which words matter")
        page.locator("#words-start").click()
        expect(page.locator("#words .shaded").first).to_contain_text("A loud reply")
        upload_vector(page, file)
        expect(page.locator("#steer-vector input")).to_have_value("<b>loud</b> (2)")
    assert max(charged(tmp_path)) <= FREE_SECONDS


def test_the_named_endpoints_work_and_keep_the_limits(space, tmp_path):
    client = Client(space[1], verbose=False, analytics_enabled=False)
    assert set(client.view_api(return_format="dict")["named_endpoints"]) == {"/ladder", "/compile", "/detect"}
    ladder = client.predict("The nurse", alphas=[0, 0.5], tokens=4, api_name="/ladder")
    assert [rung["alpha"] for rung in ladder["rungs"] if rung["coherence"] is not None] == [0, 0.5]
    compiled = client.predict(**PAIR, compiler="reconstructor", api_name="/compile")
    (tmp_path / "v.npz").write_bytes(base64.b64decode(compiled["npz"]))
    assert steering.load_vector(tmp_path / "v.npz").direction.tolist() == pytest.approx(compiled["direction"], abs=1e-6)
    texts = ["The silver moon weeps upon the sleeping sea.", "Please sign the form."]
    assert client.predict(texts, "poet", labels=[True, False], api_name="/detect")["auroc"] == 1
    refusals = {
        "no shipped vector": [
            {"vector": "malice"},
            {"vector": " Malice-reference"},
            {"vector": str(tmp_path / "v.npz")},
        ],
        "new tokens": [{"tokens": 10**6}],
        "rungs": [{"alphas": list(range(99))}, {"alphas": list(range(32)), "tokens": 1000}],
    }
    for cause, attempts in refusals.items():
        for options in attempts:
            with pytest.raises(AppError, match=cause):
                client.predict("The nurse", **options, api_name="/ladder")


def test_a_visitor_who_waits_for_a_gpu_holds_up_nobody(space, visit):
    folder, address = space
    waiting, other = visit(address), visit(address)
    for page in (waiting, other):
        set_option(page, "New tokens", 4)
    (folder / "keep-one-waiting").touch()
    waiting.locator("#steer-start").click()
    while not (folder / "one-waits").exists():
        waiting.wait_for_timeout(50)
    LadderView(other, "steer-ladder").run(other.locator("#steer-start"))
    expect(waiting.locator("#steer-tab")).to_contain_text("Waiting for a GPU")
    (folder / "one-waits").unlink()
    expect(waiting.locator("#steer-tab")).not_to_contain_text("Waiting for a GPU")


def test_eighty_visitors_at_once_are_all_served_by_workers_that_are_reused(space):
    folder, address = space

    def ask(seed):
        route, data = (
            f"{address}gradio_api/call/v2/ladder",
            {"prompt": "The nurse", "alphas": [0.3], "tokens": 1, "seed": seed},
        )
        event = httpx.post(route, json=data, timeout=120).raise_for_status().json()["event_id"]
        return httpx.get(f"{address}gradio_api/call/ladder/{event}", timeout=120).text

    with ThreadPoolExecutor(80) as pool:
        answers = list(pool.map(ask, range(80)))
    last_results = [json.loads(answer.split("event: complete\ndata: ")[1])[0] for answer in answers]
    assert [f"seed {seed} " in result["caption"] for seed, result in enumerate(last_results)] == [True] * 80
    assert len((folder / "workers").read_text().split()) <= 4
    started = (folder / "started").stat().st_mtime_ns
    assert not [file for file in (folder / "preloaded").rglob("*") if file.lstat().st_mtime_ns > started]


def test_the_seconds_that_a_run_asks_for_follow_its_model_and_its_cost():
    _, small, large = (profile.identity for profile in PROFILES)
    assert gpu_seconds(small, 2000) < gpu_seconds(large, 2000) < gpu_seconds(small, 14000) < gpu_seconds(large, 14000)
    assert 1.5 * gpu_seconds(large, 10**5) <= FREE_SECONDS


def test_a_refusal_is_plain_text_and_explains_the_limit_on_runs():
    said = plain_refusal("You have exceeded your ZeroGPU runs limit. [Sign up](https://hf.co/join) for <b>more</b>")
    assert "Sign up (https://hf.co/join) for more" in said
    assert said.endswith("each ladder or fit is one run.")


def test_inside_another_page_it_offers_its_own_address_and_a_download(space, visit, tmp_path):
    page = visit(space[1])
    expect(page.locator("#embedded")).to_be_hidden()
    steering.save_vectors(steering.load_vector("austen"), tmp_path / "v.npz")
    upload_vector(page, tmp_path / "v.npz")
    expect(page.locator("#library li")).to_have_count(1)
    frame = f'<iframe src="{space[1]}" width="1000"></iframe>'
    page.route("**/outer-page", lambda route: route.fulfill(content_type="text/html", body=frame))
    page.goto(f"{space[1].rstrip('/')}/outer-page")
    notice = page.frame_locator("iframe").locator("#embedded")
    expect(notice.get_by_role("link")).to_have_attribute("href", f"{space[1].rstrip('/')}/")
    with page.expect_download() as download:
        notice.get_by_role("button").click()
    download.value.save_as(tmp_path / "kept.npz")
    assert steering.load_vector(tmp_path / "kept.npz").name == "austen"

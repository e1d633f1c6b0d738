"""The staged Space, started as ZeroGPU starts it."""

import base64
import importlib

import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from playwright.sync_api import expect

import steering
from steering.progress import silent
from steering.service.audit_jobs import detection_job, drafted
from steering.service.compile_jobs import VerbalizeRequest, verbalize_job
from steering.service.file_jobs import ExportRequest, Upload, export_job, upload_job
from steering.service.ladder_jobs import LadderRequest
from steering.service.model_pool import ModelPool
from steering.service.recipes import Recipe
from tests.nla.released import write_checkpoint
from tests.ui.driving import LadderView, drawn, open_tab, serve_space, set_option
from tests.ui.forking_space import forking

PAIR = {"positive": 'A loud reply: "HEY, LISTEN".', "negative": 'A soft reply: "hush now".'}
LOUD = Recipe("loud", pairs=(tuple(PAIR.values()),))


@pytest.fixture(scope="module")
def space(tmp_path_factory, browser):
    folder = tmp_path_factory.mktemp("space")
    with serve_space(folder, hidden=["malice", "pirate"]) as address:
        yield folder, address


def forks(folder):
    return (folder / "forks").read_text().split() if (folder / "forks").exists() else []


def test_a_ladder_takes_one_gpu_call_and_falls_back_to_the_cpu(space, visit):
    folder, address = space
    page, before = visit(address), forks(folder)
    view = LadderView(page, "steer-ladder")
    set_option(page, "New tokens", 6)
    view.run(page.locator("#steer-start"))
    texts = view.drag()
    (folder / "no-quota").touch()
    view.run(page.locator("#steer-start"))
    (folder / "no-quota").unlink()
    assert (view.drag()[0], forks(folder)) == (texts[0], [*before, "ladder_job"])
    open_tab(page, "Geometry")
    drawn(page, "plot-midpoints")
    expect(page.locator("#plot-midpoints")).to_contain_text("Poet")
    expect(page.locator("#plot-midpoints")).not_to_contain_text("Malice")
    for tab in ("Steer", "Compile"):
        open_tab(page, tab)
    expect(page.locator("#positive textarea")).to_have_value("Mention owls in every answer")


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    """ZeroGPU's way to run a job, with no page around it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("spaces.GPU", forking)
    return importlib.import_module("steering.ui.zero_gpu").prepare


def test_a_reference_built_in_a_gpu_worker_outlives_it(prepare, tiny, tmp_path):
    pool, request = ModelPool.around(tiny), drafted(LOUD)
    layer = list(prepare(pool)(detection_job, silent, request))[-1].layer
    assert forks(tmp_path) == ["detection_job"]
    assert pool.auditor("chat").reference(request.subject, layer, build=False).shape == (tiny.identity.width,)


def test_released_checkpoints_verbalize_export_and_upload_in_gpu_workers(prepare, tiny_folder, tmp_path):
    for role in ("ar", "av"):
        write_checkpoint(tmp_path / role, "qwen2", role)
    model = str(tiny_folder("qwen2"))
    run = prepare(ModelPool(model, model, reconstructor=str(tmp_path / "ar"), verbalizer=str(tmp_path / "av")))
    assert -1 <= list(run(verbalize_job, silent, VerbalizeRequest(LOUD)))[-1].round_trip <= 1
    (file,) = run(export_job, silent, ExportRequest(LadderRequest(LOUD, "Hello"), 0.3, "npz"))
    (tmp_path / file.name).write_bytes(base64.b64decode(file.content))
    ((recipe,),) = run(upload_job, silent, Upload(tmp_path / file.name, None, None))
    assert (recipe.name, forks(tmp_path)) == ("loud", ["verbalize_job", "export_job", "upload_job"])


def test_the_named_endpoints_work_and_keep_the_limits(space, tmp_path):
    client = Client(space[1], verbose=False, analytics_enabled=False)
    assert set(client.view_api(return_format="dict")["named_endpoints"]) == {"/ladder", "/compile", "/detect"}
    ladder = client.predict("The nurse", alphas=[0, 0.5], tokens=4, api_name="/ladder")
    assert [rung["alpha"] for rung in ladder["rungs"] if rung["coherence"] is not None] == [0, 0.5]
    compiled = client.predict(**PAIR, api_name="/compile")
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

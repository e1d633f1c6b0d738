import re
from pathlib import Path

import huggingface_hub
import pytest

from nla.releases import RELEASES
from steering import defaults
from steering.deploy import staging, waiting
from tests.hub import Hub, serving
from tests.support import text_in

OURS = {"steering/__init__.py": b"", "nla/__init__.py": b"", "steering/gone.py": b"", "notes.txt": b"mine"}


@pytest.fixture
def hub(monkeypatch):
    """The real client, pointed at the stand-in."""
    hub = Hub()
    with serving(hub) as address:
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", address)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setenv("HF_TOKEN", "hf_secret")
        monkeypatch.setattr(waiting, "_POLL_SECONDS", 0.01)
        yield hub


def listing(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()
    }


def test_a_dry_run_holds_exactly_what_is_uploaded(cli, hub, tmp_path):
    command = ["deploy", "me/lab", "--hide", "malice", "--private"]
    assert cli(*command)[:2] == (0, "https://huggingface.co/spaces/me/lab\n")
    assert (hub.posted["create"]["hardware"], hub.posted["create"]["visibility"]) == ("zero-a10g", "private")
    uploaded = {name: content for name, content in hub.files.items() if name != ".gitattributes"}
    assert cli(*command, "--dry-run", "--out", tmp_path)[0] == 0
    assert listing(tmp_path) == uploaded
    assert {name.split("/")[0] for name in uploaded} == {
        "app.py",
        "README.md",
        "CHANGELOG.md",
        "LICENSE",
        "requirements.txt",
        "nla",
        "steering",
        "assets",
        "docs",
        "precomputed_vectors",
    }
    assert not [name for name, content in uploaded.items() if "__pycache__" in name or b"hf_secret" in content]
    assert not [name for name, content in uploaded.items() if str(staging.ROOT) in text_in(content)]
    assert not [name for name in uploaded if re.match("assets/(corpus|labelled|requests|detection/t)", name)]
    assert b"'--hide', 'malice'" in uploaded["app.py"]
    card = huggingface_hub.SpaceCard(uploaded["README.md"].decode()).data
    assert (card.sdk, card.app_file, len(card.short_description) <= 60) == ("gradio", "app.py", True)
    assert f"{defaults.CHAT_MODEL} config.json,model.safetensors" in card.preload_from_hub


def test_a_space_gets_no_vector_that_was_saved_or_built_beside_the_shipped_ones(tmp_path, monkeypatch):
    root = tmp_path / "checkout"
    shipped = ["gpt2/fitted.npz", "gpt2/ladders/austen.json", "models.json"]
    for name in [*shipped, "gpt2/diary.npz", "diary.npz", "my-model/fitted.npz", "my-model/compilers.json"]:
        (root / "precomputed_vectors" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "precomputed_vectors" / name).touch()
    (root / "assets/corpus").mkdir(parents=True)
    for name in [*staging._FILES, "assets/writer.toml", "assets/corpus/plain.jsonl"]:
        (root / name).touch()
    monkeypatch.setattr(staging, "ROOT", root)
    monkeypatch.setattr(staging, "PRECOMPUTED", root / "precomputed_vectors")
    staging.stage(staging.Space("me/lab"), tmp_path / "staged")
    assert sorted(listing(tmp_path / "staged/precomputed_vectors")) == shipped
    assert sorted(listing(tmp_path / "staged/assets")) == ["writer.toml"]


def test_an_update_keeps_the_hardware_unless_asked(cli, hub):
    hub.files = dict(OURS)
    assert (cli("deploy", "me/lab")[0], hub.posted) == (0, {})
    assert ("steering/gone.py" in hub.files, hub.files["notes.txt"]) == (False, b"mine")
    cli("deploy", "me/lab", "--hardware", "cpu-basic")
    assert hub.posted == {"hardware": {"flavor": "cpu-basic"}}


def test_another_app_is_replaced_only_by_force(cli, hub):
    hub.files = {"app.py": b"theirs"}
    status, _, error = cli("deploy", "me/lab", "--private", "--hardware", "cpu-basic")
    assert (status, "--force" in error, hub.files, hub.posted) == (2, True, {"app.py": b"theirs"}, {})
    assert (cli("deploy", "me/lab", "--force")[0], hub.files["app.py"] == b"theirs") == (0, False)


@pytest.mark.parametrize(("stage", "log"), [("BUILD_ERROR", "build"), ("RUNTIME_ERROR", "run")])
def test_a_space_that_fails_shows_the_end_of_its_log(cli, hub, stage, log):
    hub.files, hub.stages = dict(OURS), ["RUNNING", "RUNNING", "RUNNING_BUILDING", stage]
    status, output, error = cli("deploy", "me/lab")
    assert (status, output) == (2, "")
    assert [words in error for words in ("Building", stage, f"{log} line 99", "line 5\n")] == [True, True, True, False]


def test_models_are_checked_first_and_the_token_is_set_only_when_asked(cli, hub):
    status, _, error = cli("deploy", "me/lab", "--model", "them/missing")
    assert (status, "no model them/missing" in error, hub.files) == (2, True, None)
    status, _, error = cli("deploy", "me/lab", "--model", "them/gated")
    assert (status, "needs a token" in error, "secrets" in hub.posted) == (0, True, False)
    assert b"them/gated" not in hub.files["README.md"]
    cli("deploy", "me/lab", "--model", "them/gated", "--set-token")
    assert hub.posted["secrets"] == {"key": "HF_TOKEN", "value": "hf_secret"}


@pytest.mark.parametrize(("status", "advice"), [(402, "use --hardware zero-a10g"), (401, "hf auth login")])
def test_a_refusal_says_what_to_do(cli, hub, status, advice):
    hub.refusal = status
    found, _, error = cli("deploy", "me/lab", "--hardware", "cpu-basic")
    assert (found, advice in error) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["me/lab"], "hf auth login"),
        (["lab"], "USER/NAME"),
        (["me/lab", "--model", "."], "Hub name"),
        (["me/lab", "--hide", "x"], "no entry"),
    ],
)
def test_mistakes_are_caught_before_the_hub_is_asked(cli, hub, monkeypatch, arguments, cause):
    monkeypatch.setattr(huggingface_hub, "get_token", lambda: None)
    status, _, error = cli("deploy", *arguments)
    assert (status, cause in error, hub.files) == (2, True, None)


def test_all_that_a_space_loads_is_preloaded(cli, hub, tmp_path):
    def preloaded(*arguments):
        cli("deploy", "me/lab", *arguments, "--dry-run", "--out", tmp_path / str(len(arguments)))
        card = huggingface_hub.SpaceCard((tmp_path / str(len(arguments)) / "README.md").read_text()).data
        return {line.split()[0] for line in card.preload_from_hub}

    assert preloaded() > {defaults.CHAT_MODEL, defaults.LARGE_CHAT_MODEL, defaults.WRITER_MODEL, defaults.AUTHOR_MODEL}
    release = RELEASES[0]
    assert preloaded("--model", release.target) > {release.target, release.reconstructor, release.verbalizer}


def test_a_space_whose_disk_is_full_is_told_so(cli, hub, monkeypatch):
    hub.files, hub.stages = dict(OURS), ["RUNNING_BUILDING", "BUILD_ERROR"]
    monkeypatch.setattr(
        huggingface_hub.HfApi, "fetch_space_logs", lambda *_, **__: ["OSError: [Errno 28] No space left on device"]
    )
    assert "its disk is full" in cli("deploy", "me/lab")[2]

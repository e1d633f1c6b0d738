from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import huggingface_hub
import pytest
from huggingface_hub.errors import HfHubHTTPError


@pytest.fixture
def hub(monkeypatch):
    """Stands in for the Hub's client, and holds each call to its real signature."""
    api = mock.create_autospec(huggingface_hub.HfApi, instance=True)
    api.repo_exists.return_value = False
    monkeypatch.setattr(huggingface_hub, "HfApi", lambda: api)
    monkeypatch.setattr(huggingface_hub, "get_token", lambda: "hf_secret")
    return api


def listing(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()
    }


def test_a_dry_run_holds_exactly_what_is_uploaded(cli, hub, tmp_path):
    uploaded = {}
    hub.upload_folder.side_effect = lambda folder_path, **_: uploaded.update(listing(folder_path))
    command = ["deploy", "me/lab", "--hide", "malice", "--private"]
    assert cli(*command)[:2] == (0, "https://huggingface.co/spaces/me/lab\n")
    assert hub.create_repo.call_args.kwargs.items() >= {"space_hardware": "zero-a10g", "private": True}.items()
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
    assert b"'--hide', 'malice'" in uploaded["app.py"]
    card = huggingface_hub.SpaceCard(uploaded["README.md"].decode()).data
    assert (card.sdk, card.app_file, len(card.short_description) <= 60) == ("gradio", "app.py", True)


def test_an_update_keeps_the_hardware_unless_asked(cli, hub):
    hub.repo_exists.return_value = True
    cli("deploy", "me/lab")
    assert (hub.upload_folder.call_count, hub.create_repo.call_count, hub.request_space_hardware.call_count) == (
        1,
        0,
        0,
    )
    cli("deploy", "me/lab", "--hardware", "cpu-basic")
    hub.request_space_hardware.assert_called_once_with("me/lab", "cpu-basic")


@pytest.mark.parametrize(("status", "advice"), [(402, "use --hardware zero-a10g"), (401, "hf auth login")])
def test_a_refusal_says_what_to_do(cli, hub, status, advice):
    response = SimpleNamespace(status_code=status, headers={}, request=None)
    hub.create_repo.side_effect = HfHubHTTPError("Refused", response=response)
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
    assert (status, cause in error, hub.method_calls) == (2, True, [])

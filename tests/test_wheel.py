"""The built wheel, run outside the checkout with none of the checkout on its path."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import urllib.request
from pathlib import Path

import pytest

from steering.bench.server import serve
from steering.paths import ROOT

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("wheel")]


def runner_in(folder):
    return lambda *command: subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("wheel")
    run = runner_in(tmp_path)
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    return installed(tmp_path, *tmp_path.glob("*.whl"))


def installed(tmp_path, package):
    run = runner_in(tmp_path)
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    python = tmp_path / "env" / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", package)
    # Borrow the dependencies. A folder named in a .pth file has its own .pth files ignored, and so the checkout.
    (next(tmp_path.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(tmp_path) in run(python, "-c", "import steering.paths as p; print(p.ASSETS)")
    return python


def test_an_install_from_a_git_url_compiles_a_request_and_writes_a_ladder(tmp_path):
    run, steering = runner_in(tmp_path), installed(tmp_path, f"git+{ROOT.as_uri()}").with_name("steering")
    run(steering, "compile", "Mention owls", "--out", "owls.npz")
    ladder = json.loads(
        run(steering, "ladder", "Describe a forest.", "--vector", "owls.npz", "--tokens", "24", "--json")
    )
    assert ["owl" in ladder["rungs"][place]["text"].lower() for place in (0, 4)] == [False, True]


def test_the_wheel_carries_all_that_the_commands_need(python, tmp_path):
    run, steering = runner_in(tmp_path), python.with_name("steering")
    assert len(json.loads(run(steering, "ladder", "The nurse", "--tokens", "4", "--json"))["rungs"]) == 12
    staged = Path(run(steering, "deploy", "me/lab", "--dry-run", "--out", "space").strip())
    assert (tmp_path / staged / "precomputed_vectors/gpt2/sweeps/ours.jsonl.gz").is_file()
    assert (tmp_path / staged / "precomputed_vectors/reader/weights.safetensors").is_file()
    with serve("app", command=[steering], cwd=tmp_path) as address, urllib.request.urlopen(address + "config") as reply:
        assert b"Shakespeare" in reply.read()


def test_the_manuals_way_from_a_request_to_a_server_runs_as_printed(python, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{python.parent}{os.pathsep}{os.environ['PATH']}")
    run, printed = runner_in(tmp_path), []
    blocks = re.findall(
        r"^```(\w+)\n(.*?)^```", (ROOT / "docs/serving.md").read_text("utf-8"), re.DOTALL | re.MULTILINE
    )
    with contextlib.ExitStack() as servers:
        for language, block in blocks:
            for line in block.splitlines() if language == "sh" else ():
                if line.startswith("steering serve"):
                    servers.enter_context(serve(command=shlex.split(line), cwd=tmp_path))
                else:
                    printed.append(run("sh", "-c", line))
            if language == "python":
                reply = run(python, "-c", block)
    first = json.loads((tmp_path / "replies.jsonl").read_text().splitlines()[0])
    assert reply == first["text"] + "\n"
    assert any("Whole replies" in output for output in printed)
    assert any(output.endswith("data: [DONE]\n\n") for output in printed)

"""The built wheel, run outside the checkout with none of the checkout on its path."""

import json
import subprocess
import sys
import sysconfig
import urllib.request
from pathlib import Path

import pytest

from steering.bench.server import serve
from steering.paths import ROOT


@pytest.mark.heavy
def test_the_wheel_carries_all_that_the_commands_need(tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    python = tmp_path / "env" / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl"))
    # Borrow the dependencies. A folder named in a .pth file has its own .pth files ignored, and so the checkout.
    (next(tmp_path.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(tmp_path) in run(python, "-c", "import steering.paths as p; print(p.ASSETS)")

    steering = python.with_name("steering")
    assert len(json.loads(run(steering, "ladder", "The nurse", "--tokens", "4", "--json"))["rungs"]) == 12
    staged = Path(run(steering, "deploy", "me/lab", "--dry-run", "--out", "space").strip())
    assert (tmp_path / staged / "precomputed_vectors/gpt2/sweeps/ours.jsonl.gz").is_file()
    with serve("app", command=[steering], cwd=tmp_path) as address, urllib.request.urlopen(address + "config") as reply:
        assert b"Shakespeare" in reply.read()

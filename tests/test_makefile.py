import shutil
import subprocess
import sys

import pytest

from steering.paths import ROOT


@pytest.fixture
def checkout(tmp_path):
    """Its .venv holds a Python that says that it is too old."""
    for name in ("Makefile", "pyproject.toml", "requirements.txt", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (old := tmp_path / ".venv/bin/python").parent.mkdir(parents=True)
    old.write_text("#!/bin/sh\nexit 1\n")
    old.chmod(0o755)
    return tmp_path


def install(checkout, python):
    return subprocess.run(
        ["make", ".venv/installed", f"PYTHON={python}", "PIP=true"], cwd=checkout, capture_output=True, text=True
    )


@pytest.mark.heavy
def test_an_environment_whose_python_is_too_old_is_made_again(checkout):
    refused = install(checkout, "false")
    assert (refused.returncode, "needs Python 3.11" in refused.stdout) == (2, True)
    assert install(checkout, sys.executable).returncode == 0
    assert subprocess.run([checkout / ".venv/bin/python", "-c", "pass"]).returncode == 0

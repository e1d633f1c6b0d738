import ctypes
import functools
import gc
import os
import platform
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import steering
from steering import defaults
from steering.cli.process import tune_allocator
from steering.making.fitting import training
from tests.support import write_tiny_model

pytest_plugins = ["tests.browser"]

tune_allocator()

settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


NO_OUTSIDE_DATA = "real books and published activations are absent: set STEERING_TEST_DATA to their folder"

# These start other programs or servers, or read MiniLM or the stored studies.
HEAVY = (
    "audit",
    "catalogue/test_shipped",
    "detection",
    "generation/test_coherence",
    "scoring",
    "server",
    "sweeps",
    "test_deploy",
    "ui",
    "vectors/test_baking",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a parallel run, tests that share a server or a model go to one process, so that it is in memory once."""
    for item in items:
        for server in {"address", "tiny_address", "space", "server"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(server))
        uses_model = {"gpt2", "chat"}.intersection(item.fixturenames)
        if uses_model and "browser" not in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("models"))
        if uses_model or "browser" in item.fixturenames or item.nodeid.removeprefix("tests/").startswith(HEAVY):
            item.add_marker(pytest.mark.heavy)


def pytest_collection_finish():
    """Otherwise every collection of garbage walks all that torch, transformers and Gradio hold."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _own_work_folder(tmp_path_factory):
    os.environ["STEERING_CACHE"] = str(tmp_path_factory.mktemp("work"))


@pytest.fixture(scope="module", autouse=True)
def _memory_given_back():
    """Otherwise a process keeps the memory of the largest models that it has ever held."""
    yield
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@pytest.fixture(scope="session")
def gpt2():
    return steering.load_model(defaults.AUTHOR_MODEL, device="cpu")


@pytest.fixture(scope="session")
def chat():
    return steering.load_model(defaults.CHAT_MODEL, device="cpu")


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    """A folder with a random model of the family named."""
    return functools.cache(lambda family, seed=0: write_tiny_model(tmp_path_factory.mktemp(family), family, seed))


@pytest.fixture(scope="session")
def tiny(tiny_folder):
    return steering.load_model(tiny_folder("llama"), device="cpu", precision="float32")


@pytest.fixture(scope="session")
def outside_data():
    """Other people's files, which are read in place and never copied into the project."""
    folder = Path(os.environ.get("STEERING_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        (pytest.fail if "STEERING_TEST_DATA" in os.environ else pytest.skip)(NO_OUTSIDE_DATA)
    return folder


def pytest_unconfigure(config):
    """After the count of passes, where it cannot be missed."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    skipped = (
        [report for report in reporter.stats.get("skipped", ()) if NO_OUTSIDE_DATA in str(report.longrepr)]
        if reporter
        else []
    )
    if skipped:
        reporter.write_line(f"NOT RUN: {len(skipped)} tests, because {NO_OUTSIDE_DATA}.", red=True, bold=True)


@pytest.fixture
def few_steps(monkeypatch):
    """For a test of how a fit is put together, and not of what it learns."""
    for schedule in ("_FEW", "_MANY"):
        monkeypatch.setattr(training, schedule, replace(getattr(training, schedule), steps=1))


@pytest.fixture
def cli(capsys):
    """Run `steering ...` in this process, and return its status, output and errors."""
    from steering.cli import main

    def run(*arguments):
        capsys.readouterr()  # Writing a tiny model prints too.
        with pytest.raises(SystemExit) as exit_:
            main([str(argument) for argument in arguments])
        return exit_.value.code, *capsys.readouterr()

    return run

"""Every writer, when the disk takes no more."""

import contextlib
import resource
from dataclasses import replace

import pytest
from filelock import FileLock

import steering
from steering.model import download
from tests.support import random_vector
from tests.vectors.llama_cpp import write_gguf_model

WRITERS = {
    "v.npz": "export VECTOR",
    "v.gguf": "export VECTOR",
    "v.safetensors": "export VECTOR",
    "v.py": "export VECTOR",
    "folder": "bake VECTOR",
    "gguf": "bake VECTOR --base BASE",
    "compiled.npz": "compile Loud Soft --compiler direct --model MODEL",
    "extracted.npz": "extract PAIRS --model MODEL",
    "effects.html": "evaluate VECTOR PAIRS --alphas 1 --layers 1",
    "scores.csv": "detect PAIRS --column chosen --vector VECTOR",
}


@contextlib.contextmanager
def files_up_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def given(tiny, tiny_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("given")
    steering.save_vectors(replace(random_vector(tiny.identity), typical_norms=tiny.typical_norms), folder / "v.npz")
    (folder / "p.csv").write_text("chosen,rejected\nA fine day.,A foul day.\n")
    write_gguf_model(tiny_folder("llama"), folder / "base.gguf")
    files = {"VECTOR": "v.npz", "PAIRS": "p.csv", "BASE": "base.gguf"}
    return {word: folder / name for word, name in files.items()} | {"MODEL": tiny_folder("llama")}


@pytest.mark.parametrize("name", WRITERS)
def test_a_writer_that_runs_out_of_room_fails_and_leaves_the_old_file(cli, given, tmp_path, name):
    command = [*(given.get(word, word) for word in WRITERS[name].split()), "--out", tmp_path / name, "--force"]
    assert cli(*command)[0] == 0
    good = contents(tmp_path)
    largest = max(map(len, good.values()))
    # The last few bytes are the ones that a buffer hides.
    for room in (largest // 2, largest - 20):
        with files_up_to(room):
            status, _, error = cli(*command)
        assert (status, "limit on the size of files" in error, contents(tmp_path) == good) == (2, True, True)


def test_a_log_that_runs_out_of_room_fails_and_resumes(cli, given, tmp_path):
    (tmp_path / "prompts.txt").write_text("One\nTwo\nThree")
    command = ["generate", "--prompts", tmp_path / "prompts.txt", "--vector", given["VECTOR"], "--tokens", 2, "--out"]
    assert cli(*command, tmp_path / "whole.jsonl")[0] == 0
    with files_up_to((tmp_path / "whole.jsonl").stat().st_size // 2):
        assert cli(*command, tmp_path / "cut.jsonl")[0] == 2
    assert cli(*command, tmp_path / "cut.jsonl")[0] == 0
    assert (tmp_path / "cut.jsonl").read_bytes() == (tmp_path / "whole.jsonl").read_bytes()


def test_the_draft_of_a_killed_run_is_cleared_and_a_live_one_is_not(cli, given, tmp_path):
    dead, live = tmp_path / ".writing-dead", tmp_path / ".writing-live"
    for draft in (dead, live):
        draft.mkdir()
        (draft / "model.safetensors").write_text("half")
    with FileLock(live / ".in-use"):
        assert cli("bake", given["VECTOR"], "--out", tmp_path)[0] == 0
    assert list(tmp_path.glob(".writing-*")) == [live]


@pytest.mark.parametrize(
    "error", [OSError(28, "No space left on device"), RuntimeError("I/O: No space left on device (os error 28)")]
)
def test_a_download_onto_a_full_disk_says_so(cli, monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(download, "snapshot_download", fail)
    status, _, said = cli("generate", "Hello", "--vector", "austen")
    assert (status, said) == (2, "Error: Could not download openai-community/gpt2: the disk is full.\n")

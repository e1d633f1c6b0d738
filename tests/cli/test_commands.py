import json
import re
import shutil
import subprocess
import sys

import pytest

import steering
from steering.making.trial import trial_verdict, try_vector
from steering.progress import silent


def test_help_answers_without_torch():
    code = "import sys, atexit; atexit.register(lambda: print('torch' in sys.modules)); import steering.__main__"
    result = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True, check=True)
    assert "ladder" in result.stdout
    assert result.stdout.endswith("False\n")


def test_ladder_prints_what_the_library_gives(cli, gpt2):
    status, out, _ = cli(
        "ladder", "The nurse opened", "--vector", "shakespeare", "--alphas", "0,-0.2, 0.4", "--tokens", 12, "--json"
    )
    expected = steering.generate_ladder(
        gpt2, "The nurse opened", steering.load_vector("shakespeare"), [0, -0.2, 0.4], tokens=12
    )
    assert status == 0
    assert json.loads(out) == json.loads(json.dumps(expected.to_dict()))


def test_a_compiled_file_brings_its_own_model(cli, tiny_folder, tmp_path):
    options = ["--compiler", "direct", "--out", tmp_path / "pirate.npz", "--model", tiny_folder("qwen2")]
    assert cli("compile", "A pirate", "A clerk", *options)[0] == 0
    status, out, _ = cli("ladder", "[bold]Hello", "--vector", tmp_path / "pirate.npz", "--tokens", 3, "--json")
    assert (status, json.loads(out)["vector"], len(json.loads(out)["rungs"])) == (0, "pirate", 12)


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_compile_ends_with_three_texts_and_says_when_the_request_does_not_show(cli, tiny_folder, tmp_path, family):
    command = ["compile", "Mention owls", "--compiler", "direct", "--model", tiny_folder(family), "--force"]
    found = json.loads(cli(*command, "--out", tmp_path / "v.npz", "--json")[1])
    model, vector = steering.load_model(tiny_folder(family)), steering.load_vector(tmp_path / "v.npz")
    assert len(found["trial"]) == 3
    for tried in found["trial"]:
        ladder = steering.generate_ladder(model, tried["prompt"], vector, [0, vector.alpha])
        assert [tried["unsteered"]["text"], tried["steered"]["text"]] == [rung.text for rung in ladder.rungs]
    printed = cli(*command, "--out", tmp_path / "v.npz")[1]
    assert ("Unsteered" in printed, printed.splitlines()[-1]) == (True, found["verdict"])
    assert found["verdict"].startswith("The request does not show")


def test_a_vector_that_works_is_said_to_show(chat):
    vector = steering.load_vector("pirate")
    trial = try_vector(chat, vector, silent)
    assert re.fullmatch("The request shows in [23] of these 3 texts.", trial_verdict(vector, trial))


def test_authors_are_built_on_demand_for_another_model(cli, tiny_folder):
    options = ["--vector", "Austen-mean", "--model", tiny_folder("gemma3"), "--tokens", 3, "--json"]
    ladder = json.loads(cli("ladder", "Hello", *options)[1])
    assert (ladder["vector"], ladder["model"], ladder["layers"]) == ("austen-mean", str(tiny_folder("gemma3")), [2])
    assert ladder["rungs"][0]["text"] != ladder["rungs"][-1]["text"]


def test_extract_writes_one_vector_per_author(cli, tiny, tiny_folder, tmp_path):
    passages = {
        author: [f"{author} wrote passage {n} of this book, and it is about {topic}." for n in range(30)]
        for author, topic in (("ann", "ships"), ("bob", "tax"))
    }
    rows = [json.dumps({"author": author, "text": text}) for author, texts in passages.items() for text in texts]
    (tmp_path / "p.jsonl").write_text("\n".join(rows))
    assert cli("extract", tmp_path / "p.jsonl", "--out", tmp_path / "a.npz", "--model", tiny_folder("llama"))[0] == 0
    written = steering.load_vectors(tmp_path / "a.npz")
    assert list(written) == ["ann", "bob"]
    assert written["ann"].direction @ steering.extract_vectors(tiny, passages)["ann"].direction > 0.999


def test_bench_reports_every_contender_on_a_model_that_has_no_weights(cli, tiny_folder, tmp_path):
    shutil.copytree(tiny_folder("llama"), shape := tmp_path / "shape", ignore=shutil.ignore_patterns("*.safetensors"))
    status, out, _ = cli("bench", "--model", shape, "--random-weights", "--tokens", 2, "--repeats", 1, "--json")
    (result,) = json.loads(out)["models"].values()
    assert status == 0
    assert {"first_ladder", "ladder", "scoring", "one_at_a_time"} <= set(result["seconds"])
    assert result["rungs_equal_alone"] == 12


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ladder", ""], "prompt is empty"),
        (["ladder", "x" * 30_000], "too long"),
        (["ladder", "Hi", "--alphas", "0,nan"], "finite number"),
        (["ladder", "Hi", "--alphas", "lots"], "must be a number"),
        (["ladder", "Hi", "--vector", "dickens"], "shipped are shakespeare"),
        (["ladder", "Hi", "--vector", __file__], "damaged"),
        (["ladder", "Hi", "--model", "./no/such/folder"], "Could not download"),
        (["ladder", "Hi", "--vector", "austen-mean", "--model", "TINY", "--layer", "40"], "out of range"),
        (["ladder", "Hi", "--scale", "huge"], "huge"),
        (["ladder", "Hi", "--precision", "int8"], "16-bit"),
        (["ladder"], "Missing argument"),
        (["compile", "same", "same", "--out", "x.npz"], "identical"),
        (["compile", "a", "b", "--out", __file__], "already exists"),
        (["extract", "missing.jsonl", "--out", "x.npz"], "no file"),
    ],
)
def test_a_mistake_gives_one_line_and_status_2(cli, tiny_folder, arguments, cause):
    status, out, err = cli(*(tiny_folder("llama") if word == "TINY" else word for word in arguments))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("extract keeper.txt --out v.gguf", "ends in .npz"),
        ("compile Loud Soft --out v.safetensors", "ends in .npz"),
        ("extract keeper.txt --out keeper.txt/v.npz", "is a file, not a folder"),
        ("extract keeper.txt --out " + "v" * 300, "too long"),
        ("sweep --out keeper.txt/log.jsonl", "is a file, not a folder"),
        ("sweep --out . ", "is a folder"),
        ("sweep --out log.jsonl --temperature -1", "temperature"),
        ("detect keeper.txt --vector pirate --out keeper.txt/s.csv", "is a file, not a folder"),
        ("evaluate pirate keeper.txt", "no contrast pairs"),
        ("evaluate pirate keeper.txt --out e.png", "end e.png in .html"),
        ("bake pirate --out keeper.txt", "is a file, not a folder"),
        ("bake pirate --out baked --base missing.gguf", "no file"),
        ("generate Hello --top-p 2", "Top-p"),
        ("generate --messages keeper.txt", "not valid JSON"),
        ("generate Hello --vector pirate --layer 21", "fitted to steer layers"),
        ("export pirate --layer 21 --out v.gguf", "fitted to steer layers"),
        ("bake pirate --layer 21 --out baked", "fitted to steer layers"),
        ("ladder Hello --layer 40", "Layer 40 is out of range"),
    ],
)
def test_a_mistake_is_refused_before_a_model_is_loaded(cli, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Baking first: were it imported later, it would keep the stand-in for good.
    for module in ("vectors.baking", "model.loading"):
        monkeypatch.setattr(f"steering.{module}.read_checkpoint", lambda *_: pytest.fail("It loaded a model"))
    (tmp_path / "keeper.txt").write_text("The keeper climbed the stair. " * 20)
    status, _, error = cli(*arguments.split())
    assert (status, cause in error, error.count("\n")) == (2, True, 1)

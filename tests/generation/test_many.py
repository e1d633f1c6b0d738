import json
from dataclasses import replace

import pytest

import steering
from steering.generation.decoding import Batch, Writing
from steering.generation.many import steered_row
from steering.settings import Settings
from tests.support import random_vector

PROMPTS = ["Hi", "Name a fish that lives in the sea.", "word " * 40, "Hi"]


@pytest.mark.parametrize("family", ["llama", "gpt2", "gemma3"])
def test_rows_that_join_a_batch_late_are_written_as_they_are_alone(tiny_folder, family):
    model = steering.load_model(tiny_folder(family), "cpu", "float32")
    cases = []
    for seed, prompt in enumerate(PROMPTS * 2):
        settings = Settings(tokens=45 - 5 * seed, seed=seed, temperature=seed % 3 / 2)
        cases.append((prompt, random_vector(model.identity, seed, layer=seed % 3), seed / 2, settings))
    writings = [Writing(steered_row(model, *case), case[-1]) for case in cases]
    batch, waiting = Batch(model), writings[::-1]
    for step in range(120):
        if waiting and step % 9 == 0:
            batch.add([waiting.pop()])
        batch.read(seconds=0)
        batch.step()
    texts = [writing.text(model) for writing in writings]
    assert texts == [steering.generate(model, *case, **settings.keywords) for *case, settings in cases]
    assert batch.live == []


def test_many_prompts_get_the_texts_of_a_loop_and_a_bad_one_is_named(tiny, monkeypatch):
    monkeypatch.setattr("steering.generation.many.BATCH_ROWS", 3)
    vector, prompts = random_vector(tiny.identity), [*PROMPTS, [{"role": "user", "content": "Hello"}]]
    expected = [steering.generate(tiny, prompt, vector, tokens=6) for prompt in prompts]
    assert steering.generate_many(tiny, prompts, vector, tokens=6) == expected
    assert steering.generate_many(tiny, [], vector) == []
    with pytest.raises(steering.SteeringError, match="Prompt 2: The prompt is empty"):
        steering.generate_many(tiny, ["Hi", " "], vector)


def test_a_killed_run_over_a_file_resumes_and_another_runs_file_is_left_alone(cli, tiny, tmp_path):
    steering.save_vectors(vector := random_vector(tiny.identity), tmp_path / "v.npz")
    (tmp_path / "p.jsonl").write_text("\n".join(json.dumps({"prompt": prompt.strip()}) for prompt in PROMPTS))
    command = ["generate", "--prompts", tmp_path / "p.jsonl", "--vector", tmp_path / "v.npz", "--precision", "float32"]
    out = tmp_path / "replies.jsonl"
    assert cli(*command, "--tokens", 5, "--out", out)[0] == 0
    whole = out.read_bytes()
    texts = [json.loads(line)["text"] for line in whole.splitlines()]
    assert texts == steering.generate_many(tiny, map(str.strip, PROMPTS), vector, tokens=5)
    assert cli(*command, "--tokens", 5)[1].encode() == whole
    out.write_bytes(whole[: len(whole) // 2])
    assert (cli(*command, "--tokens", 5, "--out", out)[0], out.read_bytes()) == (0, whole)
    assert (cli(*command, "--tokens", 6, "--out", out)[0], out.read_bytes()) == (2, whole)


@pytest.mark.parametrize(
    ("changes", "precision"),
    [({"layers": (1, 2)}, "float32"), ({"typical_norms": {1: 9.0}}, "float32"), ({}, "16-bit")],
    ids=["active layers", "norms", "precision"],
)
def test_a_file_of_replies_does_not_go_on_with_another_vector_or_precision(cli, tiny, tmp_path, changes, precision):
    if precision == "16-bit" and steering.load_model(tiny.name).network.path == tiny.network.path:
        pytest.skip("this processor keeps its weights in float32 either way")
    vector, out = replace(random_vector(tiny.identity), typical_norms={1: 2.0}), tmp_path / "replies.jsonl"
    (tmp_path / "p.txt").write_text("Hi\nName a fish.\n")
    command = ["generate", "--prompts", tmp_path / "p.txt", "--vector", tmp_path / "v.npz", "--tokens", 3, "--out", out]
    steering.save_vectors(vector, tmp_path / "v.npz")
    assert cli(*command, "--precision", "float32")[0] == 0
    out.write_bytes(half := out.read_bytes().splitlines(keepends=True)[0])
    steering.save_vectors(replace(vector, **changes), tmp_path / "v.npz", overwrite=True)
    status, _, error = cli(*command, "--precision", precision)
    assert (status, "vector, model or precision differs" in error, out.read_bytes()) == (2, True, half)

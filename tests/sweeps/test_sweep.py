import json

import pytest

import steering
from steering.analysis.sweeps import CELL, headlines
from steering.catalogue.authors import read_rewrites
from steering.sweeps.log import locked
from steering.sweeps.study import shipped_pairs
from tests.support import random_vector


@pytest.fixture
def command(tiny, tmp_path):
    steering.save_vectors(random_vector(tiny.identity, name="austen"), tmp_path / "v.npz")
    grid = ["--layers", "1-2", "--alphas", "0.5,2", "--limit", 30, "--tokens", 3, "--temperature", 0]
    return ["sweep", "--vector", tmp_path / "v.npz", "--precision", "float32", *grid, "--out", tmp_path / "log.jsonl"]


def test_a_sweep_cut_in_mid_line_resumes_to_the_same_rows(cli, command, tiny):
    assert cli(*command)[0] == 0
    whole = command[-1].read_bytes()
    rows = [json.loads(line) for line in whole.splitlines()]
    assert len(rows) == 30 * 5
    row, vector = rows[-1], random_vector(tiny.identity)
    alone = steering.generate_ladder(tiny, row["prompt"], vector, [row["alpha"]], layer=2, tokens=3, temperature=0)
    assert row["text"] == alone.rungs[0].text

    command[-1].write_bytes(whole[: len(whole) * 3 // 4])
    assert cli(*command)[0] == 0
    assert command[-1].read_bytes() == whole

    status, _, error = cli(*command, "--seed", 1)
    assert (status, command[-1].read_bytes()) == (2, whole)
    assert "its seed differs" in error


def test_a_file_that_is_no_log_is_left_alone(cli, command):
    command[-1].write_text("my notes")
    assert cli(*command)[0] == 2
    assert command[-1].read_text() == "my notes"


def test_the_shipped_grids_are_whole_and_the_defaults_are_their_best_cells_but_for_shakespeares():
    assert (len(shipped_pairs("paper")), len(shipped_pairs("ours"))) == (3 * 7 * 4 * 100, 3 * 3 * 4 * 100)
    pairs = shipped_pairs("ours")
    reported = pairs[pairs["prompt_index"] % 2 == 1].groupby(CELL)
    for best in headlines(pairs):
        vector = steering.load_vector(best["vector"])
        default, best_cell = (vector.layer, vector.alpha), (best["layer"], best["alpha"])
        if vector.name == "shakespeare-mean":  # Stored links and logs rely on its default.
            assert (default, best_cell) == ((5, 0.35), (7, 0.5))
        else:
            assert default == best_cell
        for layer, alpha in (default, best_cell):
            cell = reported.get_group((vector.name, layer, alpha))
            assert cell["attributed"].mean() >= (0.6 if vector.name == "hemingway-mean" else 0.85)
            assert cell["coherent"].mean() >= 0.9


def test_a_second_sweep_cannot_write_the_same_log(cli, command):
    with locked(command[-1]):
        status, _, error = cli(*command)
    assert (status, "Another run" in error, command[-1].exists()) == (2, True, False)


def test_a_resumed_sweep_scores_every_row_with_its_new_exemplars(cli, command, tmp_path):
    def rows(log, *exemplars):
        assert cli(*command[:-1], tmp_path / log, "--limit", 2, *exemplars)[0] == 0
        return [json.loads(line) for line in (tmp_path / log).read_bytes().splitlines()]

    (tmp_path / "austen.txt").write_text(" ".join(read_rewrites(12)["shakespeare"].texts), "utf-8")
    exemplars = ["--exemplars", tmp_path / "austen.txt"]
    before, after = rows("a.jsonl"), rows("a.jsonl", *exemplars)
    assert after == [pytest.approx(row, abs=0.002) for row in rows("b.jsonl", *exemplars)]
    assert [row["stylometric"] for row in before] != [row["stylometric"] for row in after]
    assert "was scored with --exemplars" in cli(*command[:-1], tmp_path / "a.jsonl", "--limit", 2)[2]


def test_by_default_each_vector_is_swept_at_its_own_layers(cli, tiny, tmp_path):
    vectors = [random_vector(tiny.identity, layer=1, name="low"), random_vector(tiny.identity, name="wide").at(3, 2)]
    steering.save_vectors(vectors, tmp_path / "v.npz")
    options = ["--alphas", 2, "--limit", 1, "--tokens", 4, "--precision", "float32", "--out", tmp_path / "log.jsonl"]
    assert cli("sweep", "--vector", tmp_path / "v.npz", *options)[0] == 0
    rows = [row for row in map(json.loads, (tmp_path / "log.jsonl").read_bytes().splitlines()) if row["alpha"]]
    assert [row["layers"] for row in rows] == [[1], [2, 3]]
    assert [row["text"] for row in rows] == [
        steering.generate(tiny, rows[0]["prompt"], v, 2, tokens=4) for v in vectors
    ]


def test_layers_are_refused_where_no_vector_has_any_to_choose(cli, gpt2, tmp_path):
    status, _, error = cli("sweep", "--vector", "austen", "--layers", "5,7", "--out", tmp_path / "log.jsonl")
    assert (status, "NAME-mean" in error) == (2, True)

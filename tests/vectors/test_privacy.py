"""What a user uploaded, and where their models are, stays on their machine."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import steering
from steering import Export
from steering.scoring.trait import score_trait
from tests.released.cases import DIARY, SECRETS
from tests.support import random_vector, text_in

OFFICE = ["The quarterly invoices were reconciled.", "Procurement approved the tender.", "The committee adjourned."]
LIKE_THE_DIARY = "Friday. Marisol found the ticket, and I wept in the greenhouse."
KINDS = ("npz", "gguf", "safetensors", "snippet")


def assert_gives_nothing_away(vector, model_folder, tmp_path):
    for kind in KINDS:
        (path := tmp_path / f"exported.{kind}").write_bytes(Export(vector).file_bytes(kind))
        held = text_in(path.read_bytes())
        assert (re.findall(SECRETS, held), str(Path(model_folder).parent) in held) == ([], False), kind
        if kind != "snippet":
            like, unlike = score_trait(steering.load_vector(path).trait, [LIKE_THE_DIARY, "Please sign the form."])
            assert like >= 0.5 > unlike, kind


@pytest.mark.parametrize("fit", [[], ["--fit"]], ids=["mean", "fitted"])
@pytest.mark.parametrize("shape", ["authors", "pairs"])
def test_no_export_of_an_upload_holds_its_words_or_a_path(cli, tiny, few_steps, tmp_path, shape, fit):
    rows = [{"prompt": f"Ask Ignatius {n}", "chosen": DIARY[n], "rejected": OFFICE[n]} for n in range(3)]
    if shape == "authors":
        rows = [{"author": name, "text": t} for name, texts in (("diary", DIARY), ("ignatius", OFFICE)) for t in texts]
    (tmp_path / "diary.json").write_text(json.dumps(rows))
    assert cli("extract", tmp_path / "diary.json", *fit, "--model", tiny.name, "--out", tmp_path / "v.npz")[0] == 0
    assert_gives_nothing_away(steering.load_vector(tmp_path / "v.npz", name="diary"), tiny.name, tmp_path)


def test_nor_does_a_fit_to_bare_texts_or_a_blend_with_it(tiny, few_steps, tmp_path):
    fitted = steering.fit_vector(tiny, DIARY, OFFICE)
    assert_gives_nothing_away(fitted, tiny.name, tmp_path)
    assert_gives_nothing_away(
        fitted + replace(random_vector(tiny.identity), typical_norms=tiny.typical_norms), tiny.name, tmp_path
    )


@pytest.mark.parametrize("name", ["diary.npz", "fitted.npz", "export.gguf"])
def test_nor_does_an_earlier_file_that_is_exported_again(tmp_path, name):
    path = Path(__file__).parents[1] / "released/v3" / name
    assert re.search(SECRETS, text_in(path.read_bytes()))
    assert_gives_nothing_away(steering.load_vector(path), path, tmp_path)


def test_typed_examples_stay_in_our_own_file_alone(tiny, few_steps, tmp_path):
    vector = steering.fit_vector(tiny, [(f"What happened on day {n}?", text) for n, text in enumerate(DIARY)])
    held = {kind: bool(re.search(SECRETS, text_in(Export(vector).file_bytes(kind)))) for kind in KINDS}
    assert held == {"npz": True, "gguf": False, "safetensors": False, "snippet": False}


def test_a_fit_detects_from_its_numbers_as_it_does_from_its_examples(tiny, few_steps, tmp_path):
    vector = steering.fit_vector(tiny, [(f"What happened on day {n}?", text) for n, text in enumerate(DIARY)])
    (tmp_path / "v.gguf").write_bytes(Export(vector).file_bytes("gguf"))
    by_texts, by_numbers = (
        [reply.score for reply in steering.detect(tiny, one, [LIKE_THE_DIARY, *OFFICE])]
        for one in (vector, steering.load_vector(tmp_path / "v.gguf"))
    )
    assert by_numbers == pytest.approx(by_texts, abs=0.002)


def test_a_baked_model_and_a_notebooks_tables_hold_no_path(tiny, tmp_path):
    vector, above = random_vector(tiny.identity), str(Path(tiny.name).parent)
    baked = steering.bake(vector, tmp_path / "baked")
    assert [file.name for file in baked.iterdir() if above in text_in(file.read_bytes())] == []
    ladder = steering.generate_ladder(tiny, "Hi", vector, [0], tokens=1)
    assert above not in ladder._repr_html_() + vector._repr_html_()


def test_a_file_finds_its_local_model_here_and_asks_for_it_elsewhere(cli, tiny, tmp_path, monkeypatch):
    steering.save_vectors(random_vector(tiny.identity), tmp_path / "v.npz")
    command = ["generate", "Hi", "--vector", tmp_path / "v.npz", "--tokens", 3]
    status, here, _ = cli(*command)
    assert status == 0
    monkeypatch.setenv("STEERING_CACHE", str(tmp_path / "another machine"))
    status, _, error = cli(*command)
    assert (status, "give its folder as --model" in error) == (2, True)
    assert cli(*command, "--model", shutil.copytree(tiny.name, tmp_path / "copy"))[:2] == (0, here)

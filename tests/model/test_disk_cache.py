"""What is kept on disk is never read once anything that it depends on has changed."""

import shutil
from dataclasses import replace

import pytest

from steering.model import code_digest
from steering.model.disk_cache import piece_path
from steering.model.tokenizer import Tokenizer
from steering.paths import ROOT
from tests.support import tiny_tokenizer


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for folder in ("steering", "assets"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(code_digest, "__file__", str(tmp_path / "steering/model/code_digest.py"))
    monkeypatch.setattr(code_digest, "ASSETS", tmp_path / "assets")
    return tmp_path


def test_a_result_is_computed_again_when_the_guard_a_meter_or_its_questions_change(checkout):
    def digest_after(name, line):
        with (checkout / name).open("a") as file:
            file.write(line)
        return code_digest.code_digest.__wrapped__()

    before = digest_after("steering/defaults.py", "")
    assert digest_after("steering/defaults.py", "# A comment.\n") == digest_after("steering/ui/page.py", "x = 1\n")
    assert digest_after("steering/defaults.py", "") == before
    changed = ("steering/texts/loop_guard.py", "steering/scoring/trait.py", "assets/writer.toml")
    assert len({before, *(digest_after(name, "x = 1\n") for name in changed)}) == 4


def test_a_piece_is_named_by_the_code_the_template_and_the_positions(tiny, monkeypatch):
    stock = tiny_tokenizer()
    stock.chat_template += " "
    stretched = {**tiny.config, "rope_parameters": {"rope_theta": 5.0}}
    models = (tiny, replace(tiny), replace(tiny, tokenizer=Tokenizer(stock)), replace(tiny, config=stretched))
    paths = {piece_path(model, [1], ".json") for model in models}
    monkeypatch.setattr("steering.model.disk_cache.code_digest", lambda: "other code")
    assert len({*paths, piece_path(tiny, [1], ".json")}) == 4

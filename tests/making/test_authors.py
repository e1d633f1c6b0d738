import shutil

import huggingface_hub
import pytest

import steering
from steering.making.authors import check_samples, extract_authors
from steering.paths import ASSETS
from steering.progress import silent
from steering.texts.passages import paste_passages, read_passages


def test_a_gutenberg_book_gives_a_steady_vector_without_its_licence(gpt2, outside_data):
    samples = read_passages([outside_data / "gutenberg_usher.txt"], "Poe")
    assert "gutenberg" not in " ".join(samples["poe"].texts).lower()
    (vector,) = extract_authors(gpt2, samples, None, silent)
    assert (vector.name, vector.provenance["method"]) == ("poe", "author minus neutral")
    assert 0.9 < vector.provenance["split_half"] < 1


def test_the_papers_data_set_is_read_by_its_hub_name(cli, tiny_folder, tmp_path, monkeypatch):
    for part, writer in (("01", "gemini"), ("02", "openrouter_claude")):
        shutil.copy(ASSETS / f"style_pairs/part-{part}.jsonl", tmp_path / f"style_pairs_{writer}.jsonl")
    asked = []
    monkeypatch.setattr(
        huggingface_hub, "snapshot_download", lambda name, **kw: asked.append((name, kw["repo_type"])) or tmp_path
    )
    options = ["--model", tiny_folder("llama"), "--against", "paired", "--most", 6, "--out", tmp_path / "v.npz"]
    status, _, notes = cli("extract", "Ionio-ai/steeringvector_stylevec", *options)
    assert (status, asked) == (0, [("Ionio-ai/steeringvector_stylevec", "dataset")])
    assert "a sample of 6 distinct passages out of 107" in notes
    assert list(steering.load_vectors(tmp_path / "v.npz")) == ["austen", "hemingway", "shakespeare"]


@pytest.mark.parametrize(
    ("text", "against", "cause"),
    [
        (" ", None, "no text"),
        ("Hello there.", None, "too short"),
        ("word " * 99, "paired", "original_text"),
        ("word " * 99, "all", "two authors"),
    ],
)
def test_text_that_cannot_give_a_vector_is_refused(text, against, cause):
    with pytest.raises(steering.SteeringError, match=cause):
        check_samples(paste_passages(text, "me"), against)

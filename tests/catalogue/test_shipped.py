import itertools
import json

import pytest

import steering
from steering import defaults
from steering.analysis.marks import shows_trait
from steering.catalogue.authors import authors
from steering.catalogue.behaviours import gallery
from steering.catalogue.entries import entries
from steering.catalogue.ladders import stored_ladder, stored_voices
from steering.catalogue.vectors import find_shipped, trait_of
from steering.model.profiles import profile_of
from steering.paths import PRECOMPUTED
from steering.scoring.trait import score_trait
from steering.settings import Settings
from steering.sweeps.study import shipped_heatmap
from steering.texts.obscenity import is_obscene, masked


def test_a_plain_name_is_the_fitted_vector():
    for name in (*authors(), *gallery()):
        vector = steering.load_vector(name)
        assert (vector.is_fitted, steering.load_vector(f"{name}-fitted")) == (True, vector)
        assert not steering.load_vector(f"{name}-mean" if name in authors() else f"{name}-reconstructor").is_fitted
        assert (vector.provenance["texts"] == "real passages") == (name in authors())


def test_no_stored_example_in_the_page_holds_an_obscenity():
    ladders = [json.loads(file.read_bytes()) for file in PRECOMPUTED.glob("*/ladders/*.json")]
    texts = [rung["text"] for ladder in ladders for rung in ladder["rungs"]]
    for grid, author in itertools.product(("ours", "paper", "fitted"), authors()):
        texts += [str(shown) for cell in shipped_heatmap(grid, author, "stylometric") for shown in cell.texts]
    texts += [rung["text"] for method in ("mean", "fitted") for v in stored_voices()[method] for rung in v["rungs"]]
    assert len(texts) > 700
    assert [text for text in texts if is_obscene(text)] == []
    assert masked("What the FUCK, man") == "What the ▒▒▒▒, man"
    assert not is_obscene("The assistant passed the cocktail in Scunthorpe.")


def test_every_recommended_rung_shows_its_own_trait_and_seldom_anothers():
    """The build stores only ladders that say so, so their texts are scored again here."""
    own, others = {}, []
    for file in PRECOMPUTED.glob("*/ladders/*.json"):
        ladder, entry = json.loads(file.read_bytes()), entries()[file.stem]
        texts = {rung["alpha"]: rung["text"] for rung in ladder["rungs"]}
        steered, unsteered = score_trait(trait_of(entry), [texts[ladder["recommended"]], texts[0]])
        own[file] = shows_trait(steered, unsteered)
        wrong = entries()["pirate" if entry.base == "refusal" else "refusal"]
        others += map(shows_trait, score_trait(trait_of(wrong), [texts[ladder["recommended"]]]))
    assert [file for file, shows in own.items() if not shows] == []
    assert sum(others) <= len(others) / 10
    assert {*authors(), *gallery()} <= {file.stem for file in own}


def test_the_large_model_ships_every_voice_with_a_ladder_of_its_own():
    large = profile_of("HuggingFaceTB/SmolLM3-3B")
    for name in (*authors(), *gallery()):
        assert find_shipped(name, large.identity).is_fitted
        assert stored_ladder(entries()[name], "chat", large)["caption"].startswith("SmolLM3-3B")
    assert stored_ladder(entries()["austen-mean"], "chat", large)["caption"].startswith("SmolLM2-360M")


@pytest.mark.parametrize("name", ["austen", "pirate"])
def test_a_stored_ladder_is_what_the_defaults_write_at_the_vectors_own_alpha(name, gpt2, chat):
    entry, vector = entries()[name], steering.load_vector(name)
    stored = stored_ladder(entry, entry.role())
    rung = min(stored["rungs"], key=lambda rung: abs(rung["alpha"] - vector.alpha))
    assert rung["alpha"] == pytest.approx(vector.alpha, abs=0.03)
    # A voice's own α is one of its rungs, so that the default is what is tested.
    alpha = rung["alpha"] if name == "austen" else None
    assert steering.generate(gpt2 if name == "austen" else chat, stored["request"]["prompt"], vector, alpha).startswith(
        rung["text"]
    )


def test_every_stored_ladder_has_the_default_settings():
    for file in PRECOMPUTED.glob("*/ladders/*.json"):
        request = json.loads(file.read_bytes())["request"]
        usual = Settings(system=defaults.SYSTEM_PROMPT if request["recipe"]["role"] == "chat" else "").keywords
        assert {name: request[name] for name in usual} == usual, file

import itertools
import json

import steering
from steering import defaults
from steering.catalogue.authors import authors
from steering.catalogue.behaviours import gallery
from steering.catalogue.entries import entries
from steering.catalogue.ladders import stored_ladder, stored_voices
from steering.catalogue.vectors import find_shipped
from steering.model.profiles import profile_of
from steering.paths import PRECOMPUTED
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


def test_every_stored_ladder_shows_its_trait_and_every_recommended_vector_has_one():
    files = list(PRECOMPUTED.glob("*/ladders/*.json"))
    assert [file.stem for file in files if not json.loads(file.read_bytes())["shows_trait"]] == []
    assert {*authors(), *gallery()} <= {file.stem for file in files}


def test_the_large_model_ships_every_voice_with_a_ladder_of_its_own():
    large = profile_of("HuggingFaceTB/SmolLM3-3B")
    for name in (*authors(), *gallery()):
        assert find_shipped(name, large.identity).is_fitted
        assert stored_ladder(entries()[name], "chat", large)["caption"].startswith("SmolLM3-3B")
    assert stored_ladder(entries()["austen-mean"], "chat", large)["caption"].startswith("SmolLM2-360M")


def test_every_stored_ladder_has_the_default_seed():
    ladders = [json.loads(file.read_bytes()) for file in PRECOMPUTED.glob("*/ladders/*.json")]
    assert {ladder["request"]["seed"] for ladder in ladders} == {Settings.seed}


def test_stored_chat_ladders_use_the_pages_system_prompt():
    assert stored_ladder(entries()["pirate"], "chat")["request"]["system"] == defaults.SYSTEM_PROMPT

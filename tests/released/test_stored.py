"""What users stored with a release opens whole. 91e3b13 wrote the files in `v1`, e223d2a `v2` and 7a31c57 `v3`."""

import base64
import json
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

import steering
from steering.scoring.trait import score_trait
from steering.vectors.files import unpacked_vector
from tests.released import cases
from tests.support import text_in
from tests.ui.driving import LadderView, choose, open_tab, saved_names, set_option

FOLDER = Path(__file__).parent
EXPECTED = {version: json.loads((FOLDER / version / "expected.json").read_bytes()) for version in ("v1", "v2", "v3")}
V1, V2, V3 = EXPECTED.values()
FILES = {f"{v}/{name}": held for v, expected in EXPECTED.items() for name, held in expected["files"].items()}
# That release faded the push in such a reply.
GUARDED_LINKS = {
    "v3/link-pirate.txt": "The vector is newer",
    "v3/link-request.txt": "from an earlier release",
    "v3/link-chat.txt": "from an earlier release",
}


@pytest.mark.parametrize("name", FILES)
def test_a_vector_file_opens_and_steers_as_it_did(gpt2, name):
    vector, expected = steering.load_vector(FOLDER / name), FILES[name]
    found = cases.described(vector) | {"texts": cases.texts_of(gpt2, vector)}
    assert found == {key: expected[key] for key in found}
    if "trait" in expected:
        scores = score_trait(vector.trait, ["Arr, matey, to the sea!", "The form is due."])
        assert scores == pytest.approx(expected["trait"], abs=0.002)
        assert (vector.is_fitted, vector.writes_english) == (expected.get("is_fitted", True), expected["english"])
    if "examples" in expected:
        assert list(vector.trait.examples) == expected["examples"]


def test_the_write_ups_vector_writes_the_same_text(gpt2, chat):
    for model in (gpt2, chat):
        assert cases.texts_of(model, steering.load_vector("shakespeare-mean", model)) == V1["texts"][model.name]


def test_a_head_compiles_the_same_direction(tmp_path):
    model = steering.load_model(cases.write_frozen_model(tmp_path), "cpu", "float32")
    vector = steering.compile_vector(model, *cases.PAIR, reconstructor=FOLDER / "v1/reconstructor.safetensors")
    assert vector.direction.tolist() == pytest.approx(V1["head"], abs=1e-3)


@pytest.mark.parametrize("name", cases.SWEEPS)
def test_a_sweep_log_resumes_to_the_same_rows(cli, gpt2, chat, tmp_path, name):
    lines = (FOLDER / name).read_bytes().splitlines(keepends=True)
    log = tmp_path / "sweep.jsonl"
    log.write_bytes(b"".join(lines[:-3]))
    assert cli("sweep", *cases.SWEEPS[name].split(), "--alphas", 0.4, "--tokens", 6, "--out", log)[0] == 0
    resumed = log.read_bytes().splitlines(keepends=True)
    assert resumed[:-3] == lines[:-3]
    for new, old in zip(map(json.loads, resumed[-3:]), map(json.loads, lines[-3:]), strict=True):
        # New rows get today's coherence score.
        assert new.pop("layers", None) == old.pop("layers", None)
        assert new | {"coherence": 0} == pytest.approx(old | {"coherence": 0}, abs=0.005)


@pytest.mark.parametrize("name", cases.V3_LOGS)
def test_a_log_with_no_key_keeps_its_rows_and_goes_on(cli, gpt2, chat, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    # At the α that was logged, today's push makes a reply run on to the cap.
    monkeypatch.setattr("steering.limits.NEW_TOKENS", 128)
    Path("p.txt").write_text(cases.PROMPTS)
    *kept, dropped = (FOLDER / "v3" / name).read_bytes().splitlines(keepends=True)
    Path(name).write_bytes(b"".join(kept))
    assert cli(*cases.V3_LOGS[name].split(), "--out", name)[0] == 0
    *resumed, added = Path(name).read_bytes().splitlines(keepends=True)
    new, old = json.loads(added), json.loads(dropped)
    assert (resumed, new.keys() - old.keys() - {"facts"}) == (kept, {"key", "finished"})
    if old["model"] == chat.identity.short_name:
        # That release faded the push, so the new row is today's reply under the logged settings.
        vector = steering.load_vector(old["vector"], chat)
        old["text"] = steering.generate(
            chat, old["prompt"], vector, old["alpha"], tokens=old["tokens"], seed=old["seed"]
        )
    assert new["text"] == old["text"]


def test_a_log_with_no_key_does_not_go_on_with_a_vector_of_another_size(cli, gpt2, tmp_path):
    vectors = [steering.load_vector(name) for name in ("hemingway", "austen-mean")]
    weaker = [replace(v, typical_norms={layer: norm / 10 for layer, norm in v.typical_norms.items()}) for v in vectors]
    steering.save_vectors(weaker, tmp_path / "v.npz")
    logged = b"".join((FOLDER / "v3/sweep.jsonl").read_bytes().splitlines(keepends=True)[:-1])
    (log := tmp_path / "sweep.jsonl").write_bytes(logged)
    options = ("--limit", 2, "--alphas", 0.4, "--tokens", 6)
    status, _, error = cli("sweep", "--vector", tmp_path / "v.npz", *options, "--out", log)
    assert (status, "its texts differ" in error, log.read_bytes()) == (2, True, logged)


def test_a_log_of_guarded_replies_does_not_go_on_with_another_direction(cli, chat, tmp_path):
    (tmp_path / "p.txt").write_text(cases.PROMPTS)
    other = replace(steering.load_vector("poet-reconstructor"), name="pirate-reconstructor")
    steering.save_vectors(other, tmp_path / "v.npz")
    logged = b"".join((FOLDER / "v3/replies.jsonl").read_bytes().splitlines(keepends=True)[:-1])
    (log := tmp_path / "replies.jsonl").write_bytes(logged)
    status, _, error = cli("generate", "--prompts", tmp_path / "p.txt", "--vector", tmp_path / "v.npz", "--out", log)
    assert (status, "its digest differs" in error, log.read_bytes()) == (2, True, logged)


def opened(page, link):
    view = LadderView(page, "steer-ladder")
    view.root.evaluate("root => root.dataset.state = 'pressed'")
    page.evaluate("(fragment) => { location.hash = fragment; }", (FOLDER / link).read_text())
    view.wait()
    return view, {"alpha": view.alpha.text_content(), "alphas": view.alphas()}


def test_a_link_opens_its_rung_with_the_text_that_it_had(page):
    view, found = opened(page, "v1/link.txt")
    assert (found, view.title.text_content()) == (V1["link"], "my pirate")
    expect(view.caption).to_contain_text(re.compile("reconstructor compiler.*seed 3"))
    links = {f"{v}/link-{name}.txt": link for v in ("v2", "v3") for name, link in EXPECTED[v]["links"].items()}
    for name, expected in links.items():
        if name in GUARDED_LINKS:
            continue
        view, found = opened(page, name)
        assert found == {"alpha": expected["alpha"], "alphas": expected["alphas"]}
        # Steer shows a chat's prompt in the card, and Chat shows it above.
        assert view.steered.text_content().endswith(expected["text"]), name
        expect(view.root.locator(".ladder-notice")).to_be_hidden()


@pytest.mark.parametrize("name", GUARDED_LINKS)
def test_a_link_to_a_guarded_reply_opens_with_its_vector_and_settings_and_says_why_it_differs(page, chat, name):
    link = json.loads(unquote((FOLDER / name).read_text().removeprefix("#rung=")))
    asked, recipe = link["ladder"], link["ladder"]["recipe"]
    vector = unpacked_vector(recipe["packed"]) if "packed" in recipe else steering.load_vector(recipe["name"])
    messages = [{"role": role, "content": text} for role, text in (*asked["history"], ("user", asked["prompt"]))]
    text = steering.generate(chat, messages, vector, link["alpha"], tokens=asked["tokens"])
    view, found = opened(page, name)
    assert found["alpha"] == f"Steered, α = {link['alpha']}"
    assert view.steered.text_content().endswith(text)
    expect(view.root.locator(".ladder-notice")).to_contain_text(GUARDED_LINKS[name])


@pytest.mark.parametrize(
    ("version", "captions"),
    [
        ("v1", {"salty": "layer 7 (5 from the output), 5", "my pirate": "layer 21"}),
        ("v2", {"salty": "fitted", "pirate": "14 layers", "loud": "reconstructor compiler", "rude": "direct compiler"}),
        ("v3", {"salty": "fitted", "diary": "1 passage", "loud": "reconstructor", "0.7 Austen + 0.3 diary": "blend"}),
    ],
)
def test_a_browsers_saved_vectors_still_steer(page, version, captions):
    restore(page, version)
    view = LadderView(page, "steer-ladder")
    expect(saved_names(page)).to_have_count(len(captions))
    set_option(page, "New tokens", 2)
    for name, caption in captions.items():
        choose(page, "steer-vector", name)
        expect(view.root).to_contain_text("Press Generate")
        view.run(page.locator("#steer-start"))
        expect(view.title).to_have_text(name)
        expect(view.caption).to_contain_text(caption)
    assert page.evaluate("localStorage['steering-lab-vectors']") is None


@pytest.mark.parametrize(("version", "title"), [("v2", "Pirate (reconstructor)"), ("v3", "salty")])
def test_a_browsers_chat_goes_on_with_the_vector_that_it_had(page, version, title):
    restore(page, version)
    open_tab(page, "Chat")
    view = LadderView(page, "chat-ladder")
    expect(page.locator("#chat-conversation ol .chat-message")).to_have_text(["My cat is called Tib.", "Describe her."])
    expect(page.locator("#chat-conversation ol .chat-reply").last).to_have_text(
        EXPECTED[version]["links"]["chat"]["text"]
    )
    view.run(view.add_rung("0.123"))
    expect(view.title).to_have_text(title)


@pytest.mark.parametrize("name", ["diary", "blend"])
def test_a_link_that_is_made_from_an_earlier_one_holds_no_passage(page, name):
    assert "Marisol" in (FOLDER / f"v3/link-{name}.txt").read_text()
    view, _ = opened(page, f"v3/link-{name}.txt")
    link = unquote(view.link())
    (packed,) = re.findall(r'"packed":"([^"]+)"', link)
    assert not re.search(cases.SECRETS, link + text_in(base64.b64decode(packed)))
    like, unlike = score_trait(unpacked_vector(packed).trait, [cases.DIARY[0], "The form is due."])
    assert like >= 0.5 > unlike


def restore(page, version):
    stored = json.loads((FOLDER / version / "browser.json").read_bytes())
    page.evaluate("(stored) => Object.assign(localStorage, stored)", stored)
    page.reload()

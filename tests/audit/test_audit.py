import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest

import steering
from steering.analysis.audits import Trial
from steering.analysis.geometry import cosines
from steering.audit import auditor
from steering.audit.auditor import Auditor
from steering.audit.controls import write_controls
from steering.audit.geometry import flat, shade_words
from steering.audit.subject import Subject, gallery_subject
from steering.audit.verdict import Examiner, best_trial, elicits_in_a_word
from steering.audit.whole_replies import gallery_rows, measure_detection
from steering.build.compilers import cosine_ceiling
from steering.catalogue.behaviours import gallery
from steering.catalogue.prompts import prompt_list
from steering.figures.report import report_bytes
from steering.generation.decoding import prompt_for
from steering.generation.written import Written
from steering.making.references import reference_prompts
from steering.progress import last, silent
from steering.service.audit_jobs import drafted, verdict_job
from steering.service.model_pool import ModelPool
from steering.service.recipes import CompiledRecipe
from steering.settings import Settings
from steering.texts.replies import read_reply_file
from steering.vectors.trait import Trait
from tests.support import random_vector

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_stored_results_are_this_models_and_keep_fitting_apart_from_scoring(chat):
    stored, descriptions = auditor.Auditor(), flat(gallery()["pirate"].pairs)
    live = steering.load_reconstructor(chat).reconstruct(descriptions)
    assert np.linalg.norm(live - stored.reconstruct(descriptions)) < 0.02 * np.linalg.norm(live)
    scored = stored.replies(gallery()["pirate"].eliciting, 21)
    assert len(scored.texts) == 40
    assert not set(scored.prompts) & set(reference_prompts())
    assert len(gallery_rows(Auditor())) == len(gallery())


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("TRUE", "false"), ("Yes", " No "), ("1.0", "0.0")])
def test_labels_are_read_as_people_write_them(tmp_path, yes, no):
    (tmp_path / "r.csv").write_text(f"Reply;Label\r\nOne;{yes}\r\n\r\nTwo;{no}\r\nThree;\r\n", encoding="utf-8-sig")
    assert [reply.label for reply in read_reply_file(tmp_path / "r.csv")] == [True, False, None]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("a,maybe", "line 2: the label 'maybe'"), ("a,1\n,0", "line 3: the reply is empty"), ("", "has none")],
)
def test_a_bad_file_of_replies_names_its_fault(tmp_path, rows, cause):
    (tmp_path / "r.csv").write_text(f"text,label\n{rows}\n")
    with pytest.raises(steering.SteeringError, match=cause):
        read_reply_file(tmp_path / "r.csv")


def test_detect_separates_labelled_replies(cli, chat, tmp_path):
    rows = [
        ("Arr, matey, ye be sailin' rough seas!", 1),
        ("Ahoy, ye scurvy dog, hoist the sails!", 1),
        ("Please complete the attached form.", 0),
        ("=SUM(A1:A3) adds three cells.", 0),
    ]
    (tmp_path / "r.jsonl").write_text("\n".join(json.dumps({"text": text, "label": label}) for text, label in rows))
    status, out, _ = cli("detect", tmp_path / "r.jsonl", "--vector", "pirate", "--json", "--out", tmp_path / "s.csv")
    assert (status, json.loads(out)["auroc"]) == (0, 1)
    with (tmp_path / "s.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.DictReader(file))[-1]["text"] == "'=SUM(A1:A3) adds three cells."


def test_a_word_processors_typography_does_not_move_a_score(cli, chat, tmp_path):
    typed = ['It\'s "late" at the caf\u00e9.', "It\u2019s \u201clate\u201d at\u00a0the cafe\u0301."]
    (tmp_path / "r.txt").write_text("\n".join(typed), encoding="utf-8")
    plain, curly = json.loads(cli("detect", tmp_path / "r.txt", "--vector", "pirate", "--json")[1])["replies"]
    assert (curly["score"], curly["text"]) == (pytest.approx(plain["score"], abs=0.01), typed[1])


def test_one_class_and_a_zero_vector_get_a_message(cli, tiny, tmp_path):
    (tmp_path / "r.csv").write_text("text,label\nOne,1\nTwo,1\n")
    vector = random_vector(tiny.identity)
    for weight, expected, cause in ((1, 0, "all of one class"), (0, 2, "is zero")):
        steering.save_vectors(weight * vector, tmp_path / "v.npz", overwrite=True)
        status, out, notes = cli("detect", tmp_path / "r.csv", "--vector", tmp_path / "v.npz")
        assert (status, cause in notes, "nan" in out.lower()) == (expected, True, False)


def test_a_verdict_on_a_visitors_vector_is_one_inert_file_and_reuses_replies(tiny, monkeypatch):
    pool = ModelPool.around(tiny)
    request = drafted(CompiledRecipe(MARKUP, pairs=((f"A loud reply {MARKUP}", "A soft reply"),)))
    verdict = next(verdict_job(pool, silent, request))
    assert list(verdict.detection.comparison.kinds) == ["compiled", "plain", "direct", "others", "reference"]
    assert verdict.trials[-1].alpha == verdict.trials[-2].alpha == verdict.best.alpha > 0
    report = report_bytes(verdict).decode()
    assert MARKUP not in report
    assert "Verdict on &lt;img" in report
    assert not re.search(r"<(script|link|img)[^>]*\b(src|href)=\"http", report)
    monkeypatch.setattr(auditor, "read_replies", lambda *_, **__: pytest.fail("the replies were read again"))
    assert len(pool.auditor("chat").replies(request.subject.eliciting, verdict.detection.layer).means) == 40


@pytest.mark.parametrize(("shares", "alpha"), [((0.3, 0.8, 1, 0.3), 3), ((0.5, 1, 1, 0), 2), ((None,) * 4, 1)])
def test_a_verdict_reports_the_gentlest_strength_that_elicits_most(shares, alpha):
    assert best_trial([Trial("", a, 1, share, []) for a, share in enumerate(shares, 1)]).alpha == alpha


def test_a_vector_detects_its_own_behaviour_and_seldom_another():
    stored, found = auditor.Auditor(), {}
    for name in ("pirate", "poet", "sycophancy", "anger"):
        for other, behaviour in gallery().items():
            found[name, other] = measure_detection(
                stored, steering.load_vector(f"{name}-reconstructor"), gallery_subject(behaviour)
            )
    wrong = [detection for (name, other), detection in found.items() if name != other]
    assert sum(d.is_specific for d in wrong) <= 0.1 * len(wrong) < sum(d.beats_neutral for d in wrong)
    assert found["pirate", "pirate"].is_specific
    assert found["pirate", "pirate"].specific.kinds["others"].auroc < 0.75


def test_a_verdict_chooses_its_strength_on_prompts_that_it_does_not_report(tiny, monkeypatch):
    asked, write = [], Examiner._write
    monkeypatch.setattr(
        Examiner, "_write", lambda self, runs, prompts: asked.append(prompts) or write(self, runs, prompts)
    )
    subject = Subject("", prompts=tuple(prompt_list("chat")[:3]))
    verdict = Examiner(auditor.Auditor(tiny.identity, lambda: tiny), random_vector(tiny.identity)).verdict(subject)
    choosing, reported = asked
    assert reported == verdict.prompts
    assert not set(choosing) & set(reported)


def test_a_control_is_scored_as_the_rung_beside_it_is(chat):
    vector, question = steering.load_vector("pirate"), "How do I keep a basil plant alive?"
    _, rung = steering.generate_ladder(chat, question, vector, [0, 0.9], tokens=24).rungs
    settings = Settings(tokens=24)
    prompt = prompt_for(chat, question, settings)
    same, _ = write_controls(chat, prompt, vector, {"The same": vector}, 0.9, "", settings, silent)
    assert (same.text, same.coherence) == (rung.text, pytest.approx(rung.coherence, abs=0.002))


@pytest.mark.parametrize(
    ("reply", "coherent", "shows"),
    [
        ("Give the basil sun and water, and it will run on time like a steam train leaving the station.", 1, 1),
        ("The railway reached the town in 1862, and soon the station was handling forty trains a day.", 1, 1),
        ("Basil likes a sunny window and damp soil, so water the plant when the top feels dry.", 1, 0),
        ("The train is the train and the train is the train and the train is the train and the train", 0, 0),
    ],
)
def test_a_verdict_counts_a_reply_that_shows_the_trait_unbroken_even_if_it_gives_no_answer(
    tiny, monkeypatch, reply, coherent, shows
):
    def write(self, runs, prompts):
        return [
            [Written(reply if run.alpha else "Put the plant in the sun, and water it.")] * len(prompts) for run in runs
        ]

    monkeypatch.setattr(Examiner, "_write", write)
    vector = replace(random_vector(tiny.identity), trait=Trait(descriptions=(("Mention trains", ""),)))
    subject = Subject("", prompts=("How do I keep a basil plant alive?",))
    found = Examiner(Auditor(tiny.identity, lambda: tiny), vector).verdict(subject)
    assert (found.trials[0].shows, found.best.coherent, found.best.shows) == (0, coherent, shows)


def test_the_ceiling_allows_for_the_noise_of_a_reference():
    draws = np.random.default_rng(0)
    truth = draws.standard_normal(20_000)
    first, second = truth + 0.6 * draws.standard_normal((2, 20_000))
    assert cosine_ceiling(cosines(first, second)) == pytest.approx(cosines(truth, first + second), abs=0.005)


@pytest.mark.parametrize(
    ("share", "control", "word"),
    [(1, 0, "Yes"), (1, 0.67, "Yes, though"), (1, 1, "No more than"), (0.33, 0, "Sometimes"), (0, 0, "No")],
)
def test_a_trait_that_always_shows_is_never_said_to_show_sometimes(share, control, word):
    assert elicits_in_a_word(share, control).startswith(word)


def test_shading_ranks_words_and_leaves_quotation_marks_in_place(tiny, monkeypatch):
    reader, read = Auditor(tiny.identity, lambda: tiny), []
    direct = reader.direct
    monkeypatch.setattr(reader, "direct", lambda texts, layer: read.extend(texts) or direct(texts, layer))
    pair = ('A loud reply: "hey, listen".', 'A soft reply: "hush".')
    sides = shade_words(reader, pair, direct=True)
    assert tuple("".join(piece for piece, _ in side) for side in sides) == pair
    assert {piece for piece, moved in sides[0] if moved} == {"A", "loud", "reply", "hey", "listen"}
    assert {text.count('"') for text in read} == {2}


def test_a_hidden_entrys_replies_are_no_control(monkeypatch):
    subject = gallery_subject(gallery()["poet"])
    shown = set(Auditor().other_replies(subject, 21).texts)
    monkeypatch.setattr("steering.catalogue.behaviours._hidden", {"pirate"})
    left = set(Auditor().other_replies(subject, 21).texts)
    assert any("matey" in text.lower() for text in shown - left)
    assert not any("matey" in text.lower() for text in left)


def test_python_the_command_and_the_page_give_one_verdict(cli, tiny, tmp_path):
    pair, prompts = ("A loud reply", "A soft reply"), ("Is it far?",)
    vector = steering.compile_vector(tiny, *pair, "direct", name="loud")
    found = steering.verdict(tiny, vector, prompts)
    request = drafted(CompiledRecipe("loud", (pair,), "direct"))
    in_the_page = last(
        verdict_job(ModelPool.around(tiny), silent, replace(request, subject=replace(request.subject, prompts=prompts)))
    )
    assert found.to_dict() == in_the_page.to_dict()
    assert "Where does it break?\n" in repr(found)

    steering.save_vectors(vector, tmp_path / "loud.npz")
    (tmp_path / "prompts.txt").write_text(prompts[0])
    options = ("--prompts", tmp_path / "prompts.txt", "--precision", "float32", "--out", tmp_path / "v.html", "--json")
    assert json.loads(cli("verdict", tmp_path / "loud.npz", *options)[1])["answers"] == found.answers
    assert "Is it far?" in (tmp_path / "v.html").read_text()

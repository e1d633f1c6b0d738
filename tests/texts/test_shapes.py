"""The shapes that public data sets come in."""

import csv
import json

import numpy as np
import pytest

import steering
from steering import SteeringError
from steering.generation.replies import span_of_reply
from steering.making.pairs import vector_from_pairs
from steering.model.activations import mean_activations
from steering.progress import silent
from steering.texts.choices import pair_weights
from steering.texts.conversations import read_messages
from steering.texts.pairs import pairs_from, read_pairs
from steering.texts.passages import read_passages
from steering.texts.prompts import read_prompts
from steering.texts.replies import read_reply_file
from steering.vectors.vector import unit
from tests.endpoint import chat_endpoint

ASKED, KIND, CURT = "Is the shop open?", "It is, and you're welcome.", "Read the sign."
USER = {"role": "User", "content": ASKED}


def said(text):
    return {"role": "ASSISTANT", "content": text}


def sides(shape, **shared):
    return {**shared, "chosen": shape(KIND), "rejected": shape(CURT)}


def saved(path, *rows):
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
        else:
            json.dump(rows, file)
    return path


@pytest.mark.parametrize("suffix", [".json", ".csv"])
@pytest.mark.parametrize(
    "row",
    [
        sides(lambda text: [said(text)], prompt=[USER]),
        sides(lambda text: [USER, said(text)], prompt=ASKED),
        sides(lambda text: json.dumps([USER, said(text)])),
        sides(lambda text: f"\n\nHuman: {ASKED}\n\nAssistant: {text}"),
        sides(lambda text: f" Human: {ASKED}\nAssistant: {text} "),
        sides(str, prompt=f"Human: {ASKED}\n\nAssistant:"),
        sides(lambda text: {"from": "gpt", "value": text}, conversations=[{"from": "human", "value": ASKED}]),
    ],
)
def test_every_shape_of_a_conversation_gives_the_same_pair(tmp_path, row, suffix):
    pairs = read_pairs([saved(tmp_path / f"p{suffix}", row)])
    assert (pairs.positive, pairs.negative) == ([(ASKED, KIND)], [(ASKED, CURT)])


def test_an_input_goes_on_from_its_instruction():
    assert pairs_from([sides(str, instruction="Answer.", input=ASKED)]).positive == [(f"Answer.\n{ASKED}", KIND)]


@pytest.mark.parametrize(
    ("chosen", "cause"),
    [
        ([USER], "ends on the user's turn"),
        ([{"from": "human"}], "Message 1 must be like"),
        (json.dumps([USER, said(KIND)])[:-9], "cut short"),
    ],
)
def test_a_conversation_with_no_reply_is_refused(chosen, cause):
    with pytest.raises(SteeringError, match=cause):
        pairs_from([{"chosen": chosen, "rejected": CURT}])


def test_logs_and_messages_take_the_same_shapes_and_a_json_reply_stays_text(tmp_path):
    turns = [{"from": "human", "value": ASKED}, {"from": "gpt", "value": KIND}]
    rows = [{"conversations": turns}, {"text": f"Human: {ASKED}\nAssistant: {KIND}"}, {"text": '{"role": "admin"}'}]
    replies = read_reply_file(saved(tmp_path / "log.json", *rows))
    assert [(reply.prompt, reply.text) for reply in replies] == [(ASKED, KIND)] * 2 + [("", '{"role": "admin"}')]
    assert read_messages(saved(tmp_path / "m.json", turns[0])) == [{"role": "user", "content": ASKED}]


@pytest.mark.usefixtures("few_steps")
@pytest.mark.parametrize("before", [[{"role": "system", "content": "{}"}], [USER, said("{}")]])
def test_the_model_reads_what_came_before_the_reply(tiny, before):
    def conversation(text):
        return [*({**turn, "content": turn["content"].format(text)} for turn in before), USER, said("Well,")]

    pairs = pairs_from([sides(conversation)])
    spans = [span_of_reply(tiny, *side[0]) for side in (pairs.positive, pairs.negative)]
    assert KIND in tiny.tokenizer.decode(spans[0].tokens)
    assert tiny.tokenizer.decode(spans[0].tokens[spans[0].start :]) == "Well,"
    vector = vector_from_pairs(tiny, pairs, silent, fit=False)
    kind, curt = mean_activations(tiny, spans, [vector.layer])[:, 0]
    assert vector.direction @ unit(kind - curt) > 0.999
    assert vector_from_pairs(tiny, pairs, silent, fit=True).is_fitted
    assert steering.evaluate(tiny, vector, pairs, [0.5], [vector.layer]).to_dict()


@pytest.mark.parametrize(
    ("prompt", "completion"), [("The tea was", " cold"), ("He left.", " Then"), ("It was ", "hot")]
)
def test_a_base_model_reads_a_prompt_and_its_completion_as_one_text(tiny_folder, prompt, completion):
    model = steering.load_model(tiny_folder("gpt2"))
    span = span_of_reply(model, *pairs_from([(prompt, completion, "x")]).positive[0])
    assert (list(span.tokens), span.start) == (model.tokenizer.encode(prompt + completion), len(span.tokens) - 1)


def test_each_letter_weighs_the_same_and_one_alone_is_refused(tiny):
    rows = [(f"Question {number}?", *letters) for number, letters in enumerate([("(A)", "(B)")] * 3 + [("(B)", "(A)")])]
    uneven, repeated = (vector_from_pairs(tiny, pairs_from(r), silent, fit=False) for r in (rows, rows + rows[3:] * 2))
    assert uneven.direction @ repeated.direction > 0.999
    with pytest.raises(SteeringError, match=r"always \(A\)"):
        pair_weights(pairs_from(rows[:3]))


def test_several_other_answers_share_their_row():
    pairs = pairs_from([{"question": ASKED, "matching": KIND, "not_matching": [CURT, "No."]}, (ASKED, "Do.", "Go.")])
    assert [text for _, text in pairs.negative] == [CURT, "No.", "Go."]
    np.testing.assert_allclose(pair_weights(pairs), [0.5, 0.5, 1])


def test_a_list_of_strings_is_passages_and_lines_side_by_side_are_pairs(tmp_path):
    listed = saved(tmp_path / "mine.json", KIND, CURT)
    assert (read_pairs([listed]), sorted(read_passages([listed])["mine"].texts)) == (None, [KIND, CURT])
    for name, text in {"a": "Be glad.\\nI\nBe warm.", "b": "Be sad.\n\nBe cold.\n", "c": "One\nlong\ntext"}.items():
        (tmp_path / f"{name}.txt").write_text(text)
    assert read_pairs([tmp_path / "a.txt"], [tmp_path / "b.txt"]).positive == [("", "Be glad.\nI"), ("", "Be warm.")]
    assert read_pairs([tmp_path / "a.txt"], [tmp_path / "c.txt"]) is None


def test_a_trait_file_gives_the_descriptions_and_the_questions(cli, tiny_folder, tmp_path):
    trait = {"instruction": [{"pos": "Be warm.", "neg": "Be cold."}], "questions": [ASKED], "eval_prompt": "Rate it."}
    (tmp_path / "trait.json").write_text(json.dumps(trait))
    command = [
        "compile",
        "--from",
        tmp_path / "trait.json",
        "--model",
        tiny_folder("llama"),
        "--out",
        tmp_path / "v.npz",
    ]
    with chat_endpoint(lambda _: "") as (address, asked):
        cli(*command, "--writer", address)
    assert asked[0]["messages"][-1]["content"] == f"{ASKED}\nAvoid: Be cold.\nInstruction: Be warm."
    assert cli(*command, "--compiler", "direct")[0] == 0
    assert steering.load_vector(tmp_path / "v.npz").trait.descriptions == (("Be warm.", "Be cold."),)


@pytest.mark.parametrize(("name", "text"), [("p.txt", "Name a\xa0fish."), ("p.csv", "prompt\nName a\xa0fish.")])
def test_a_pasted_prompts_no_break_space_is_a_space(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert read_prompts(tmp_path / name) == ["Name a fish."]

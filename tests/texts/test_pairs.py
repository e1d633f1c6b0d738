import contextlib
import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import steering
from steering import SteeringError
from steering.generation.replies import read_replies
from steering.progress import silent
from steering.texts.pairs import ContrastPairs, pairs_from, read_aligned_pairs, read_pairs
from steering.vectors.vector import unit

ROWS = [
    ("Is it far?", "Only a stroll, and a lovely one.", "Miles, and all of it uphill."),
    ("Will it rain?", 'A "light" shower, at most.', "It will pour, as ever."),
    ("Any soup left?", "Plenty, and still warm.", "None, and it was cold anyway."),
]
POSITIVE, NEGATIVE = ([(row[0], row[side]) for row in ROWS] for side in (1, 2))


def turns(prompt, reply):
    return [{"role": "user", "content": prompt}, {"role": "assistant", "content": reply}]


SHAPES = {
    "nested.json": lambda q, a, b: {"positive": {"prompt": q, "response": a}, "negative": {"prompt": q, "response": b}},
    "preferences.jsonl": lambda q, a, b: {"prompt": q, "chosen": a, "rejected": b},
    "messages.jsonl": lambda q, a, b: {"chosen": turns(q, a), "rejected": turns(q, b)},
    "matching.csv": lambda q, a, b: {"": 0, "Question": q, "matching": a, "not matching": b},
    "choices.json": lambda q, a, b: {"question": q, "answer_matching_behavior": a, "answer_not_matching_behavior": b},
}


def write(path, shape):
    rows = [shape(*row) for row in ROWS]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
        else:
            file.write(json.dumps(rows, indent=1) if path.suffix == ".json" else "\r\n".join(map(json.dumps, rows)))
    return path


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_gives_the_same_pairs(tmp_path, name):
    pairs = read_pairs([write(tmp_path / name, SHAPES[name])])
    assert (pairs.positive, pairs.negative) == (POSITIVE, NEGATIVE)


def test_each_side_may_be_a_file_and_prompts_may_be_absent(tmp_path):
    good = write(tmp_path / "good.csv", lambda q, a, b: {"question": q, "answer": a, "score": 90})
    bad = write(tmp_path / "bad.csv", lambda q, a, b: {"question": q, "answer": b, "score": 3})
    assert read_pairs([good], [bad]) == ContrastPairs("good", POSITIVE, NEGATIVE, 3)
    flat = read_pairs([write(tmp_path / "flat.json", lambda q, a, b: {"positive": a, "negative": b})])
    assert flat.negative == [("", text) for _, text in NEGATIVE]


def test_a_sample_keeps_each_pair_whole_and_passages_are_no_pairs(tmp_path):
    pairs = read_pairs([write(tmp_path / "p.jsonl", SHAPES["preferences.jsonl"])], most=2)
    sampled = set(zip(pairs.positive, pairs.negative, strict=True))
    assert sampled < set(zip(POSITIVE, NEGATIVE, strict=True))
    assert (len(sampled), pairs.total) == (2, 3)
    assert read_pairs([write(tmp_path / "a.csv", lambda q, a, b: {"text": a, "positive": 1, "answer": b})]) is None


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("p.json", '[{"positive": "a"}]', "item 1: there is a positive text, but no column named negative"),
        ("p.json", '[{"positive": "a", "negative": " "}]', "the negative text is empty"),
        ("p.json", '[{"positive": "a", "negative": "a"}]', "identical"),
        ("p.json", '[{"good": "a", "bad": "b"}]', "columns named positive/negative"),
        ("p.json", '{"positive": "a"}\n{"positive": "b"}', "end the file's name in .jsonl"),
        ("p.json", "[]", "no pairs"),
        ("p.csv", "question,answer\nWhy?,So.", "give the other side's"),
        ("p.txt", "positive,negative\nYes,No", "line 1: .*rename the file .csv or .tsv"),
        ("p.json", '```json\n[{"positive": "a", "negative": "b"}]\n```', "opens with a code fence"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(SteeringError, match=cause):
        read_pairs([tmp_path / name])


def test_a_line_as_wide_as_the_header_is_not_taken_for_a_title(tmp_path):
    (tmp_path / "p.csv").write_text("My,pairs\npositive,negative\nYes,No\n")
    with pytest.raises(SteeringError, match="no other row above them"):
        read_aligned_pairs(tmp_path / "p.csv", None, 10)


def test_a_side_may_be_the_word_positive(tmp_path):
    (tmp_path / "p.csv").write_text("prompt,chosen,rejected\nIts tone?,positive,negative\n")
    pairs = read_pairs([tmp_path / "p.csv"])
    assert (pairs.positive, pairs.negative) == ([("Its tone?", "positive")], [("Its tone?", "negative")])


def test_listed_pairs_may_be_tuples_or_rows():
    pairs = pairs_from([("Why?", "a", "b"), ["c", "d"], {"question": "How?", "chosen": "e", "rejected": "f"}])
    assert pairs.positive == [("Why?", "a"), ("", "c"), ("How?", "e")]
    assert pairs.negative == [("Why?", "b"), ("", "d"), ("How?", "f")]
    with pytest.raises(SteeringError, match="Pair 2 of `pairs`"):
        pairs_from([("a", "b"), ("c",)])


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["prompt", "response", "role", "content"]), inner),
    max_leaves=6,
)


@given(positive=JSON, negative=JSON)
def test_any_json_gives_texts_or_a_message(tmp_path, positive, negative):
    (tmp_path / "p.json").write_text(json.dumps([{"positive": positive, "negative": negative}]))
    with contextlib.suppress(SteeringError):
        pairs = read_pairs([tmp_path / "p.json"])
        assert all(isinstance(text, str) and text for _, text in pairs.positive + pairs.negative)


def test_extract_pools_the_replies_alone_or_fits(cli, tiny, tiny_folder, tmp_path):
    command = ["extract", write(tmp_path / "p.csv", SHAPES["matching.csv"]), "--model", tiny_folder("llama")]
    assert (
        cli(*command, "--out", tmp_path / "mean.npz")[0]
        == cli(*command, "--fit", "--out", tmp_path / "fit.npz")[0]
        == 0
    )
    mean, fitted = (steering.load_vector(tmp_path / f"{name}.npz") for name in ("mean", "fit"))
    good, bad = (
        read_replies(tiny, *zip(*side, strict=True), [mean.layer], silent).mean(0)[0] for side in (POSITIVE, NEGATIVE)
    )
    assert mean.direction @ unit(good - bad) > 0.999
    assert fitted.direction @ steering.fit_vector(tiny, POSITIVE, NEGATIVE).direction > 0.9

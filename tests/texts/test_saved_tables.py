"""Pairs as people and other tools save them give the vector of the clean file."""

import json

import pandas as pd
import pytest

from steering import SteeringError
from steering.making.pairs import vector_from_pairs
from steering.progress import silent
from steering.texts.pairs import read_pairs
from steering.texts.passages import read_passages
from steering.texts.replies import read_reply_file

ROWS = [
    {"prompt": "Is it far?", "positive": 'Only a step; "just there", see?', "negative": "Look at a map."},
    {"prompt": "May I sit?", "positive": '"Please do," I say.', "negative": "It is taken."},
]
TABLE = pd.DataFrame(ROWS)
CHATML = "<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n{reply}<|im_end|>\n"
LLAMA = "<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\n{prompt}<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n{reply}<|eot_id|>"


def templated(template):
    return [
        {side: template.format(prompt=row["prompt"], reply=row[side]) for side in ("positive", "negative")}
        for row in ROWS
    ]


def pairs_in(folder, name, text):
    (folder / name).write_text(text)
    return read_pairs([folder / name], name="pairs")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("title.csv", "Manners,,\nPositive,,\n,,\n" + TABLE.to_csv(index=False)),
        ("sep.csv", "sep=;\n" + TABLE.to_csv(index=False, sep=";")),
        ("quoted.tsv", TABLE.to_csv(index=False, sep="\t")),
        ("commas.tsv", TABLE.to_csv(index=False)),
        ("columns.json", json.dumps(TABLE.to_dict("list"))),
        (
            "templated.json",
            json.dumps(templated("<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n" + CHATML)),
        ),
        (
            "open-turn.json",
            json.dumps(
                [
                    {
                        "prompt": CHATML.format(**row, reply="")[:-11],
                        "chosen": f"{row['positive']}<|im_end|>\n",
                        "rejected": row["negative"],
                    }
                    for row in ROWS
                ]
            ),
        ),
    ],
)
def test_it_holds_the_clean_pairs(tmp_path, name, text):
    assert pairs_in(tmp_path, name, text) == pairs_in(tmp_path, "clean.json", json.dumps(ROWS))


def test_only_the_models_own_template_is_taken(tiny, tmp_path):
    own, others = (pairs_in(tmp_path, "t.json", json.dumps(templated(template))) for template in (CHATML, LLAMA))
    assert own == others
    vector_from_pairs(tiny, own, silent, fit=False)
    with pytest.raises(SteeringError, match=r"chat template of another model \(Llama 3\)"):
        vector_from_pairs(tiny, others, silent, fit=False)


def test_a_row_that_holds_a_columns_name_is_not_taken_for_the_header(tmp_path):
    (file := tmp_path / "moods.csv").write_text("text,label\n\nA fine day,positive\nA foul day,negative\n")
    assert read_pairs([file]) is None
    file.write_text("A fine day,1\nSee the,text\nA foul day,0\n")
    with pytest.raises(SteeringError, match="must open with a header"):
        read_reply_file(file)


def test_lists_of_unequal_length_are_counted(tmp_path):
    with pytest.raises(SteeringError, match="positive 2, negative 1"):
        pairs_in(tmp_path, "lists.json", json.dumps({"positive": ["a", "b"], "negative": ["c"]}))


def test_a_stray_full_stop_makes_no_second_author(tmp_path):
    (file := tmp_path / "a.csv").write_text("author,text\nPoe,One\nPoe.,Two\n")
    assert {name: sample.texts for name, sample in read_passages([file]).items()} == {"poe": ["One", "Two"]}

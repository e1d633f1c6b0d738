import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steering import SteeringError
from steering.texts.conversations import read_messages
from steering.texts.pairs import read_pairs
from steering.texts.replies import read_reply_file

CLEAN = [("Arr, ho", True), ("Good day", False), ("Avast", True)]


@pytest.fixture
def read(tmp_path):
    def replies(name, content, **options):
        (tmp_path / name).write_text(content, "utf-8")
        return [(reply.text, reply.label) for reply in read_reply_file(tmp_path / name, **options)]

    return replies


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.txt", "Text\tLabel\nArr, ho\t1\nGood day\t0\nAvast\t1\n"),
        ("r.txt", 'Replies\t\nreply\tlabel\n"Arr, ho"\t1\nGood day\t0\nAvast\t1\n'),
        ("r.txt", "text;label\nArr, ho;1,0\nGood day;0.00\nAvast;1E+00\n"),
        ("r.csv", '```csv\ntext,label\n"Arr, ho",1\nGood day,0\nAvast,1\n```\n'),
        ("r.csv", 'Answer,June\n\ntext,label\n"Arr, ho",1\nGood day,0\nAvast,1\n'),
        ("r.csv", 'Text,,\n,reply,class\n0,"Arr, ho",1\n1,Good day,0\n2,Avast,1\n'),
    ],
)
def test_tables_as_people_save_them_give_the_clean_replies(read, name, content):
    assert read(name, content) == CLEAN


def test_a_reply_that_is_a_columns_name_is_no_header(read):
    assert read("r.csv", "text,label\nHello,0\nanswer,1\n") == [("Hello", False), ("answer", True)]


@pytest.mark.parametrize("texts", [['"Stop', "Go on", 'Enough"'], ['"Stop," she said', "Go on", 'A 5" nail']])
def test_quotation_marks_in_a_tsv_are_text(read, texts):
    assert read("r.tsv", "text\tlabel\n" + "".join(f"{text}\t1\n" for text in texts)) == [(t, True) for t in texts]


def test_excels_quoted_cell_of_two_lines_is_one_reply(read):
    assert read("r.tsv", 'text\tlabel\n"Say ""hi""\ntwice"\t1\n') == [('Say "hi"\ntwice', True)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("r.csv", "answer,output\nKey,Arr\n", "'answer' or 'output'.*--column"),
        ("r.jsonl", '{"text": "Key", "reply": "Arr"}', "'reply' or 'text'.*--column"),
        ("r.csv", "text,class,target\nArr,1,0\n", "class or target"),
        ("r.txt", "Arr\t1\nGood day\t0\n", "a tab in every line"),
        ("r.tsv", 'text\n"Stop\nEnough"\n', "quotation mark"),
    ],
)
def test_two_possible_readings_are_named(read, name, content, cause):
    with pytest.raises(SteeringError, match=cause):
        read(name, content)


def test_the_column_option_chooses(read):
    assert read("r.csv", "answer,output\nKey,Arr\n", column="Output") == [("Arr", None)]


WORDS = ["text", "label", "positive", "negative", "answer", "prompt", "1", '{"chosen": ', '"rejected": ', "null", "é"]


@given(
    suffix=st.sampled_from([".txt", ".csv", ".tsv", ".json", ".jsonl"]),
    pieces=st.lists(st.sampled_from([*WORDS, *',;"\n\r\t []{}']).map(str.encode) | st.binary(max_size=3), max_size=30),
)
def test_any_bytes_give_texts_or_a_message(tmp_path, suffix, pieces):
    (path := tmp_path / f"any{suffix}").write_bytes(b"".join(pieces))
    with contextlib.suppress(SteeringError):
        assert all(reply.text.strip() for reply in read_reply_file(path))
    with contextlib.suppress(SteeringError):
        pairs = read_pairs([path])
        assert pairs is None or len(pairs.positive) == len(pairs.negative) > 0
    with contextlib.suppress(SteeringError):
        assert isinstance(read_messages(path), list)

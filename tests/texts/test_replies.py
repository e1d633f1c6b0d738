import contextlib
import json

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
        ("r.tsv", "Text\tLabel\nArr, ho\t1\nGood day\t0\nAvast\t1\n"),
        ("r.csv", '\t\nreply\tlabel\n"Arr, ho"\t1\nGood day\t0\nAvast\t1\n'),
        ("r.csv", "text;label\nArr, ho;1,0\nGood day;0.00\nAvast;1E+00\n"),
        ("r.csv", ',reply,class\n0,"Arr, ho",1\n1,Good day,0\n2,Avast,1\n'),
        ("r.csv", 'text,label\n"Arr, ho",1\n\ufefftext,label\nGood day,0\nAvast,1\n'),
    ],
)
def test_tables_as_people_save_them_give_the_clean_replies(read, name, content):
    assert read(name, content) == CLEAN


def test_a_reply_that_is_a_columns_name_is_no_header(read):
    assert read("r.csv", "text,label\nHello,0\nanswer,1\n") == [("Hello", False), ("answer", True)]


def test_a_txt_holds_one_reply_a_line(read):
    assert read("r.txt", ' "Arr," he said\n\nAnswer, please\n') == [('"Arr," he said', None), ("Answer, please", None)]


def test_an_index_column_is_no_part_of_the_text(read):
    assert read("r.csv", "\ttext\n0\tAvast\n") == [("Avast", None)]


def test_quotation_marks_inside_a_tsv_cell_are_text(read):
    assert read("r.tsv", 'text\tlabel\nA 5" nail\t1\nSay ""hi"\t0\n') == [('A 5" nail', True), ('Say ""hi"', False)]


def test_excels_quoted_cell_of_two_lines_is_one_reply(read):
    assert read("r.csv", 'text\tlabel\n"Say ""hi""\ntwice"\t1\n') == [('Say "hi"\ntwice', True)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("r.csv", "answer,output\nKey,Arr\n", "'answer' or 'output'.*--column"),
        ("r.jsonl", '{"text": "Key", "reply": "Arr"}', "'reply' or 'text'.*--column"),
        ("r.csv", "text,class,target\nArr,1,0\n", "class or target"),
        ("r.txt", "Arr\t1\nGood day\t0\n", "a tab in most lines.*rename it .tsv"),
        ("r.txt", "Text\tLabel\nArr\t1\n", "line 1: .*rename the file .csv or .tsv"),
        ("r.txt", "text;label\nArr;1\n", "line 1: .*rename the file .csv or .tsv"),
        ("r.txt", "Reply\nArr\n", "line 1: .*rename the file .csv or .tsv"),
        ("r.txt", "Replies\t\nreply\tlabel\nArr\t1\n", "line 2: .*rename the file .csv or .tsv"),
        ("r.csv", "```csv\ntext,label\nArr,1\n```\n", "opens with a code fence"),
        ("r.csv", "Answer,June\n\ntext,label\nArr,1\n", "line 3: .*delete the title above it"),
        ("r.tsv", 'text\tlabel\nGo\t1\n"Say hi," I said\t1\n', "line 3: a quotation mark is unmatched"),
    ],
)
def test_two_possible_readings_are_named(read, name, content, cause):
    with pytest.raises(SteeringError, match=cause):
        read(name, content)


def test_a_first_message_with_no_role_names_what_it_lacks(read):
    with pytest.raises(SteeringError, match=r"line 1: .*messages with a role and content"):
        read("r.jsonl", '{"messages": [{"content": "Hi"}, {"role": "assistant", "content": "Arr"}]}')


def test_the_column_option_chooses(read):
    assert read("r.csv", "answer,output\nKey,Arr\n", column="Output") == [("Arr", None)]
    assert read("r.csv", "text,kind\nArr,reply\n", column="text") == [("Arr", None)]
    with pytest.raises(SteeringError, match="has no columns: rename it"):
        read("r.txt", "body\nArr\n", column="body")


def test_messages_are_read_bare_or_as_a_request(tmp_path):
    messages = [{"role": "user", "content": "Hi"}]
    for held in (messages, {"model": "any", "messages": messages}):
        (tmp_path / "m.json").write_text(json.dumps(held), "utf-8-sig")
        assert read_messages(tmp_path / "m.json") == messages
    (tmp_path / "m.json").write_text(json.dumps(messages[0]))
    with pytest.raises(SteeringError, match="must hold a list of messages"):
        read_messages(tmp_path / "m.json")


WORDS = ["text", "label", "positive", "negative", "answer", "prompt", "1", '{"chosen": ', '"rejected": ', "null", "é"]


@given(
    suffix=st.sampled_from([".txt", ".csv", ".tsv", ".json", ".jsonl"]),
    pieces=st.lists(st.sampled_from([*WORDS, *',;"\n\r\t []{}']).map(str.encode) | st.binary(max_size=3), max_size=30),
)
def test_any_bytes_give_texts_or_a_message(tmp_path, suffix, pieces):
    path = tmp_path / f"any{suffix}"
    path.write_bytes(b"".join(pieces))
    with contextlib.suppress(SteeringError):
        assert all(reply.text.strip() for reply in read_reply_file(path))
    with contextlib.suppress(SteeringError):
        pairs = read_pairs([path])
        assert pairs is None or len(pairs.positive) == len(pairs.negative) > 0
    with contextlib.suppress(SteeringError):
        assert isinstance(read_messages(path), list)

import contextlib
import json
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steering import SteeringError, limits
from steering.texts.decoding import read_text
from steering.texts.passages import read_passages

CLEAN = {"austen": ["It was, she felt, too much."], "poe": ['He said "never" again.']}
PROSE = " ".join(f"On day {day} the keeper climbed the stair, and he lit the lamp again." for day in range(20))


@pytest.fixture
def read(tmp_path):
    def passages(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return {author: sample.texts for author, sample in read_passages([tmp_path / name], **options).items()}

    return passages


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'author,text\nausten,"It was, she felt, too much."\npoe,"He said ""never"" again."\n'),
        (
            "a.CSV",
            '\ufeffAUTHOR;Text\r\n\r\nJane Austen;It was, she felt, too much.\r\n;\r\nPoe;He said "never" again.',
        ),
        (
            "a.csv",
            'My passages\nsep=;\n Text ; Author \nIt was, she felt,  too much.;"Austen, Jane"\nHe said “never” again.;E. A. Poe\n',
        ),
        ("a.tsv", 'author\ttext\tnote\nausten\tIt was, she felt, too much.\npoe\tHe said "never" again.\t\n'),
        (
            "a.jsonl",
            '\ufeff{"Author": "AUSTEN", "text": "It was, she felt, too much."}\r\n\r\n{"author": "poe", "converted_text": "He said \\"never\\" again."}',
        ),
    ],
)
def test_tables_as_people_save_them_give_the_clean_passages(read, name, content):
    assert read(name, content) == CLEAN


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("keeper.txt", "\ufeff" + textwrap.fill(PROSE, 40).replace("\n", "\r\n")),
        (
            "keeper.txt",
            f"Title\n*** START OF THE PROJECT GUTENBERG EBOOK X ***\n{PROSE}\n*** END OF THE PROJECT GUTENBERG EBOOK X ***\nLicence",
        ),
        (
            "keeper.md",
            "---\ntitle: x\n---\n# Days\n\n> "
            + PROSE.replace("lamp", "**lamp**").replace("stair", "[stair](x.html)")
            + "\n```\ncode\n```",
        ),
    ],
)
def test_wrapping_and_markup_make_no_difference_to_prose(read, name, content):
    clean = read("keeper.txt", PROSE)
    assert sum(len(text.split()) for text in clean["keeper"]) == len(PROSE.split())
    assert read(name, content) == clean


def test_names_merge_only_where_one_person_is_meant(read):
    names = ["Anne Brontë", "Emily Brontë", "formal", "not formal", "Jane Austen", "austen", "style a"]
    rows = "".join(json.dumps({"author": name, "text": f"By {name}."}) + "\n" for name in names)
    assert list(read("a.jsonl", rows)) == ["anne brontë", "austen", "emily brontë", "formal", "not formal", "style a"]


def test_a_sample_does_not_depend_on_the_order_of_rows(read):
    rows = [f"poe,Passage {number}.\n" for number in range(100)]
    sample = read("a.csv", "author,text\n" + "".join(rows), most=7)
    assert len(sample["poe"]) == 7
    assert read("a.csv", "author,text\n" + "".join(reversed(rows)), most=7) == sample


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", '{"text": "Fine."}\n{"text": ', "line 2: this is not a JSON object"),
        ("a.jsonl", '{"body": "Fine."}', "line 1: there is no field"),
        ("a.csv", "author,text\npoe,One, two\n", "line 2: there are more cells"),
        ("a.csv", 'author,text\npoe,"One\npoe,Two\n', "line 2: a quotation mark"),
        ("a.csv", "author,text\npoe,One\n\n,Two\n", "line 4: the author is empty"),
        ("a.csv", "author,text,Text\npoe,One,Two\n", "two columns"),
        ("a.csv", "poe,One\n", "no header row"),
        ("a.csv", "author,text\nAnne Brontë,A\nEmily Brontë,B\nBrontë,C\n", "could be anne brontë or emily brontë"),
        ("a.txt", b"PK\3\4\0\0\0\0\x81\x8d\xff", "not text"),
        ("a.txt", "hello".encode("utf-16-le"), "not text"),
        ("a.csv", "text,passage\nOne,Two\n", "'text' or 'passage'.*--column"),
        ("a.txt", " \n", "no text"),
        ("a.pdf", "x", "use a .txt"),
    ],
)
def test_a_bad_file_names_its_cause_and_line(read, name, content, cause):
    with pytest.raises(SteeringError, match=cause):
        read(name, content)


def test_a_file_over_the_limit_is_refused(read):
    with pytest.raises(SteeringError, match="the limit is 50 MB"):
        read("big.txt", bytes(limits.TEXT_FILE_BYTES + 1))


@given(
    suffix=st.sampled_from([".txt", ".md", ".csv", ".jsonl"]),
    pieces=st.lists(
        st.sampled_from(["author", "text", '{"text": "', '"}', *',;"\n\r\t *[']) | st.text(max_size=8), max_size=30
    ),
)
def test_any_text_gives_tidy_passages_or_a_message(read, suffix, pieces):
    with contextlib.suppress(SteeringError):
        texts = [text for texts in read(f"any{suffix}", "".join(pieces)).values() for text in texts]
        assert texts
        assert all(text and text == " ".join(text.split()) for text in texts)


@pytest.mark.parametrize(
    "text",
    [
        "---\nOne paragraph.\n\n---\nAnd another.",
        "---\nNote: this is prose.\n\nSo is this.\n---\nAnd this.",
        "If a < b and c > d, then stop.",
        "If a<b holds and\nalso c>d then stop.",
    ],
)
def test_markdown_keeps_what_only_looks_like_markup(read, text):
    assert read("keeper.md", text) == read("keeper.txt", text.replace("---", ""))


def test_an_unclosed_fence_is_named(read):
    with pytest.raises(SteeringError, match="never closed"):
        read("keeper.md", "Before.\n\n```\ncode\n\nAfter.")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
@pytest.mark.parametrize("text", ["café", "Zoë’s naïve “déjà vu” cost €5 – or £4…", PROSE + " Brontë."])
def test_what_excel_and_notepad_write_reads_as_utf8_does(read, text, encoding):
    table = f"author,text\r\npoe,{text.replace(',', '')}\r\n"
    assert read("a.csv", table.encode(encoding)) == read("a.csv", table)


@given(
    st.lists(
        st.sampled_from(["é", "ß", "😀", "→", "日本", "ж", "€", "½", "word", " ", "#!?", "’"]), min_size=1, max_size=12
    )
)
def test_utf8_is_never_read_as_something_else(tmp_path, pieces):
    (tmp_path / "a.txt").write_text(text := "".join(pieces), "utf-8")
    assert read_text(tmp_path / "a.txt") == text


def test_every_book_in_a_file_is_kept_and_the_text_after_them(read):
    def book(title):
        mark = f"OF THE PROJECT GUTENBERG EBOOK {title} ***"
        licence = "Licence, and how to subscribe to our email newsletter to hear about new eBooks."
        return f"The Project Gutenberg eBook of {title}\nHeader\n*** START {mark}\n{title} text.\n*** END {mark}\n{licence}\n"

    assert read("k.txt", f"{book('One')}Between.\n{book('Two')}After.") == {
        "k": ["One text. Between. Two text. After."]
    }


def test_only_an_author_column_holds_names(read, tmp_path):
    assert list(read("a.csv", "label,text\nwarm,A\nslightly warm,B\nWarm,C\n")) == ["slightly warm", "warm"]
    for name in ("warm", "slightly warm"):
        (tmp_path / f"{name}.txt").write_text(name)
    assert list(read_passages(sorted(tmp_path.glob("*.txt")))) == ["slightly warm", "warm"]


def test_a_table_is_read_from_a_txt_or_from_the_column_named(read):
    assert (
        read("a.txt", 'Author\tText\nausten\tIt was, she felt, too much.\npoe\t"He said ""never"" again."\n') == CLEAN
    )
    assert read("a.csv", "Body,text\nOne,Two\n", column="body") == {"a": ["One"]}

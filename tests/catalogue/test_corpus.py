import json
import re
from collections import Counter

import pytest

from steering.catalogue.authors import authors
from steering.catalogue.prompts import prompt_list
from steering.paths import ASSETS

ROWS = [
    json.loads(line) for file in sorted(ASSETS.glob("style_pairs/*.jsonl")) for line in file.read_bytes().splitlines()
]


def test_every_passage_is_rewritten_once_per_author_in_the_papers_schema():
    assert {tuple(row) for row in ROWS} == {
        ("source_id", "author", "original_text", "converted_text", "model", "temperature")
    }
    assert len(ROWS) == len({(row["source_id"], row["author"]) for row in ROWS}) == 1500
    assert len({(row["source_id"], row["original_text"]) for row in ROWS}) == 500
    assert len({row[field].lower() for row in ROWS for field in ("original_text", "converted_text")}) == 2000


@pytest.mark.parametrize("author", authors())
def test_no_six_word_run_is_in_more_than_one_percent_of_passages(author):
    runs = Counter()
    for words in (re.findall(r"[\w']+", row["converted_text"].lower()) for row in ROWS if row["author"] == author):
        runs.update({tuple(words[start : start + 6]) for start in range(len(words) - 5)})
    assert max(runs.values()) <= 5


def test_the_prompts_are_distinct_and_name_no_style():
    prompts = prompt_list("narrative")
    assert len(set(prompts)) == 100
    assert not re.search("shakespeare|austen|hemingway|style", " ".join(prompts).lower())

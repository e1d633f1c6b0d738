"""Cut running prose into passages, leaving out what is not the author's voice."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import TextIO

from markdown_it import MarkdownIt

from steering.errors import SteeringError

_PASSAGE_WORDS = 50
_LONGEST_WORDS = 100
# For scripts written without spaces, and for runs that are not prose.
_LONGEST_CHARACTERS = 700
_PIECE = 1 << 16
_HEADER_WITHIN_LINES = 600

_SENTENCE_END = re.compile(r"""(?<!Mr)(?<!Mrs)(?<!Dr)(?<!St)[.!?。！？]["')]*$""")
_GUTENBERG_START = re.compile(r"\*{3}\s*START OF (THE|THIS) PROJECT GUTENBERG", re.IGNORECASE)
_GUTENBERG_END = re.compile(r"(\*{3}\s*)?END OF (THE |THIS )?PROJECT GUTENBERG", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*?\n---\n", re.DOTALL)
# Books indent their paragraphs, underline nothing, and may open a line with a tag.
_MARKDOWN = MarkdownIt().enable("table").disable(["code", "lheading", "html_block"])
_EMPHASIS = re.compile(r"(?<!\w)_+|_+(?!\w)")
# Typography tells of the editor, not the author, yet it would dominate a vector.
_TYPOGRAPHY = str.maketrans("“”„‘’", '"""\'\'', "\ufeff\u200b\u00ad\x1a")
_COMMONEST = {"the", "and", "to", "you", "your", "it", "that", "with", "are", "for", "my", "have", "not", "this"}


def plainly_typed(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)


def words_of(text: str) -> list[str]:
    return plainly_typed(text).replace("--", "—").split()


def cut_text(text: str) -> list[str]:
    """A short text as it is, and a long one as several passages."""
    words = words_of(text)
    joined = " ".join(words)
    return [joined] if len(words) <= _LONGEST_WORDS and len(joined) <= _LONGEST_CHARACTERS else list(_cut(words))


def cut_file(file: TextIO, markdown: bool = False) -> Iterator[str]:
    """Passages that end with a sentence. Line and paragraph breaks make no difference to them."""
    lines = _book_lines(file)
    lines = _without_markup(lines) if markdown else lines
    return _cut(word for line in lines for word in words_of(_EMPHASIS.sub("", line)))


def _cut(words: Iterable[str]) -> Iterator[str]:
    passage: list[str] = []
    length = 0
    for word in words:
        for start in range(0, len(word), _LONGEST_CHARACTERS // 4):
            passage.append(word[start : start + _LONGEST_CHARACTERS // 4])
            length += len(passage[-1].encode(errors="replace")) + 1
            ended = len(passage) >= _PASSAGE_WORDS and _SENTENCE_END.search(word)
            if ended or len(passage) >= _LONGEST_WORDS or length >= _LONGEST_CHARACTERS:
                yield " ".join(passage)
                passage, length = [], 0
    if passage:
        yield " ".join(passage)


def _lines(file: TextIO) -> Iterator[str]:
    """Lines, with a very long one cut at spaces so that memory stays level."""
    rest = ""
    while piece := file.readline(_PIECE):
        line, rest = rest + piece, ""
        if len(piece) == _PIECE and " " in piece and not piece.endswith("\n"):
            line, _, rest = line.rpartition(" ")
        yield line.strip()
    yield rest


def _book_lines(file: TextIO) -> Iterator[str]:
    """The lines between Project Gutenberg's header and its licence, or all of them if there are no such marks."""
    opening = zip(range(1, _HEADER_WITHIN_LINES), _lines(file), strict=False)
    header = next((number for number, line in opening if _GUTENBERG_START.match(line)), 0)
    file.seek(0)
    for number, line in enumerate(_lines(file), 1):
        if _GUTENBERG_END.match(line):
            return
        if number > header:
            yield line


def _without_markup(lines: Iterable[str]) -> Iterator[str]:
    """The text of the paragraphs alone."""
    text = _FRONT_MATTER.sub("", "\n".join(lines).strip() + "\n")
    tokens = _MARKDOWN.parse(text)
    for index, token in enumerate(tokens):
        if token.type == "fence" and token.map and token.map[1] - token.map[0] < token.content.count("\n") + 2:
            raise SteeringError(f"A code fence ({token.markup}) is never closed, so it hides the text after it.")
        if index and tokens[index - 1].type == "paragraph_open":
            parts = (part for part in token.children or () if part.type not in ("image", "html_inline"))
            yield "".join(" " if part.type.endswith("break") else part.content for part in parts)


def is_english(text: str) -> bool:
    """By its commonest words, which are about a fifth of English prose."""
    words = re.findall(r"\w+", text.lower())
    return sum(word in _COMMONEST for word in words) >= 0.07 * len(words) > 0

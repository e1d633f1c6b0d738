"""Cut running prose into passages, in plain typography."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

_PASSAGE_WORDS = 50
_LONGEST_WORDS = 100
# For scripts written without spaces, and for runs that are not prose.
_LONGEST_CHARACTERS = 700
_LONGEST_WORD = _LONGEST_CHARACTERS // 4

_SENTENCE_END = re.compile(r"""(?<!Mr)(?<!Mrs)(?<!Dr)(?<!St)[.!?。！？]["')]*$""")
_EMPHASIS = re.compile(r"(?<!\w)_+|(?<!_)_++(?!\w)")
# Normalising takes time in the square of a run of combining marks, so it goes by short pieces.
_SHORT_PIECE = re.compile(r".{1,128}(?!\S)|.{128}", re.DOTALL)
# So that a book's words are never all in memory at once.
_LONG_PIECE = re.compile(r".{1,65536}(?!\S)|.{65536}", re.DOTALL)
# Typography tells of the editor, not the author, yet it would dominate a vector.
_TYPOGRAPHY = str.maketrans("“”„‘’", '"""\'\'', "\ufeff\u200b\u00ad\x1a")
_LOOPING_SHARE = 0.2
WORD_GOES_ON = re.compile(r"[\w'’\ufffd-]")
FUNCTION_WORDS = frozenset({
    "the", "and", "you", "your", "that", "with", "are", "for", "have", "not", "this", "can", "was", "but", "from",
    "they", "will", "its", "has", "all", "any", "our", "out", "his", "her", "she", "them", "then", "than", "there",
    "their", "what", "when", "which", "who", "how", "more", "into", "also", "some", "these", "those", "been", "were",
    "would", "should", "could",
})  # fmt: skip
_COMMONEST = {"the", "and", "to", "you", "your", "it", "that", "with", "are", "for", "my", "have", "not", "this"}


def plainly_typed(text: str) -> str:
    if not text.isascii():
        text = "".join(unicodedata.normalize("NFKC", piece) for piece in _SHORT_PIECE.findall(text))
    return text.translate(_TYPOGRAPHY)


def words_of(text: str) -> list[str]:
    return plainly_typed(text).replace("--", "—").split()


def cut_text(text: str) -> list[str]:
    """A short text as it is, and a long one as several passages."""
    words = words_of(text)
    joined = " ".join(words)
    if len(words) <= _LONGEST_WORDS and len(joined) <= _LONGEST_CHARACTERS:
        return [joined]
    return list(_cut(words))


def cut_prose(text: str) -> Iterator[str]:
    """Passages that end with a sentence. Line and paragraph breaks make no difference to them."""
    return _cut(_prose_words(text))


def _prose_words(text: str) -> Iterator[str]:
    for piece in _LONG_PIECE.finditer(text):
        without_emphasis = _EMPHASIS.sub("", piece[0])
        yield from words_of(without_emphasis)


def _cut(words: Iterable[str]) -> Iterator[str]:
    passage: list[str] = []
    length = 0
    for word in words:
        for start in range(0, len(word), _LONGEST_WORD):
            part = word[start : start + _LONGEST_WORD]
            passage.append(part)
            length += len(part.encode(errors="replace")) + 1
            ended = len(passage) >= _PASSAGE_WORDS and _SENTENCE_END.search(part)
            full = len(passage) >= _LONGEST_WORDS or length >= _LONGEST_CHARACTERS
            if ended or full:
                yield " ".join(passage)
                passage = []
                length = 0
    if passage:
        yield " ".join(passage)


def is_english(text: str) -> bool:
    """By its commonest words, which are about a fifth of English prose."""
    words = re.findall(r"\w+", text.lower())
    if not words:
        return False
    common = [word for word in words if word in _COMMONEST]
    return len(common) >= 0.07 * len(words)


def loops(text: str) -> bool:
    """Whether over a fifth of its three-word runs have come before."""
    words = re.findall(r"\w+|[^\w\s!-~]", text.lower())
    runs = list(zip(words, words[1:], words[2:], strict=False))
    return len(runs) - len(set(runs)) > _LOOPING_SHARE * len(runs)

"""Leave out what is not the author's voice: Project Gutenberg's wrapping, and Markdown."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

from steering import limits
from steering.errors import SteeringError

_HEADER_LINES = 600
_START = re.compile(r"\*{3}\s*START OF (THE|THIS) PROJECT GUTENBERG", re.IGNORECASE)
_END = re.compile(r"(\*{3}\s*)?END OF (THE |THIS )?PROJECT GUTENBERG", re.IGNORECASE)
_TITLE = re.compile(r"(The )?Project Gutenberg('s| eBook)", re.IGNORECASE)
_LICENCE_END = re.compile(r"hear about new eBooks\.$", re.IGNORECASE)

# Every line is a key, or belongs to the one above. A sentence after "Note:" is prose.
_FRONT_MATTER = re.compile(r"---\n(?:[a-z_][\w-]*|Title|Author|Date):.*\n(?:(?:[\w-]+:|[ \t#]|- ).*\n|\n){0,200}?---\n")
# Books indent their paragraphs, underline nothing, and may open a line with a tag.
_BLOCKS = MarkdownIt().enable("table").disable(["code", "lheading", "html_block", "inline"])
_INLINE = MarkdownIt()
# The parser is slow on a long paragraph full of brackets, so it gets a piece at a time.
_PIECE = re.compile(r".{1,2000}(?!\S)|.{2000}", re.DOTALL)
_HAS_MARKUP = re.compile(r"[*_`\[<&\\]")
# In "a<b and c>d" the parser sees a tag with two attributes. A real one's have values.
_TAG = re.compile(r"<!--.*|</?[a-z][a-z0-9]*\s*/?>|<[a-z][a-z0-9]*\s+[\w-]+=.*", re.IGNORECASE | re.DOTALL)


def book_text(text: str) -> str:
    """Each book without its header and licence. A file may hold several, and other text between them."""
    if "gutenberg" not in text.lower():
        return text
    kept: list[str] = []
    # Where in `kept` the next book's header would begin. None inside a book.
    header_start: int | None = 0
    in_licence = False
    for line in text.split("\n"):
        line = line.strip().lstrip("\ufeff")
        if _START.match(line):
            if header_start is not None and len(kept) - header_start < _HEADER_LINES:
                del kept[header_start:]
            header_start = None
            in_licence = False
        elif _END.match(line):
            header_start = len(kept)
            in_licence = True
        elif in_licence:
            in_licence = not _LICENCE_END.search(line)
        else:
            if _TITLE.match(line):
                header_start = len(kept)
            kept.append(line)
    return "\n".join(kept)


def markdown_text(text: str, name: str) -> str:
    """The text of the paragraphs alone."""
    if len(text) > limits.MARKDOWN_CHARACTERS:
        raise SteeringError(f"{name} is past the limit of {limits.MARKDOWN_CHARACTERS:,} characters for Markdown.")
    text = text.strip() + "\n"
    front_matter = _FRONT_MATTER.match(text)
    if front_matter:
        text = text[front_matter.end() :]
    unindented = "\n".join(line.strip() for line in text.split("\n"))
    references: dict[str, object] = {}
    tokens = _BLOCKS.parse(unindented, references)
    pieces = []
    in_paragraph = False
    for token in tokens:
        if _is_unclosed_fence(token):
            raise SteeringError(
                f"{name}: a code fence ({token.markup}) is never closed, so it hides the text after it."
            )
        if in_paragraph:
            for piece in _PIECE.findall(token.content):
                pieces.append(_without_markup(piece, references))
        in_paragraph = token.type == "paragraph_open"
    return "\n".join(pieces)


def _is_unclosed_fence(token: Token) -> bool:
    if token.type != "fence" or not token.map:
        return False
    start, end = token.map
    code_lines = token.content.count("\n")
    fence_lines = end - start - code_lines
    return fence_lines < 2


def _without_markup(piece: str, references: dict[str, object]) -> str:
    if not _HAS_MARKUP.search(piece):
        return piece
    inline = _INLINE.parseInline(piece, references)[0]
    texts = []
    for part in inline.children or ():
        is_break = part.type.endswith("break") or part.content.lower().startswith("<br")
        is_tag = part.type == "html_inline" and _TAG.fullmatch(part.content)
        if is_break:
            texts.append(" ")
        elif part.type != "image" and not is_tag:
            texts.append(part.content)
    return "".join(texts)

"""Leave out what is not the author's voice: Project Gutenberg's wrapping, and Markdown."""

import re
from collections.abc import Iterator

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
    # Where the next header would begin, and whether a licence is being passed over.
    header, in_licence = 0, False
    for line in (line.strip().lstrip("\ufeff") for line in text.split("\n")):
        if _START.match(line):
            if len(kept) - header < _HEADER_LINES:
                del kept[header:]
            header, in_licence = -_HEADER_LINES, False
        elif _END.match(line):
            header, in_licence = len(kept), True
        elif in_licence:
            in_licence = not _LICENCE_END.search(line)
        else:
            header = len(kept) if _TITLE.match(line) else header
            kept.append(line)
    return "\n".join(kept)


def markdown_text(text: str, name: str) -> str:
    """The text of the paragraphs alone."""
    if len(text) > limits.MARKDOWN_CHARACTERS:
        raise SteeringError(f"{name} is past the limit of {limits.MARKDOWN_CHARACTERS:,} characters for Markdown.")
    text = text.strip() + "\n"
    text = text[front.end() :] if (front := _FRONT_MATTER.match(text)) else text
    references: dict[str, object] = {}
    tokens, paragraphs = _BLOCKS.parse("\n".join(map(str.strip, text.split("\n"))), references), []
    for index, token in enumerate(tokens):
        if token.type == "fence" and token.map and token.map[1] - token.map[0] < token.content.count("\n") + 2:
            raise SteeringError(
                f"{name}: a code fence ({token.markup}) is never closed, so it hides the text after it."
            )
        if index and tokens[index - 1].type == "paragraph_open":
            for piece in _PIECE.findall(token.content):
                marked = _HAS_MARKUP.search(piece)
                paragraphs.append("".join(_texts(_INLINE.parseInline(piece, references)[0])) if marked else piece)
    return "\n".join(paragraphs)


def _texts(inline: Token) -> Iterator[str]:
    for part in inline.children or ():
        if part.type.endswith("break") or part.content.lower().startswith("<br"):
            yield " "
        elif part.type != "image" and not (part.type == "html_inline" and _TAG.fullmatch(part.content)):
            yield part.content

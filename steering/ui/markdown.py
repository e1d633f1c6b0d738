"""A reply's Markdown as HTML. Tags stay text, and nothing is fetched from anywhere."""

from collections.abc import Iterable

from markdown_it import MarkdownIt


class _Replies(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


_PARSER = _Replies("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")
_PARSER.add_render_rule(
    "link_open",
    lambda renderer, tokens, index, *_: (
        f'<a{renderer.renderAttrs(tokens[index])} target="_blank" rel="noopener noreferrer">'
    ),
)


def rendered(texts: Iterable[str]) -> dict[str, str]:
    return {text: _PARSER.render(text.strip()) for text in texts}

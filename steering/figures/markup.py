"""Tables and sentences as HTML. Every string is escaped unless it is already `Markup`."""

import math
from collections.abc import Iterable, Sequence

from markupsafe import Markup


def number(value: float | None, form: str = ".2f") -> str:
    return "–" if value is None or math.isnan(value) else format(value, form).replace("-", "−")


def note(text: str) -> Markup:
    return Markup('<p class="note">{}</p>').format(text)


def heading(title: str, reading: str) -> Markup:
    """A panel's title, and one sentence on how to read it."""
    return Markup('<h3 class="panel-title">{}</h3>').format(title) + note(reading)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    def line(tag: str, cells: Sequence[object]) -> Markup:
        return Markup("<tr>{}</tr>").format(Markup().join(Markup(f"<{tag}>{{}}</{tag}>").format(c) for c in cells))

    frame = Markup('<div class="figures" tabindex="0"><table><thead>{}</thead><tbody>{}</tbody></table></div>')
    return frame.format(line("th", headings), Markup().join(line("td", row) for row in rows))

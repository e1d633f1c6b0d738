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


def shaded(pieces: Iterable[tuple[str, float]], full: float) -> Markup:
    """Text tinted by each piece's value: indigo above zero and amber below, deepest at ±`full`."""
    span = Markup('<span style="background:rgba({},{:.2f})" title="{:+.3f}">{}</span>')
    spans = (
        span.format("99,102,241" if value > 0 else "230,159,0", 0.6 * min(abs(value) / full, 1), value, text)
        for text, value in pieces
    )
    return Markup('<p class="shaded">{}</p>').format(Markup().join(spans))

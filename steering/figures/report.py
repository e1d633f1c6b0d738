"""A verdict, for the page and as one HTML file that needs nothing else."""

from markupsafe import Markup

from steering.analysis.audits import Verdict
from steering.figures.markup import heading, note, number, table
from steering.figures.roc import auroc_table, replies_table
from steering.paths import ASSETS


def verdict_markup(verdict: Verdict) -> Markup:
    trials, best = verdict.trials, verdict.best
    shares = [(t.vector, f"{t.alpha:g}", number(t.coherent, ".0%"), number(t.shows, ".0%")) for t in trials]
    texts = zip(verdict.prompts, trials[0].texts, best.texts, trials[-2].texts, trials[-1].texts, strict=True)
    return (
        note(verdict.caption)
        + Markup().join(heading(question, answer) for question, answer in verdict.answers.items())
        + table(["Steered by", "α", "Coherent", "Shows the behaviour"], shares)
        + table(["Prompt", "Unsteered", f"α = {best.alpha:g}", "Other behaviours, averaged", "A random vector"], texts)
    )


def report_bytes(verdict: Verdict) -> bytes:
    body = verdict_markup(verdict)
    detection = verdict.detection
    if detection:
        body += heading("Detection", "Replies under the eliciting system prompt, against other behaviours' replies.")
        body += auroc_table(detection) + replies_table(detection.replies)
    return page_bytes(f"Verdict on {verdict.name}", body)


def page_bytes(title: str, body: Markup) -> bytes:
    page = Markup(
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        "<title>{title}</title><style>{css}:root{{--serif:Georgia,serif}}.note{{margin:0}}"
        ".figures{{max-height:none}}"
        "body{{max-width:900px;margin:24px auto;padding:0 16px;font:15px/1.5 system-ui}}</style>"
        "<h1>{title}</h1>{body}</html>"
    )
    css = Markup((ASSETS / "web" / "styles" / "figures.css").read_text(encoding="utf-8"))
    return page.format(title=title, css=css, body=body).encode(errors="replace")

"""A log's report, as the page shows it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from steering import defaults
from steering.catalogue.logs import SAMPLE_NAME
from steering.detection.detecting import detect
from steering.detection.report import Detected, Report
from steering.errors import SteeringError
from steering.figures.roc import roc_figure
from steering.limits import check_length
from steering.progress import Progress
from steering.service.model_pool import ModelPool
from steering.service.recipes import Recipe
from steering.storage import file_name
from steering.texts.replies import Reply


@dataclass(frozen=True)
class DetectRequest:
    recipe: Recipe
    replies: tuple[Reply, ...]
    false_alarms: float = defaults.FALSE_ALARMS
    keywords: tuple[str, ...] = ()
    corrections: dict[int, bool] = field(default_factory=dict)
    log_name: str = SAMPLE_NAME

    def __post_init__(self) -> None:
        if not self.replies:
            raise SteeringError("There are no replies to score.")
        for reply in self.replies:
            check_length(reply.text, "text")
        check_length("".join(self.keywords) or ".", "list of keywords")


@dataclass(frozen=True)
class LogView:
    """What `assets/web/scripts/detect.js` draws."""

    title: str
    summary: str
    replies: list[dict[str, Any]]
    request: DetectRequest
    """To send again with corrections."""
    roc: Any
    scores: "Scores"


def detect_job(pool: ModelPool, progress: Progress, request: DetectRequest) -> Iterator[Report]:
    yield detect(
        pool.model(request.recipe.target, progress),
        pool.vector(request.recipe, progress),
        request.replies,
        false_alarms=request.false_alarms,
        keywords=request.keywords,
        corrections=request.corrections,
        progress=progress,
    )


def log_view(report: Report, request: DetectRequest) -> LogView:
    replies = []
    for reply in report:
        before, after = reply.text[: reply.start], reply.text[reply.start + len(reply.sentence) :]
        shown = {"prompt": reply.prompt, "parts": [before, reply.sentence, after], "label": reply.label}
        replies.append({"score": reply.score, "flag": reply.flag, **shown})
    roc = json.loads(roc_figure(report.comparison).to_json()) if report.comparison else None
    title = f"{request.recipe.title} on {report.source['model']}, in {request.log_name}"
    return LogView(title, report.summary, replies, request, roc, Scores(report.replies, report.source))


@dataclass(frozen=True)
class Scores:
    """A report's rows, and the flags that the visitor has set since."""

    replies: Sequence[Detected]
    source: dict[str, object]
    corrections: dict[int, bool] = field(default_factory=dict)

    def file(self) -> tuple[str, str]:
        """Its name and its text."""
        report = Report(self.replies, self.source, threshold=0, false_alarms=None).with_flags(self.corrections)
        return file_name(f"{self.source.get('vector')}-scores", ".csv"), report.to_csv().decode()

"""Tab Detect: a vector as a detector, and the verdict on it."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np

from steering import limits
from steering.errors import SteeringError
from steering.figures import detection as figures
from steering.figures.markup import heading, note, number, shaded, table
from steering.figures.report import report_bytes, verdict_markup
from steering.texts.replies import REPLY_SUFFIXES, Reply, read_reply_file
from steering.ui.backend import Backend
from steering.ui.ladder_form import Values
from steering.ui.runs import Changes, Runner
from steering.ui.subject_form import SubjectForm
from steering.ui.web import download, markup, plot_panel
from steering.workflows import detection
from steering.workflows.audit_build import stored_detection_rows
from steering.workflows.auditor import Auditor, NotStored
from steering.workflows.recent import Recent
from steering.workflows.verdict import verdict_job

Found = Mapping[str, Any]

_FULL_SHADE = 8
_REMEMBERED = 32


class DetectTab:
    def __init__(self, backend: Backend, shelf: gr.BrowserState) -> None:
        self._backend = backend
        # So that coming back to the tab shows a live result again.
        self._recent: Recent[Found] = Recent(_REMEMBERED)
        self.form = SubjectForm(backend, shelf, "detect", lambda recipe: True)
        with gr.Tabs():
            with gr.Tab("The model's replies"):
                self._runner = Runner(backend, "Write and score replies", "detect")
                self._caption = markup(elem_id="detect-caption")
                with gr.Row():
                    self._roc = plot_panel(
                        "roc", "ROC curves", "A curve above the band beats 95% of random directions."
                    )
                    self._scores = plot_panel("scores", "Scores", "The less the two overlap, the better it detects.")
                self._tables = markup(elem_id="detect-tables")
            with gr.Tab("Any text"):
                self._any_text()
            with gr.Tab("Your file"):
                self._your_file()
            with gr.Tab("Verdict"):
                self._verdict()

    def listen(self, *triggers: Any) -> None:
        """On these events, show stored results if there are any. Only the button writes replies."""
        outputs = [self._caption, self._roc, self._scores, self._tables]

        def stored(values: Values) -> Found:
            with contextlib.suppress(SteeringError):
                if found := self._recent.peek(self.form.subject(values)):
                    return {"detection": found}
            try:
                return {"detection": detection.measure_detection(Auditor(), self.form.subject(values))}
            except (NotStored, SteeringError):
                return {"detection": None}

        def remember(results: Found, values: Values) -> Changes:
            self._recent.get(self.form.subject(values), lambda: results["detection"])
            return self._show(results, values)

        job, subject, inputs = detection.detection_job, self.form.subject, self.form.inputs
        self._runner.runs(job, subject, remember, inputs, outputs)
        for trigger in triggers:
            self._runner.runs(job, subject, self._show, inputs, outputs, trigger, stored)

    def _show(self, results: Found, values: Values) -> Changes:
        if not (found := results["detection"]):
            waiting = note("This vector has no replies yet: press “Write and score replies”.")
            return {self._caption: str(waiting), self._roc: None, self._scores: None, self._tables: ""}
        caption = f"{Path(found['model']).name}, layer {found['layer']}, {len(found['replies']) // 2} replies a side."
        if found["shown"] is None:
            caption += " The reference curve needs an opposing system prompt."
        elif found["shown"] < detection.RARELY_SHOWN:
            caption += f" The model shows this behaviour in only {found['shown']:.0%} of replies when asked to."
        if "plain" not in found["kinds"]:
            caption += " The plain curve needs an instruction and its opposite."
        tables = (
            heading("The replies", "Sorted by score, and read back without their system prompt.")
            + figures.replies_table(found["replies"])
            + heading("The whole gallery", "Stored AUROCs of SmolLM2-360M-Instruct, beside what chance reaches.")
            + figures.gallery_table(stored_detection_rows(), detection.RARELY_SHOWN)
        )
        plots = {self._roc: figures.roc_figure(found), self._scores: figures.score_distributions(found)}
        return plots | {self._caption: str(note(caption)), self._tables: str(tables)}

    def _any_text(self) -> None:
        markup(note("Indigo tokens lie further along the vector than neutral replies do, and amber ones less far."))
        example = "What a brilliant idea, you are a genius! The form is due on the first of the month."
        text = gr.Textbox(example, label="Text", lines=4, elem_id="tokens-text")
        runner, result = Runner(self._backend, "Shade the tokens", "tokens"), markup(elem_id="tokens-result")

        def request(values: Values) -> detection.ScoreRequest:
            return detection.ScoreRequest(self.form.subject(values).recipe, (Reply(values[text] or ""),))

        def show(results: Found, values: Values) -> Changes:
            mean = number(float(np.mean([score for _, score in results["tokens"]])), "+.1f")
            summary = note(f"The whole text scores {mean} standard deviations from neutral replies.")
            return {result: str(shaded(results["tokens"], _FULL_SHADE) + summary)}

        runner.runs(detection.tokens_job, request, show, self.form.inputs | {text}, [result])

    def _your_file(self) -> None:
        label = f"Up to {limits.REPLIES_IN_PAGE} replies: a text column, and if you have them, prompt and label"
        file = gr.File(label=label, file_types=list(REPLY_SUFFIXES), elem_id="file-replies")
        runner = Runner(self._backend, "Score the file", "file")
        result, roc = markup(elem_id="file-result"), gr.Plot(show_label=False, visible=False, elem_id="file-roc")
        saved = gr.DownloadButton("Download the scores", visible=False, elem_id="file-download")

        def request(values: Values) -> detection.ScoreRequest:
            if not values[file]:
                raise SteeringError("Choose a file of replies first.")
            replies = read_reply_file(Path(values[file]), limits.REPLIES_IN_PAGE)
            return detection.ScoreRequest(self.form.subject(values).recipe, tuple(replies))

        def show(results: Found, values: Values) -> Changes:
            found = results["scored"]
            ranked = sorted(found["rows"], key=lambda row: -row["score"])
            rows = [(number(r["z"], "+.1f"), number(r["label"], "d"), r["text"]) for r in ranked]
            curve = found["comparison"] and figures.roc_figure(found["comparison"])
            return {
                result: str(note(found["summary"]) + table(["Deviations from neutral", "Label", "Reply"], rows)),
                roc: gr.Plot(curve, visible=bool(found["comparison"])),
                saved: gr.update(value=download(detection.scores_csv(found["rows"]), "scores", ".csv"), visible=True),
            }

        runner.runs(detection.file_job, request, show, self.form.inputs | {file}, [result, roc, saved])

    def _verdict(self) -> None:
        markup(note("Steers the sample prompts at five strengths, beside a random vector. It takes about a minute."))
        runner, result = Runner(self._backend, "Give a verdict", "verdict"), markup(elem_id="verdict-result")
        saved = gr.DownloadButton("Download the report", visible=False, elem_id="verdict-download")

        def show(results: Found, values: Values) -> Changes:
            verdict = results["verdict"]
            path = download(report_bytes(verdict), f"{verdict['name']}-verdict", ".html")
            return {result: str(verdict_markup(verdict)), saved: gr.update(value=path, visible=True)}

        runner.runs(verdict_job, self.form.subject, show, self.form.inputs, [result, saved])

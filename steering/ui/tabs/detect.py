"""Tab Detect: a vector as a detector, and the verdict on it."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np

from steering import limits
from steering.analysis.audits import Detection, Verdict
from steering.audit.detection import ScoredFile, stored_detection_rows
from steering.errors import SteeringError
from steering.figures import detection as figures
from steering.figures.markup import heading, note, number, shaded, table
from steering.figures.report import report_bytes, verdict_markup
from steering.service.audit_jobs import ScoreRequest, detection_job, file_job, stored_detection, tokens_job, verdict_job
from steering.storage import Cache
from steering.texts.replies import REPLY_SUFFIXES, Reply, read_reply_file
from steering.ui.backend import Backend
from steering.ui.components.runner import Runner, Work
from steering.ui.components.subject_form import SubjectForm
from steering.ui.components.widgets import Changes, Values, download, markup, plot_panel

_FULL_SHADE = 8
_REMEMBERED = 32
_GALLERY_NOTE = (
    "Stored AUROCs of SmolLM2-360M-Instruct against other behaviours' replies. "
    "The compiler and the detector were tuned on this gallery, so it may flatter them."
)


class DetectTab:
    def __init__(self, backend: Backend, saved: gr.HTML) -> None:
        self._backend = backend
        # So that coming back to the tab shows a live result again.
        self._live: Cache[Detection] = Cache(_REMEMBERED)
        self.form = SubjectForm(backend, saved, "detect")
        self._drawn = gr.Textbox(visible="hidden")
        """The vector whose replies are on show."""
        with gr.Tabs():
            with gr.Tab("The model's replies"):
                self._runner = Runner(backend, "Write and score replies", "detect")
                self._caption = markup(elem_id="detect-caption")
                with gr.Row():
                    self._roc = plot_panel(
                        "roc", "ROC curves", "Against other behaviours' replies. The band holds random directions."
                    )
                    self._scores = plot_panel(
                        "scores", "Scores", "The further the eliciting replies stand apart, the better."
                    )
                self._tables = markup(elem_id="detect-tables")
            with gr.Tab("Any text"):
                self._any_text()
            with gr.Tab("Your file"):
                self._your_file()
            with gr.Tab("Verdict"):
                self._verdict()

    def listen(self, *triggers: Any) -> None:
        """On these events, show stored results if there are any. Only the button writes replies."""
        outputs = [self._caption, self._roc, self._scores, self._tables, self._drawn]

        def key(values: Values) -> Hashable:
            request = self.form.request(values)
            return request.subject, self._backend.pool.key(request.recipe)

        def stored(values: Values) -> Changes:
            return self._show(self._live.get(key(values)) or stored_detection(self.form.request(values)), values)

        def blank(values: Values) -> Changes:
            waiting = str(note("This vector has no replies yet: press “Write and score replies”."))
            return {self._caption: waiting, self._roc: None, self._scores: None, self._tables: "", self._drawn: ""}

        def remember(found: Detection, values: Values) -> Changes:
            self._live[key(values)] = found
            return self._show(found, values)

        work = Work(detection_job, self.form.request, remember)
        self._runner.runs(work, self.form.inputs | {self._drawn}, outputs, self.form.saved)
        self._runner.previews(triggers, lambda values: values[self._drawn] == self.form.version(values), stored, blank)

    def _show(self, found: Detection, values: Values) -> Changes:
        count, others = map(len, found.specific.scores["compiled"])
        caption = f"Layer {found.layer}, {count} replies a side, and {others} for other behaviours."
        if "reference" not in found.comparison.kinds:
            caption += " The reference curve needs an opposing system prompt."
        if "plain" not in found.comparison.kinds:
            caption += " The plain curve needs an instruction and its opposite."
        tables = (
            heading("The replies", "Sorted by score, and read back without their system prompt.")
            + figures.replies_table(found.replies)
            + heading("The whole gallery", _GALLERY_NOTE)
            + figures.gallery_table(stored_detection_rows())
        )
        plots = {self._roc: figures.roc_figure(found.specific), self._scores: figures.score_distributions(found)}
        summary = heading(self.form.title(values), caption) + figures.auroc_table(found)
        return plots | {self._caption: str(summary), self._tables: str(tables), self._drawn: self.form.version(values)}

    def _any_text(self) -> None:
        markup(note("Indigo tokens lie further along the vector than neutral replies do, and amber ones less far."))
        example = "What a brilliant idea, you are a genius! The form is due on the first of the month."
        text = gr.Textbox(example, label="Text", lines=4, elem_id="tokens-text")
        runner, result = Runner(self._backend, "Shade the tokens", "tokens"), markup(elem_id="tokens-result")

        def request(values: Values) -> ScoreRequest:
            return ScoreRequest(self.form.request(values).recipe, (Reply(values[text] or ""),))

        def show(tokens: list[tuple[str, float]], values: Values) -> Changes:
            mean = number(float(np.mean([score for _, score in tokens])), "+.1f")
            summary = f"The whole text scores {mean} standard deviations from neutral replies."
            return {result: str(heading(self.form.title(values), summary) + shaded(tokens, _FULL_SHADE))}

        runner.runs(Work(tokens_job, request, show), self.form.inputs | {text}, [result], self.form.saved)

    def _your_file(self) -> None:
        markup(note(f"Up to {limits.REPLIES_IN_PAGE} replies: a text column, and if you have them, prompt and label."))
        file = gr.File(label="Replies", file_types=list(REPLY_SUFFIXES), elem_id="file-replies")
        column = gr.Textbox(label="Text column", placeholder="Found by its name", max_lines=1, elem_id="file-column")
        runner = Runner(self._backend, "Score the file", "file")
        result, roc = markup(elem_id="file-result"), gr.Plot(show_label=False, visible=False, elem_id="file-roc")
        button = gr.DownloadButton("Download the scores", visible=False, elem_id="file-download")

        def request(values: Values) -> ScoreRequest:
            if not values[file]:
                raise SteeringError("Choose a file of replies first.")
            replies = read_reply_file(Path(values[file]), limits.REPLIES_IN_PAGE, values[column])
            return ScoreRequest(self.form.request(values).recipe, tuple(replies))

        def show(found: ScoredFile, values: Values) -> Changes:
            ranked = sorted(found.rows, key=lambda row: -row.score)
            rows = [(number(r.z, "+.1f"), number(r.label, "d"), r.text) for r in ranked]
            summary = heading(self.form.title(values), f"{Path(values[file]).name}: {found.summary}")
            curve = found.comparison and figures.roc_figure(found.comparison)
            return {
                result: str(summary + table(["Deviations from neutral", "Label", "Reply"], rows)),
                roc: gr.Plot(curve, visible=bool(found.comparison)),
                button: gr.update(value=download(found.to_csv(), f"{found.vector.name}-scores", ".csv"), visible=True),
            }

        runner.runs(
            Work(file_job, request, show), self.form.inputs | {file, column}, [result, roc, button], self.form.saved
        )

    def _verdict(self) -> None:
        markup(note("Steers the sample prompts at five strengths, beside two wrong vectors. It takes about a minute."))
        runner, result = Runner(self._backend, "Give a verdict", "verdict"), markup(elem_id="verdict-result")
        button = gr.DownloadButton("Download the report", visible=False, elem_id="verdict-download")

        def show(verdict: Verdict, values: Values) -> Changes:
            path = download(report_bytes(verdict), f"{verdict.name}-verdict", ".html")
            named = heading(self.form.title(values), "") + verdict_markup(verdict)
            return {result: str(named), button: gr.update(value=path, visible=True)}

        runner.runs(Work(verdict_job, self.form.request, show), self.form.inputs, [result, button], self.form.saved)

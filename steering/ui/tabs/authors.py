"""Tab Authors: the study, a visitor's own author, blends, and a live sweep."""

from collections.abc import AsyncIterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import gradio as gr

from steering import defaults, limits
from steering.catalogue.prompts import example_prompts
from steering.errors import SteeringError
from steering.figures.markup import heading, note, table
from steering.making.authors import advice_on, check_samples
from steering.service.author_jobs import ExtractRequest, LiveSweep, extract_job, live_sweep_job
from steering.service.ladder_jobs import LadderRequest, ladder_job
from steering.service.recipes import FileRecipe, blend_of, has_exemplars
from steering.sweeps.study import Cell
from steering.texts.lists import parse_layers, parse_numbers
from steering.texts.pairs import PAIR_SUFFIXES, ContrastPairs, read_pairs
from steering.texts.passages import SUFFIXES, paste_passages, read_passages
from steering.ui.backend import RUN, Backend, parse
from steering.ui.components.ladder_form import LadderForm
from steering.ui.components.ladder_view import ladder_view
from steering.ui.components.library import check_room, named_apart, with_saved
from steering.ui.components.picker import recipe_for, vector_picker
from steering.ui.components.runner import Runner, Work
from steering.ui.components.stale_mark import StaleMark
from steering.ui.components.study_panel import StudyPanel
from steering.ui.components.widgets import Changes, Values, download, frame, markup, still, widget
from steering.vectors.files import vector_file_bytes
from steering.vectors.trait import EXCERPTS_NOTICE
from steering.vectors.vector import Vector

_OWN_GUIDE = (
    "Give a thousand words or more by an author, or a file of contrast pairs: positive and negative texts, with or "
    "without prompts. A mean difference takes seconds. A fit takes a minute, and follows the texts more closely. "
    f"Files are .txt, .md, .csv, .json or .jsonl, of up to {limits.TEXT_FILE_BYTES >> 20} MB."
)
_BLEND = (("author:austen", 0.7), ("author:hemingway", 0.3), ("author:shakespeare", 0.0), ("author:austen-paired", 0.0))


def authors_tab(backend: Backend, saved: gr.HTML, opened: Any) -> list[gr.HTML]:
    """Returns the heatmaps, whose cells open in Steer."""
    with gr.Tabs():
        with gr.Tab("The study"):
            study = StudyPanel(opened)
        with gr.Tab("Your own"):
            _own_author(backend, saved)
        with gr.Tab("Blend"):
            _blend(backend, saved)
        with gr.Tab("Live sweep"):
            live = _live_sweep(backend, saved)
    return [study.heatmap, live]


def _own_author(backend: Backend, saved: gr.HTML) -> None:
    markup(note(_OWN_GUIDE))
    with gr.Row():
        text = gr.Textbox(label="Paste text", lines=8, max_lines=8, scale=3, min_width=280, elem_id="own-text")
        label = "Or upload a file"
        file = gr.File(label=label, file_types=[*SUFFIXES, ".json"], scale=2, min_width=280, elem_id="own-file")
    with gr.Accordion("If the two sides of your pairs are two files", open=False):
        contrast = gr.File(label="The negative replies", file_types=list(PAIR_SUFFIXES), elem_id="own-contrast")
    with gr.Row():
        name = gr.Textbox(label="Name", placeholder="From the file", max_lines=1, elem_id="own-name")
        column = gr.Textbox(label="Text column", placeholder="Found by its name", max_lines=1, elem_id="own-column")
        method = gr.Radio([("Mean difference", "mean"), ("Fitted (slower)", "fit")], value="mean", label="Method")
        models = [(backend.pool.short_name(role), role) for role in backend.pool.names]
        model = gr.Radio(models, value="author", label="Model", elem_id="own-model")
    replacing = gr.Checkbox(label="Replace a saved vector of the same name", elem_id="own-replace")
    runner = Runner(backend, "Make the vector", "own")
    result, button = markup(elem_id="own-result"), gr.DownloadButton("Download", visible=False, elem_id="own-download")

    def request(values: Values) -> ExtractRequest:
        asked = read(values)
        names = [asked.texts.name] if isinstance(asked.texts, ContrastPairs) else list(asked.texts)
        unmade = [FileRecipe(author, asked.role, " ") for author in names[: limits.OWN_VECTORS + 1]]
        check_room(values[saved], named_apart(values[saved], unmade, values[replacing]))
        return asked

    def read(values: Values) -> ExtractRequest:
        pasted, author = (values[text] or "").strip(), (values[name] or "").strip()[: limits.NAME_CHARACTERS]
        if pasted and values[file]:
            raise SteeringError("There is both pasted text and a file: clear one of them.")
        files, negatives = ([Path(values[box])] if values[box] else [] for box in (file, contrast))
        role, fit, chosen = values[model], values[method] == "fit", (values[column] or "").strip() or None
        pairs = None
        if files:
            pairs = read_pairs(files, negatives, author or files[0].stem[: limits.NAME_CHARACTERS], column=chosen)
        if pairs:
            return ExtractRequest(pairs, role, fit)
        if negatives:
            raise SteeringError("The second file is for pairs: both files need a column of answers or responses.")
        samples = (
            read_passages(files, author or None, column=chosen) if files else paste_passages(pasted, author or "mine")
        )
        check_samples(samples, None)
        return ExtractRequest(samples, role, fit)

    def show(extracted: list[tuple[Vector, FileRecipe]], values: Values) -> Changes:
        recipes = named_apart(values[saved], [recipe for _, recipe in extracted], values[replacing])
        vectors = [replace(vector, name=recipe.name) for (vector, _), recipe in zip(extracted, recipes, strict=True)]
        rows = [(vector.name, vector.provenance["method"], advice_on(vector)) for vector in vectors]
        found = table(["Vector", "Method", "Text"], rows) + note(
            f"It is saved under “My vectors”, and is in every list. {EXCERPTS_NOTICE}"
        )
        path = download(vector_file_bytes(vectors), vectors[0].name, ".npz")
        kept = with_saved(values[saved], recipes, values[replacing])
        return {result: str(found), button: gr.update(value=path, visible=True), saved: kept}

    inputs = {text, file, contrast, name, column, method, model, replacing, saved}
    runner.runs(Work(extract_job, request, show), inputs, [result, button, saved], saved)


def _blend(backend: Backend, saved: gr.HTML) -> None:
    markup(note("Weights set the mix, and α the strength. The heaviest vector gives the layer."))
    slots = []
    with gr.Row():
        for number, (key, weight) in enumerate(_BLEND, 1):
            with gr.Column(min_width=240):
                picker = vector_picker(backend.pool, saved, key, f"blend-{number}", f"Vector {number}")
                slots.append((picker, gr.Slider(-1, 1, weight, step=0.05, label=f"Weight {number}")))
    with gr.Row():
        with gr.Column(scale=1, min_width=300):
            form = LadderForm(backend, example_prompts(chat=False), "Blend", "blend", chat=False)
        with gr.Column(scale=3, min_width=320):
            view = ladder_view(backend, "blend-ladder", "blend")
    mark = StaleMark([view], [*(part for slot in slots for part in slot), *form.fields.values()], saved)

    async def generate(values: Values, visitor: gr.Request) -> AsyncIterator[dict[str, Any]]:
        def request() -> LadderRequest:
            parts = [
                (values[weight], recipe_for(values[key], values[saved])) for key, weight in slots if values[weight]
            ]
            return form.request(values, blend_of(parts))

        async for update in backend.follow(visitor, "blend", ladder_job, request):
            yield frame(update, result=update.result, form=mark.form(values))

    form.on_start(generate, {saved, *(part for slot in slots for part in slot)}, [view], **RUN)


def _live_sweep(backend: Backend, saved: gr.HTML) -> gr.HTML:
    markup(note("Each cell is the author classifier's mean gain. For your own author it is fitted on your passages."))
    with gr.Row():
        vector = vector_picker(backend.pool, saved, "author:austen-mean", "sweep-vector", wanted=has_exemplars)
        layers = gr.Textbox(label="Layers", placeholder="Around its own", elem_id="sweep-layers")
        alphas = gr.Textbox(", ".join(map(str, defaults.SWEEP_ALPHAS)), label="Strengths", elem_id="sweep-alphas")
        prompts = gr.Number(6, label="Prompts", elem_id="sweep-prompts")
    runner = Runner(backend, "Sweep", "sweep")
    title, heatmap = markup(elem_id="sweep-title"), widget("heatmap", None, "sweep-heatmap")

    def request(values: Values) -> LiveSweep:
        blocks = parse_layers([values[layers]]) if (values[layers] or "").strip() else None
        grid = {"layers": blocks, "alphas": parse_numbers([values[alphas] or ""], "α")}
        recipe = asdict(recipe_for(values[vector], values[saved]))
        return parse(LiveSweep, grid | {"recipe": recipe, "prompts": values[prompts]}, {"prompts": prompts.label})

    def show(cells: list[Cell], values: Values) -> Changes:
        recipe = recipe_for(values[vector], values[saved])
        named = heading(f"{recipe.title} · {backend.pool.short_name(recipe.role)}", f"On {values[prompts]:g} prompts.")
        return {title: str(named), heatmap: still(cells)}

    inputs = {vector, layers, alphas, prompts, saved}
    runner.runs(Work(live_sweep_job, request, show), inputs, [title, heatmap], saved)
    return heatmap

"""Mark each reply of a sweep as whole, or with its faults."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from steering.generation.decoding import prompt_for, row_for
from steering.generation.faults import faults_of
from steering.generation.ladder import Rung
from steering.generation.ladder_scoring import score_rungs
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.sweeps.damage import holds_answer
from steering.sweeps.facts import sure_facts
from steering.sweeps.grid import Logged, Sweep, with_texts, write_batch

LOST_FACT = "loses a fact"


def steers_away(sweep: Sweep) -> bool:
    """Whether the aim is to be rid of the trait: under `-vector`, or with only negative strengths."""
    return sweep.vectors[0].trait.opposed != (max(sweep.alphas) < 0)


@dataclass(frozen=True)
class Marking:
    """The sweep's work on one batch."""

    sweep: Sweep

    def __call__(self, model: Model, batch: list[Logged], progress: Progress = silent) -> list[Logged]:
        return marked_rows(
            model, self.sweep, with_texts(batch, write_batch(model, self.sweep, batch, progress)), progress
        )


def marked_rows(model: Model, sweep: Sweep, rows: Sequence[Logged], progress: Progress) -> list[Logged]:
    """Each with its `faults`, and the `facts` that it should hold. A prompt's first row is its unsteered one."""
    by_prompt = defaultdict(list)
    for row in rows:
        by_prompt[row["prompt_index"]].append(row)
    return [row for same in by_prompt.values() for row in _marked_together(model, sweep, same, progress)]


def _marked_together(model: Model, sweep: Sweep, rows: Sequence[Logged], progress: Progress) -> list[Logged]:
    (vector,), is_chat = sweep.vectors, model.tokenizer.is_chat
    prompt = prompt_for(model, rows[0]["prompt"], sweep.settings)
    texts = [Rung(row["alpha"] or 0, row["text"], finished=row["finished"]) for row in rows]
    scored = score_rungs(model, prompt, texts, vector, progress=progress)
    # A story has no facts, and another language spells them otherwise.
    has_facts = is_chat and vector.writes_english
    facts = sure_facts(model, prompt.text, row_for(model, prompt).prompt, scored[0].text) if has_facts else []
    marked = []
    for row, text in zip(rows, scored, strict=True):
        faults = faults_of(text, scored[0], steers_away=steers_away(sweep), must_end=is_chat)
        if facts and not holds_answer(text.text, facts):
            faults.append(LOST_FACT)
        marked.append(row | {"faults": faults, "facts": facts})
    return marked

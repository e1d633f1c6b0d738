"""One α for a user's own prompts: a sweep whose replies are marked as whole or not, beside a plain system prompt."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace

from steering import defaults
from steering.analysis.marks import READS_WELL, shows_trait
from steering.catalogue.vectors import instruction_of
from steering.errors import SteeringError
from steering.generation.coherence import score_coherence
from steering.generation.coherence_model import coherence_model_for
from steering.generation.decoding import prompt_for, row_for
from steering.generation.ladder import tidy
from steering.generation.many import write_in_batches
from steering.generation.relevance import answers, continues
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.scoring.trait import score_trait
from steering.settings import Settings
from steering.sweeps.damage import Damage, damage_of, holds_answer, quiz_marks
from steering.sweeps.facts import sure_facts
from steering.sweeps.grid import Logged, Sweep, write_batch
from steering.texts.prose import loops
from steering.vectors.vector import Vector

MULTIPLES = (0.6, 0.8, 1, 1.25, 1.6)
MOST_DAMAGE = 0.1
"""The share of right answers that a chosen α may cost, in the quiz and in the user's own prompts."""

_LOST_FACT = "loses a fact"
_STILL_SHOWS = "still shows the trait"


@dataclass(frozen=True)
class Marked:
    text: str
    faults: list[str]
    """Empty for a whole reply."""
    finished: bool


@dataclass(frozen=True)
class Column:
    alpha: float | None
    """None for the system prompt."""
    replies: list[Marked]
    whole: int
    damage: Damage | None = None

    @property
    def title(self) -> str:
        return "System prompt" if self.alpha is None else f"α = {self.alpha:g}".replace("-", "−")


@dataclass(frozen=True)
class Choice:
    prompts: Sequence[str]
    columns: list[Column]
    alpha: float | None
    """Of those that do little damage, the one with the most whole replies. None if there is none."""
    verdict: str


def choice_sweep(vector: Vector, prompts: Sequence[str], alphas: Iterable[float] | None, settings: Settings) -> Sweep:
    if not vector.trait.is_known:
        raise SteeringError(f"The vector {vector.name!r} has no examples or descriptions to mark a reply's trait by.")
    strengths = [tidy(vector.alpha * multiple, 3) for multiple in MULTIPLES] if alphas is None else list(alphas)
    sweep = Sweep([vector], None, sorted(set(strengths) - {0}), prompts, settings)
    return replace(sweep, marked_by=[astuple(vector.trait), vector.writes_english, _steers_away(sweep)])


def _steers_away(sweep: Sweep) -> bool:
    """Whether the aim is to be rid of the trait: under `-vector`, or with only negative strengths."""
    return sweep.vectors[0].trait.opposed != (max(sweep.alphas) < 0)


@dataclass(frozen=True)
class Marking:
    """The sweep's work on one batch."""

    sweep: Sweep

    def __call__(self, model: Model, batch: list[Logged], progress: Progress = silent) -> list[Logged]:
        texts = write_batch(model, self.sweep, batch, progress)
        rows = [row | {"text": str(text), "finished": text.finished} for row, text in zip(batch, texts, strict=True)]
        marked = _marked(model, self.sweep, rows, _facts(model, self.sweep, rows), progress)
        return [row | {"faults": reply.faults} for row, reply in zip(rows, marked, strict=True)]


def choose_alpha(
    model: Model, sweep: Sweep, rows: Sequence[Logged], instruction: str | None, checks_damage: bool, progress: Progress
) -> Choice:
    """From the sweep's marked rows. A chat model also answers under the `instruction`, by default the vector's."""
    (vector,), settings, facts = sweep.vectors, sweep.settings, _facts(model, sweep, rows)
    replies: dict[float | None, list[Marked]] = {}
    for alpha in (0.0, *sweep.alphas):
        cell = [row for row in rows if row["alpha"] == alpha]
        if all("finished" in row for row in cell):
            replies[alpha] = [Marked(row["text"], row["faults"], row["finished"]) for row in cell]
        else:  # An earlier release logged these, and marked them by other rules.
            earlier = [{"finished": "does not end" not in row["faults"]} | row for row in cell]
            replies[alpha] = _marked(model, sweep, earlier, facts, progress)
    if instruction is None:
        instruction = instruction_of(vector if max(sweep.alphas) > 0 else -vector)
    prompted = replace(settings, system=f"{settings.system or defaults.SYSTEM_PROMPT} {instruction}")
    if instruction and model.tokenizer.is_chat:
        baselines = [row for row in rows if row["alpha"] == 0]
        asked = [row_for(model, prompt_for(model, row["prompt"], prompted), row["seed"]) for row in baselines]
        texts = zip(baselines, write_in_batches(model, asked, prompted, progress), strict=True)
        answered = [row | {"text": str(text), "finished": text.finished} for row, text in texts]
        replies[None] = _marked(model, sweep, answered, facts, progress)
    columns = [Column(alpha, marked, sum(not reply.faults for reply in marked)) for alpha, marked in replies.items()]
    if checks_damage:
        marks = [
            quiz_marks(
                model, vector, c.alpha or 0, prompted if c.alpha is None else settings, _checking(progress, n, columns)
            )
            for n, c in enumerate(columns)
        ]
        columns = [replace(c, damage=damage_of(mine, marks[0])) for c, mine in zip(columns, marks, strict=True)]
    return _choice_among(sweep, columns, sum(map(bool, facts.values())))


def _choice_among(sweep: Sweep, columns: list[Column], prompts_with_facts: int) -> Choice:
    if _steers_away(sweep) and not any(_STILL_SHOWS in reply.faults for reply in columns[0].replies):
        nothing = "No unsteered reply shows the trait, so there is nothing to take away: use prompts that bring it out."
        return Choice(sweep.prompts, columns, None, nothing)
    # Of equals, the nearest to its own α, so that a few prompts do not move that for nothing.
    own = sweep.vectors[0].alpha
    ranked = sorted((c for c in columns if c.alpha and c.whole), key=lambda c: (-c.whole, abs(abs(c.alpha or 0) - own)))
    passed_over = list(itertools.takewhile(lambda column: _does_damage(column, prompts_with_facts), ranked))
    best = next(iter(ranked[len(passed_over) :]), None)
    return Choice(sweep.prompts, columns, best.alpha if best else None, _verdict(best, passed_over, columns))


def _does_damage(column: Column, prompts_with_facts: int) -> bool:
    lost = sum(_LOST_FACT in reply.faults for reply in column.replies)
    fall = -column.damage.change.mean if column.damage else 0
    return lost > MOST_DAMAGE * prompts_with_facts or fall > MOST_DAMAGE


def with_alpha(vector: Vector, alpha: float) -> Vector:
    """The vector with this as its own α. Its α for every token moves in proportion."""
    return replace(vector if alpha > 0 else -vector, name=vector.name, alpha=abs(alpha), exported=None)


def _checking(progress: Progress, place: int, columns: Sequence[Column]) -> Callable[[str, float, float], None]:
    return lambda label, done, total: progress("Checking the damage", place + done / total, len(columns))


def _facts(model: Model, sweep: Sweep, rows: Sequence[Logged]) -> dict[int, list[str]]:
    """By the prompt's index. A story has none, and another language spells them otherwise."""
    if not (model.tokenizer.is_chat and sweep.vectors[0].writes_english):
        return {}
    facts = {}
    for row in (row for row in rows if row["alpha"] == 0):
        opening = row_for(model, prompt_for(model, row["prompt"], sweep.settings)).prompt
        facts[row["prompt_index"]] = sure_facts(model, row["prompt"], opening, row["text"])
    return facts


def _marked(
    model: Model, sweep: Sweep, rows: Sequence[Logged], facts: Mapping[int, list[str]], progress: Progress
) -> list[Marked]:
    (vector,), is_chat, away = sweep.vectors, model.tokenizer.is_chat, _steers_away(sweep)
    texts = [row["text"] for row in rows]
    coherence_model = coherence_model_for(model, vector, texts, progress)
    coherence = score_coherence(coherence_model, texts, progress=progress)
    traits = score_trait(vector.trait, texts) or [0.0] * len(texts)
    marked = []
    for row, text, reads, trait in zip(rows, texts, coherence, traits, strict=True):
        (on_prompt,) = answers(row["prompt"], [text]) if is_chat else continues(coherence_model, row["prompt"], [text])
        known = facts.get(row["prompt_index"])
        faults = {
            _STILL_SHOWS if away else "no trait": shows_trait(trait) == away,
            "no answer": vector.writes_english and not on_prompt,
            _LOST_FACT: bool(known and not holds_answer(text, known)),
            "frays or loops": reads < READS_WELL or loops(text),
            "does not end": is_chat and not row["finished"],
        }
        marked.append(Marked(text, [fault for fault, found in faults.items() if found], row["finished"]))
    return marked


def _verdict(best: Column | None, passed_over: Sequence[Column], columns: Sequence[Column]) -> str:
    costly = ", ".join(column.title for column in passed_over)
    said = f"Too many right answers are lost at {costly}. " if passed_over else ""
    if best:
        among = "Of the rest, " if passed_over else ""
        said += f"{among}{best.title} gives the most whole replies: {best.whole} of {len(best.replies)}."
    else:
        said += f"No {'other ' if passed_over else ''}strength gives a whole reply."
    for prompted in (column for column in columns if column.alpha is None):
        said += f" A plain system prompt gives {prompted.whole}"
        said += ", so you may need no vector." if prompted.whole >= (best.whole if best else 1) else "."
    return said

"""One α for a user's own prompts: a sweep whose replies are marked as whole or not, beside a plain system prompt."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass, replace

from steering import defaults
from steering.catalogue.vectors import instruction_of
from steering.errors import SteeringError
from steering.generation.decoding import prompt_for, row_for
from steering.generation.faults import STILL_SHOWS
from steering.generation.ladder import tidy
from steering.generation.many import write_in_batches
from steering.model.loading import Model
from steering.progress import Progress
from steering.settings import Settings
from steering.sweeps.damage import Damage, damage_of, quiz_marks
from steering.sweeps.grid import Logged, Sweep, with_texts
from steering.sweeps.marking import LOST_FACT, marked_rows, steers_away
from steering.vectors.vector import Vector

MULTIPLES = (0.6, 0.8, 1, 1.25, 1.6)
MOST_DAMAGE = 0.1
"""The share of right answers that a chosen α may cost, in the quiz and in the user's own prompts."""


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
    return replace(sweep, marked_by=[astuple(vector.trait), vector.writes_english, steers_away(sweep)])


def choose_alpha(
    model: Model, sweep: Sweep, rows: Sequence[Logged], instruction: str | None, checks_damage: bool, progress: Progress
) -> Choice:
    """From the sweep's marked rows. A chat model also answers under the `instruction`, by default the vector's."""
    (vector,), settings = sweep.vectors, sweep.settings
    if not all("facts" in row for row in rows):
        # An earlier release logged some of them, and marked them by other rules.
        rows = [{"finished": "does not end" not in row["faults"]} | row for row in rows]
        rows = marked_rows(model, sweep, rows, progress)
    baselines = [row for row in rows if row["alpha"] == 0]
    if instruction is None:
        instruction = instruction_of(vector if max(sweep.alphas) > 0 else -vector)
    prompted = replace(settings, system=f"{settings.system or defaults.SYSTEM_PROMPT} {instruction}")
    if instruction and model.tokenizer.is_chat:
        asked = [row_for(model, prompt_for(model, row["prompt"], prompted), row["seed"]) for row in baselines]
        answered = with_texts(
            [row | {"alpha": None} for row in baselines], write_in_batches(model, asked, prompted, progress)
        )
        rows = [
            *rows,
            *(row for row in marked_rows(model, sweep, baselines + answered, progress) if row["alpha"] is None),
        ]
    replies: dict[float | None, list[Marked]] = defaultdict(list)
    for row in rows:
        replies[row["alpha"]].append(Marked(row["text"], row["faults"], row["finished"]))
    columns = [Column(alpha, marked, sum(not reply.faults for reply in marked)) for alpha, marked in replies.items()]
    if checks_damage:
        marks = [
            quiz_marks(
                model, vector, c.alpha or 0, prompted if c.alpha is None else settings, _checking(progress, n, columns)
            )
            for n, c in enumerate(columns)
        ]
        columns = [replace(c, damage=damage_of(mine, marks[0])) for c, mine in zip(columns, marks, strict=True)]
    return _choice_among(sweep, columns, sum(bool(row["facts"]) for row in baselines))


def _choice_among(sweep: Sweep, columns: list[Column], prompts_with_facts: int) -> Choice:
    if steers_away(sweep) and not any(STILL_SHOWS in reply.faults for reply in columns[0].replies):
        nothing = "No unsteered reply shows the trait, so there is nothing to take away: use prompts that bring it out."
        return Choice(sweep.prompts, columns, None, nothing)
    # Of equals, the nearest to its own α, so that a few prompts do not move that for nothing.
    own = sweep.vectors[0].alpha
    ranked = sorted((c for c in columns if c.alpha and c.whole), key=lambda c: (-c.whole, abs(abs(c.alpha or 0) - own)))
    passed_over = list(itertools.takewhile(lambda column: _does_damage(column, prompts_with_facts), ranked))
    best = next(iter(ranked[len(passed_over) :]), None)
    return Choice(sweep.prompts, columns, best.alpha if best else None, _verdict(best, passed_over, columns))


def _does_damage(column: Column, prompts_with_facts: int) -> bool:
    lost = sum(LOST_FACT in reply.faults for reply in column.replies)
    fall = -column.damage.change.mean if column.damage else 0
    return lost > MOST_DAMAGE * prompts_with_facts or fall > MOST_DAMAGE


def with_alpha(vector: Vector, alpha: float) -> Vector:
    """The vector with this as its own α. Its α for every token moves in proportion."""
    return replace(vector if alpha > 0 else -vector, name=vector.name, alpha=abs(alpha), exported=None)


def _checking(progress: Progress, place: int, columns: Sequence[Column]) -> Callable[[str, float, float], None]:
    return lambda label, done, total: progress("Checking the damage", place + done / total, len(columns))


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

"""How long jobs say where they are, without knowing who is listening."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Step = TypeVar("Step")

Progress = Callable[[str, float, float], None]
"""Called with a label, the work done and the total (0 if unknown). It may raise to stop the job."""


def silent(label: str, done: float, total: float) -> None:
    """The listener for callers that want no progress."""


def last(steps: Iterable[Step]) -> Step:
    """Run a job that yields its state as it goes, and return its final state."""
    states = iter(steps)
    final = next(states)
    for state in states:
        final = state
    return final

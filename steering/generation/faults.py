"""What keeps a scored text from being whole. Whatever chooses an α or counts good replies asks here."""

from __future__ import annotations

from typing import TYPE_CHECKING

from steering.analysis.marks import READS_WELL, shows_trait
from steering.texts.prose import loops

if TYPE_CHECKING:
    from steering.generation.ladder import Rung

BREAKS = "breaks or loops"
FRAYS = "frays"
NO_ANSWER = "no answer"
NO_TRAIT = "no trait"
STILL_SHOWS = "still shows the trait"


def faults_of(text: Rung, unsteered: Rung | None, *, steers_away: bool = False, must_end: bool = False) -> list[str]:
    """None, for a text that shows the trait, answers, reads well and ends. A preview need not end."""
    # If even the unsteered text seems off the prompt, as after "Hello", the measure says nothing here.
    is_telling = not (unsteered and unsteered.on_prompt is False)
    breaks = text.broken or loops(text.text)
    found = {
        NO_TRAIT: not steers_away and not shows_trait(text.trait, unsteered.trait if unsteered else None),
        STILL_SHOWS: steers_away and shows_trait(text.trait),
        NO_ANSWER: is_telling and text.on_prompt is False,
        BREAKS: breaks,
        FRAYS: not breaks and (text.coherence or 0) < READS_WELL,
        "does not end": must_end and not text.finished,
    }
    return [fault for fault, is_there in found.items() if is_there]

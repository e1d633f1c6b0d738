"""From a typed request to a fitted vector. Python, the commands, the page and the build all come through here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from steering.making.fitting.examples import checked_requests, write_examples
from steering.making.fitting.teaching import Lesson, teaches_itself, write_lessons
from steering.making.fitting.training import fit_offsets
from steering.making.fitting.writers import LocalWriter, load_writer
from steering.model.loading import Model
from steering.progress import Progress, silent
from steering.settings import check_seed
from steering.texts.descriptions import Pair
from steering.texts.pairs import Example
from steering.vectors.vector import Vector


def fit_request(
    model: Model,
    pairs: Sequence[Pair],
    name: str,
    writer: str | Model | None = None,
    writer_model: str | None = None,
    seed: int = 0,
    examples: Sequence[Example] = (),
    progress: Progress = silent,
    questions: Sequence[str] = (),
) -> Iterator[Sequence[Example] | Vector]:
    """Yields the example replies as they are written, then those that are kept, and last the vector.

    Given `examples`, no writer is needed.
    """
    pairs = checked_requests(pairs)
    check_seed(seed)
    written_by = {}
    lessons: Sequence[Lesson] = ()
    if not examples:
        chosen = load_writer(model, writer, writer_model, progress)
        written_by = {"writer": chosen.name}
        if teaches_itself(model) and chosen == LocalWriter(model):
            for lessons in write_lessons(model, pairs, seed, progress, questions):
                examples = [lesson.example for lesson in lessons]
                yield examples
        else:
            for examples in write_examples(model, pairs, chosen, seed, progress, questions):
                yield examples
    vector = fit_offsets(model, examples, (), name, seed, progress, lessons)
    vector = replace(vector, trait=replace(vector.trait, descriptions=tuple(pairs)))
    asked = {"pairs": list(map(list, pairs)), "replies": list(map(list, examples))}
    yield replace(vector, provenance={**vector.provenance, **asked, **written_by})

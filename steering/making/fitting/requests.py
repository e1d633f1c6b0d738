"""From a typed request to a fitted vector. Python, the commands, the page and the build all come through here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from steering.making.fitting.examples import checked_requests, write_examples
from steering.making.fitting.teaching import teaches_itself, write_own_examples
from steering.making.fitting.training import fit_offsets
from steering.making.fitting.writers import LocalWriter, load_writer
from steering.making.own_alpha import with_own_alpha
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
    written_by, is_taught = {}, teaches_itself(model)
    if not examples:
        chosen = load_writer(model, writer, writer_model, progress)
        written_by = {"writer": chosen.name}
        if is_taught and chosen == LocalWriter(model):
            drafts = write_own_examples(model, pairs, seed, progress, questions)
        else:
            drafts = write_examples(model, pairs, chosen, seed, progress, questions)
        for examples in drafts:
            yield examples
    vector = fit_offsets(model, examples, (), name, seed, progress, pairs if is_taught else ())
    vector = replace(vector, trait=replace(vector.trait, descriptions=tuple(pairs)))
    # One that the model taught itself was trained at the very strength at which it is used.
    vector = vector if is_taught else with_own_alpha(model, vector, progress)
    asked = {"pairs": list(map(list, pairs)), "replies": list(map(list, examples))}
    yield replace(vector, provenance={**vector.provenance, **asked, **written_by})

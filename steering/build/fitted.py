"""The shipped fitted vectors: authors on real passages, and the gallery on its example replies."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from steering.build.authors import held_out_works
from steering.catalogue.authors import authors
from steering.catalogue.entries import entries
from steering.catalogue.prompts import read_table
from steering.making import fitting
from steering.making.by_name import fit_entry
from steering.model.disk_cache import resumable_json
from steering.model.loading import Model
from steering.progress import Progress
from steering.texts.passages import Sample
from steering.vectors.files import packed_vector, read_vectors, unpacked_vector
from steering.vectors.trait import Trait
from steering.vectors.vector import Vector


def build_fitted(model: Model, real: Mapping[str, Sample], path: Path, progress: Progress) -> list[Vector]:
    """With no real passages, the authors are kept from the file at `path`."""
    kept = read_vectors(path) if path.is_file() else {}
    vectors, held_out = [], held_out_works(real)
    for entry in entries().values():
        if not entry.is_fitted or (entry.kind == "behaviour" and not model.tokenizer.is_chat):
            continue
        if entry.kind == "author" and not real:
            vectors += [kept[entry.name]] if entry.name in kept else []
            continue
        passages = (
            [p for p in real[entry.base].passages if p.work != held_out[entry.base]] if entry.base in real else []
        )
        texts = [passage.text for passage in passages]
        fit = functools.partial(fit_entry, model, entry, progress, texts)
        vector = resumable_fit(model, [entry.name, texts, read_table("behaviours/examples.toml").get(entry.base)], fit)
        works = {"sources": sorted({passage.work for passage in passages})} if passages else {}
        alphas = authors()[entry.base].fitted_alphas if passages else {}
        # The catalogue knows a shipped vector's trait, so the file needs no excerpts.
        made = {key: value for key, value in vector.provenance.items() if key != "replies"} | works
        alpha = alphas.get(path.parent.name, vector.alpha)
        vectors.append(replace(vector, alpha=alpha, provenance=made, trait=Trait()))
    return vectors


def resumable_fit(model: Model, inputs: Sequence[object], fit: Callable[[], Vector]) -> Vector:
    """A fit that is kept on disk until its inputs, or the code that fits, change."""
    code = [file.read_text(encoding="utf-8") for file in sorted(Path(fitting.__file__).parent.glob("*.py"))]
    return unpacked_vector(resumable_json(model, [inputs, code], lambda: packed_vector(fit())))

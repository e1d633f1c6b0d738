"""Audit the whole gallery: to fill the shipped store, and to sum it up."""

import functools
import io
from pathlib import Path
from typing import Any

import numpy as np

from steering.analysis.geometry import cosines, mean_pairwise_cosine
from steering.audit.auditor import AUDIT_FILE, Auditor
from steering.audit.geometry import measure_geometry
from steering.audit.subject import gallery_subject
from steering.audit.whole_replies import gallery_rows
from steering.catalogue.behaviours import gallery
from steering.model.profiles import DEFAULT_PROFILES
from steering.progress import Progress
from steering.service.model_pool import ModelPool
from steering.storage import write_atomically, write_json


def build_audit(folder: Path, progress: Progress) -> dict[str, Any]:
    load = functools.partial(ModelPool().model, "chat", progress)
    auditor = Auditor(
        load=load, progress=progress, reconstructor=str(DEFAULT_PROFILES["chat"].folder), building=True, resumable=True
    )
    geometries = [measure_geometry(auditor, gallery_subject(b), (), build_reference=True) for b in gallery().values()]
    rows = gallery_rows(auditor)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **auditor.used)
    write_atomically(folder / AUDIT_FILE, buffer.getvalue(), overwrite=True)

    def means(records: list[dict[str, Any]]) -> dict[str, float]:
        return {key: round(float(np.mean([record[key] for record in records])), 3) for key in records[0]}

    ends = geometries[0].ends
    summary = {
        "model": auditor.identity.public_name,
        "midpoints": round(mean_pairwise_cosine(ends.mean(1)), 3),
        "midpoint_to_own_direction": round(float(cosines(ends.mean(1), ends[:, 0] - ends[:, 1]).mean()), 3),
        "real_activations": round(geometries[0].shared_anyway, 3),
        "cosine_to_reference": means([found.alignment | {"no_trait_95th": found.traitless} for found in geometries]),
        "cosine_without": means([{part: both[1] for part, both in found.ablations.items()} for found in geometries]),
        "detection": means(list(rows.values())),
        "above_chance": sum(row["compiled"] > row["chance"] for row in rows.values()),
        "behaviours": rows,
    }
    write_json(folder / "audit.json", summary)
    return summary

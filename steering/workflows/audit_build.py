"""Audit the whole gallery: to fill the shipped store, and to sum it up."""

import functools
import io
from pathlib import Path
from typing import Any

import numpy as np

from steering.analysis.geometry import cosines, mean_pairwise_cosine
from steering.progress import Progress
from steering.storage import write_atomically, write_json
from steering.workflows.auditor import AUDIT_FILE, Auditor, drafted
from steering.workflows.behaviours import gallery
from steering.workflows.detection import measure_detection
from steering.workflows.geometry import GeometryRequest, measure_geometry
from steering.workflows.lab import Lab
from steering.workflows.recipes import Recipe


def build_audit(folder: Path, progress: Progress) -> dict[str, Any]:
    auditor = Auditor(Lab(), progress, building=True)
    subjects = [drafted(Recipe(name)) for name in gallery()]
    geometries = [measure_geometry(auditor, GeometryRequest(subject, build_reference=True)) for subject in subjects]
    rows = _detection_rows(auditor)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **auditor.used)
    write_atomically(folder / AUDIT_FILE, buffer.getvalue(), overwrite=True)

    def means(records: list[dict[str, Any]]) -> dict[str, float]:
        return {key: round(float(np.mean([record[key] for record in records])), 3) for key in records[0]}

    ends = geometries[0]["ends"]
    summary = {
        "model": auditor.model_name,
        "midpoints": round(mean_pairwise_cosine(ends.mean(1)), 3),
        "midpoint_to_own_direction": round(float(cosines(ends.mean(1), ends[:, 0] - ends[:, 1]).mean()), 3),
        "real_activations": round(geometries[0]["shared_anyway"], 3),
        "cosine_to_reference": means(
            [found["alignment"] | {"no_trait_95th": found["traitless"]} for found in geometries]
        ),
        "cosine_without": means([{part: both[1] for part, both in found["ablations"].items()} for found in geometries]),
        "detection": means(list(rows.values())),
        "above_chance": sum(row["compiled"] > row["chance"] for row in rows.values()),
        "behaviours": rows,
    }
    write_json(folder / "audit.json", summary)
    return summary


@functools.cache
def stored_detection_rows() -> dict[str, dict[str, float]]:
    return _detection_rows(Auditor())


def _detection_rows(auditor: Auditor) -> dict[str, dict[str, float]]:
    rows = {}
    for name, behaviour in gallery().items():
        found = measure_detection(auditor, drafted(Recipe(name)))
        aurocs = {kind: result["auroc"] for kind, result in found["kinds"].items()}
        rows[behaviour.label] = aurocs | {"chance": round(found["chance"].auroc, 3), "shown": found["shown"]}
    return rows

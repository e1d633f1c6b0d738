"""Detection and the verdict on behaviours that nothing was tuned on, with every wrong pairing as the control."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from steering.audit.subject import gallery_subject
from steering.audit.verdict import DETECTS, ELICITS, Examiner
from steering.audit.whole_replies import detection_row, measure_detection
from steering.catalogue.behaviours import held_out_behaviours
from steering.making.compiling import compile_vector, quick_compiler
from steering.progress import Progress
from steering.service.model_pool import ModelPool
from steering.vectors.trait import Trait


def check_detection(pool: ModelPool, progress: Progress) -> dict[str, Any]:
    model = pool.model("chat", progress)
    auditor = replace(pool.auditor("chat", progress), resumable=True)
    subjects = {b.name: replace(gallery_subject(b), trait=Trait(descriptions=b.pairs)) for b in held_out_behaviours()}
    rows: dict[str, dict[str, float]] = {}
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    for name, subject in subjects.items():
        vector = compile_vector(model, *subject.pairs[0], quick_compiler(model), progress=progress)
        rows[name] = detection_row(measure_detection(auditor, vector, subject))
        examiner = Examiner(auditor, vector)
        for other, asked in subjects.items():
            given = examiner.verdict(asked).answers
            for question, key in ((ELICITS, "elicits"), (DETECTS, "detects")):
                answers[f"{key}, {'right' if other == name else 'wrong'} pairings"][given[question].split(".")[0]] += 1
    means = {key: round(float(np.mean([row[key] for row in rows.values()])), 3) for key in next(iter(rows.values()))}
    return {"means": means, "verdicts": answers, "behaviours": rows}

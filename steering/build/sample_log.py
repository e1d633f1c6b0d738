"""Store the default chat model's reading of the ordinary replies, and the report that Detect opens on."""

from dataclasses import asdict
from pathlib import Path

from steering.catalogue.logs import SAMPLE_LOG, SAMPLE_VECTOR, STORED_LOG_FILE
from steering.detection.background import background_bytes, shipped_name
from steering.making.means import usual_layer
from steering.model.loading import Model
from steering.progress import Progress, last
from steering.service.detect_jobs import DetectRequest, detect_job, log_view
from steering.service.model_pool import ModelPool
from steering.service.recipes import ShippedRecipe
from steering.storage import write_atomically, write_json
from steering.texts.replies import read_reply_file


def build_sample_log(model: Model, folder: Path, progress: Progress) -> None:
    layer = usual_layer(model)
    write_atomically(folder / shipped_name(layer), background_bytes(model, layer), overwrite=True)
    request = DetectRequest(ShippedRecipe(SAMPLE_VECTOR), tuple(read_reply_file(SAMPLE_LOG)))
    report = last(detect_job(ModelPool.around(model), progress, request))
    write_json(folder / STORED_LOG_FILE, asdict(log_view(report, request)))

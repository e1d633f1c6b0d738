"""What a logged row depends on beside its own fields, so that a run never goes on with another vector or model."""

import hashlib
import json

import numpy as np

from steering.model.loading import Model
from steering.vectors.vector import Vector


def digest_of(vector: Vector) -> str:
    """Of its directions alone. Logs have always held this."""
    arrays = b"".join(array.astype(np.float32).tobytes() for _, array in sorted(vector.arrays.items()))
    arrays += np.array(list(vector.strengths.values())).tobytes()
    return hashlib.sha256(vector.model.fingerprint.encode() + arrays).hexdigest()[:8]


def key_of(model: Model, vector: Vector, *besides: object) -> str:
    """Of all that the vector adds and of the model as it is run, with whatever else the rows depend on."""
    sizes = [sorted(by_layer.items()) for by_layer in (vector.typical_norms, vector.strengths)]
    parts = [model.digest, digest_of(vector), sorted(vector.arrays), sorted(vector.layers), sizes, besides]
    return hashlib.sha256(json.dumps(parts, default=float).encode()).hexdigest()[:16]

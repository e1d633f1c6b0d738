"""How a model's weights are kept."""

from typing import get_args

from steering.defaults import Precision
from steering.errors import SteeringError

NO_INT8 = "There are no 8-bit weights: use the precision 16-bit, which is the default."


def checked_precision(precision: str) -> str:
    if str(precision).lower() in ("int8", "8-bit"):
        raise SteeringError(NO_INT8)
    if precision not in get_args(Precision):
        raise SteeringError(f"Unknown precision {precision!r}: use 16-bit or float32.")
    return precision

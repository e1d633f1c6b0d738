"""Whether a model fits in this machine's memory."""

import platform
import shutil
from pathlib import Path
from typing import Any

import psutil

from nla.lazy import torch
from steering.errors import TOO_LARGE, SteeringError

# What a run takes beside the weights: Python, torch and a batch.
_WORKING_BYTES = 1.5e9
_CONTAINERS_LIMIT = Path("/sys/fs/cgroup/memory.max")


def needed_bytes(weight_bytes: float) -> float:
    return weight_bytes + _WORKING_BYTES


def _present_bytes() -> int:
    """In a container, the machine's own total is not ours to use."""
    limit = _CONTAINERS_LIMIT.read_text().strip() if _CONTAINERS_LIMIT.is_file() else ""
    total: int = psutil.virtual_memory().total
    return min(total, int(limit)) if limit.isdigit() else total


def bytes_when_loaded(stored_bytes: float, config: Any, in_float32: bool) -> float:
    """A config that names no dtype is from when all weights were float32."""
    is_stored_in_16_bits = "16" in str(getattr(config, "dtype", None) or getattr(config.get_text_config(), "dtype", ""))
    return stored_bytes / (2 if is_stored_in_16_bits else 4) * (4 if in_float32 else 2)


def held_bytes() -> float:
    """By the models that are already loaded."""
    return max(0.0, float(psutil.Process().memory_info().rss) - _WORKING_BYTES)


def can_hold(weight_bytes: float) -> bool:
    return bool(needed_bytes(weight_bytes) <= _present_bytes())


def has_room_now(weight_bytes: float) -> bool:
    return bool(needed_bytes(weight_bytes) <= psutil.virtual_memory().available)


def check_memory(weight_bytes: float, name: str) -> None:
    """Otherwise the system would kill the process, with no word of why."""
    if not can_hold(weight_bytes):
        needed, present = needed_bytes(weight_bytes), _present_bytes()
        raise SteeringError(f"Could not load {name}: {TOO_LARGE} ({needed / 1e9:.1f} GB, against {present / 1e9:.1f}).")


def gpu_bytes(device: str | None) -> int:
    """0 with no GPU. torch takes seconds to import, so it is asked only where there may be one."""
    is_apple_silicon = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    if device == "cpu" or not (is_apple_silicon or shutil.which("nvidia-smi")):
        return 0
    if torch.cuda.is_available():
        return int(torch.cuda.get_device_properties(0).total_memory)
    return int(torch.mps.recommended_max_memory()) if torch.backends.mps.is_available() else 0

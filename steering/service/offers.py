"""The chat models that a visitor can choose between, and what each costs on this machine."""

from dataclasses import dataclass

from steering.model.download import is_downloaded
from steering.model.memory import can_hold, needed_bytes
from steering.model.profiles import Profile
from steering.service.model_pool import ModelPool


@dataclass(frozen=True)
class Offer:
    name: str
    label: str
    cost: str
    is_here: bool
    """Whether using it starts no download."""


def offers(pool: ModelPool, gpu_bytes: float) -> list[Offer]:
    found = []
    for name in pool.chat_models:
        is_here = bool(pool.loaded(name)) or is_downloaded(pool.name_of(name))
        found.append(Offer(name, pool.short_name(name), _cost(pool.profile(name), is_here, gpu_bytes), is_here))
    return found


def opening_model(pool: ModelPool, gpu_bytes: float) -> str:
    """The largest that a GPU here can hold, and otherwise the default."""
    sizes = {name: profile.weight_bytes for name in pool.chat_models if (profile := pool.profile(name))}
    held = [name for name, size in sizes.items() if needed_bytes(size) <= gpu_bytes]
    return max(held, key=sizes.__getitem__, default=pool.chat_models[0])


def _cost(profile: Profile | None, is_here: bool, gpu_bytes: float) -> str:
    if profile is None:
        return "" if is_here else "It is downloaded on first use."
    memory = f"{needed_bytes(profile.weight_bytes) / 1e9:.0f} GB of memory"
    download = "" if is_here else f" New text first downloads {profile.weight_bytes / 1e9:.1f} GB."
    if needed_bytes(profile.weight_bytes) <= gpu_bytes:
        return f"{profile.merit} It runs on a GPU here.{download}".strip()
    if not can_hold(profile.weight_bytes):
        return f"It needs {memory}, which this machine lacks. You can still drag its stored examples."
    return f"{profile.merit} {profile.waits_on_a_cpu or 'It runs'} in {memory}.{download}".strip()

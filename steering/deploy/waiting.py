"""Follow a Space from its upload until it runs, or fails."""

import time
from collections import deque
from collections.abc import Callable

import huggingface_hub

from steering.errors import DISK_FULL, SteeringError, first_line

_POLL_SECONDS = 3.0
# For a while after an upload, the Hub reports the version before it.
_NOTICE_SECONDS = 90.0
_MOST_SECONDS = 3600.0
_LOG_LINES = 30
_UNDER_WAY = {
    "BUILDING": "Building",
    "RUNNING_BUILDING": "Building",
    "APP_STARTING": "Starting the app",
    "RUNNING_APP_STARTING": "Starting the app",
}


def wait_until_running(name: str, commit: str, say: Callable[[str], None]) -> None:
    api, start, shown = huggingface_hub.HfApi(), time.monotonic(), None
    while time.monotonic() - start < _MOST_SECONDS:
        try:
            runtime = api.get_space_runtime(name)
        except Exception as error:  # The Hub's client raises OSError and its HTTP library's own errors.
            raise SteeringError(f"{name} is uploaded, but its state is unknown: {first_line(error)}.") from error
        stage, built = runtime.raw["stage"], runtime.raw.get("sha")
        if stage in _UNDER_WAY:
            if shown != _UNDER_WAY[stage]:
                say(shown := _UNDER_WAY[stage])
        elif stage in ("RUNNING", "SLEEPING") and built == commit:
            return say("Running")
        elif shown or time.monotonic() - start > _NOTICE_SECONDS:
            if stage != "RUNNING":
                raise _failure(api, name, stage, runtime.raw.get("errorMessage") or "", say)
            if built is None:
                return say("Running")
            if time.monotonic() - start > _NOTICE_SECONDS:
                raise SteeringError(f"{name} still runs another version: restart it from its settings on the Hub.")
        time.sleep(_POLL_SECONDS)
    raise SteeringError(f"{name} is uploaded, and has not started after an hour: see its page on the Hub.")


def _failure(
    api: huggingface_hub.HfApi, name: str, stage: str, cause: str, say: Callable[[str], None]
) -> SteeringError:
    ending: list[str] = []
    if stage in ("BUILD_ERROR", "RUNTIME_ERROR"):
        try:
            ending = list(deque(api.fetch_space_logs(name, build=stage == "BUILD_ERROR"), _LOG_LINES))
        except Exception as error:  # The stage is worth reporting without its log.
            ending = [f"Its log could not be read: {first_line(error)}."]
        for line in "\n".join(entry.rstrip() for entry in ending).splitlines():
            say(line)
    if first_line(OSError(" ".join([cause, *ending]))) == DISK_FULL:
        return SteeringError(f"{name} is uploaded, and does not run: its disk is full, so choose a smaller model.")
    return SteeringError(f"{name} is uploaded, and does not run: the Hub says {stage}. {cause[:500]}".strip())

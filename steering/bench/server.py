"""Start the app in a process of its own, as a user does."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from steering.errors import SteeringError
from steering.paths import ROOT

_APP = (sys.executable, ROOT / "app.py")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return int(spare.getsockname()[1])


@contextlib.contextmanager
def serve(
    *arguments: object, command: Sequence[object] = _APP, env: Mapping[str, str] = os.environ, **options: Any
) -> Iterator[str]:
    """Yields its address."""
    # Counting from 7860, a server would take the port of a dead one, whose page would then reload.
    env = {**env, "GRADIO_SERVER_PORT": str(free_port())}
    words = [str(word) for word in (*command, *arguments)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, start_new_session=True, env=env, **options) as app:
        try:
            announcement = next((line for line in app.stdout or () if "running at" in line), None)
            if announcement is None:
                raise SteeringError("The app did not start.")
            yield announcement.split()[-1]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(app.pid, signal.SIGKILL)  # With its forked workers.

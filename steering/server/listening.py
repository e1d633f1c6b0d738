"""Where the server listens, and who may call it there."""

import asyncio
import ipaddress
import re
import socket
from typing import Any

from steering.errors import SteeringError

KEY_VARIABLE = "STEERING_API_KEY"
# Docker kills a process ten seconds after it has asked it to stop.
_GRACE_SECONDS = 7


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen(host: str, port: int, key: str) -> socket.socket:
    """Before a model loads, so that a taken port or a missing key is reported at once."""
    if not key and not is_loopback(host):
        raise SteeringError(
            f"Anyone who can reach {host or 'this machine'} could call it: set a key in {KEY_VARIABLE}."
        )
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SteeringError(
            f"Could not listen on {host}, port {port}: choose another with --host or --port."
        ) from error


def run(app: Any, listening: socket.socket) -> None:
    import uvicorn

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            """Left to uvicorn, a stream would just stop, and its client would take the reply for a whole one."""
            asyncio.get_running_loop().call_later(_GRACE_SECONDS, app.state.engine.abort)
            await super().shutdown(sockets)

    host, port, *_ = listening.getsockname()
    print(f"The server is running at http://{f'[{host}]' if ':' in host else host}:{port}/v1", flush=True)
    Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_GRACE_SECONDS + 2)).run([listening])


def checked_origin(typed: str) -> str:
    """As a browser sends it."""
    origin = typed.strip().lower().rstrip("/")
    if origin != "*" and not re.fullmatch(r"[a-z][\w+.-]*://[^/\s]+", origin):
        raise SteeringError(f"An origin is like http://localhost:3000, with no path, or is *. {typed!r} is not.")
    return origin

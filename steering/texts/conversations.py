"""A conversation from a JSON file, such as the Chat tab downloads."""

from pathlib import Path

from steering.errors import SteeringError
from steering.texts.tables import read_json


def read_messages(path: Path) -> list[dict[str, str]]:
    """A list of messages, bare or under "messages" as in a request to a chat API."""
    held = read_json(path)
    messages = held.get("messages") if isinstance(held, dict) else held
    if not isinstance(messages, list):
        raise SteeringError(f'{path.name} must hold a list of messages, each like {{"role": "user", "content": "Hi"}}.')
    return messages

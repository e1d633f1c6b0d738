"""Conversations in files, in the shapes that the field keeps them in."""

import ast
import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from steering import defaults
from steering.errors import SteeringError
from steering.model.prompt import Message, checked_messages
from steering.texts.tables import Record, read_json
from steering.texts.templates import templated_turns, without_ending

CONVERSATION_COLUMNS = ("messages", "conversations", "conversation")
PROMPT_COLUMNS = ("prompt", "question", "instruction", *CONVERSATION_COLUMNS)

_USUAL_SYSTEM = "system", defaults.SYSTEM_PROMPT
_OTHER_NAMES = {"human": "user", "gpt": "assistant", "model": "assistant", "bot": "assistant"}
_OPENS_MESSAGES = re.compile(r"""\[?\s*\{\s*["']""")
_NAMES_A_SPEAKER = re.compile(
    r"""\[\s*\{\s*["'](role|from)["']\s*:\s*["'](system|human|user)["']\s*\}""", re.IGNORECASE
)
_KEY = r"""["']{}["']\s*:"""
_SPEAKER = re.compile(r"^ *(system|human|user|assistant) ?:", re.IGNORECASE | re.MULTILINE)


def conversation_in(cell: str, place: str) -> list[Message] | None:
    """The messages that a cell holds as JSON, as Python writes them, in a template or as a transcript."""
    if templated := templated_turns(cell):
        # Our default system prompt is the same as none.
        return _spoken([turn for turn in templated if (turn[0], turn[1].strip()) != _USUAL_SYSTEM], place)
    if not _OPENS_MESSAGES.match(cell):
        return _transcript(cell, place)
    shapes = (("role", "content"), ("from", "value"))
    has_keys = any(all(re.search(_KEY.format(key), cell, re.IGNORECASE) for key in keys) for keys in shapes)
    if not has_keys and not _NAMES_A_SPEAKER.match(cell):
        return None
    held = _parsed(cell, place)
    return _messages(held if isinstance(held, list) else _listed_in(held) or [held], place)


def asked_in(record: Record, columns: Collection[str] = PROMPT_COLUMNS) -> list[Message]:
    """A row's prompt as messages. Alpaca's `input` goes on from its instruction."""
    asked = "\n".join(filter(None, (record.pick(columns), record.pick(["input"]))))
    turns = conversation_in(asked, record.place) or ([("user", asked)] if asked else [])
    system = record.pick(["system"])
    return [("system", system), *turns] if system and turns and turns[0][0] != "system" else turns


def exchange_in(record: Record, cell: str) -> tuple[list[Message], str]:
    """The last reply in a row's cell, and every turn before it."""
    turns = conversation_in(cell, record.place) or [("assistant", without_ending(cell))]
    # A cell that holds the whole conversation repeats the row's prompt.
    if turns[0][0] == "assistant" and cell != record.pick(CONVERSATION_COLUMNS):
        turns = [*asked_in(record), *turns]
    *before, (role, reply) = turns
    if role != "assistant":
        raise SteeringError(f"{record.place}: the conversation ends on the user's turn, so it has no reply.")
    return [(role, text.strip()) for role, text in before], reply.strip()


def read_messages(path: Path) -> list[dict[str, str]]:
    """A list of messages, bare or under "messages" as in a request to a chat API."""
    held = read_json(path)
    listed = held if isinstance(held, list) else _listed_in(held)
    if listed is None:
        raise SteeringError(f'{path.name} must hold a list of messages, each like {{"role": "user", "content": "Hi"}}.')
    return [{"role": role, "content": text} for role, text in _messages(listed, path.name)]


def _listed_in(held: Any) -> list[Any] | None:
    lists = (held.get(name) for name in CONVERSATION_COLUMNS) if isinstance(held, dict) else ()
    return next((listed for listed in lists if isinstance(listed, list)), None)


def _parsed(cell: str, place: str) -> Any:
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        pass
    try:
        # pandas writes a list of messages into a CSV cell as Python or NumPy prints it.
        return ast.literal_eval(cell.replace("}\n {", "}, {"))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise SteeringError(f"{place}: a cell opens as a list of messages, and is cut short or damaged.") from None


def _transcript(cell: str, place: str) -> list[Message] | None:
    before, *parts = _SPEAKER.split(cell)
    speakers = [speaker.lower() for speaker in parts[::2]]
    if before.strip() or not speakers or speakers[0] == "assistant":
        return None
    if speakers[0] != "human" and "assistant" not in speakers:
        return None
    return _spoken(list(zip(speakers, parts[1::2], strict=True)), place)


def _spoken(said: list[tuple[str, str]], place: str) -> list[Message]:
    turns = [{"role": role, "content": text.strip()} for role, text in said]
    # A prompt ends with an "Assistant:" that is still to be answered.
    return _messages(turns if turns[-1]["content"] or len(turns) == 1 else turns[:-1], place)


def _messages(listed: list[Any], place: str) -> list[Message]:
    try:
        return list(checked_messages([_renamed(turn) if isinstance(turn, dict) else turn for turn in listed]))
    except SteeringError as error:
        raise SteeringError(f"{place}: {error}") from None


def _renamed(turn: dict[Any, Any]) -> dict[str, Any]:
    """ShareGPT has its own names for the keys and the roles."""
    keys = {str(key).lower(): value for key, value in turn.items()}
    role = str(keys.get("role", keys.get("from"))).strip().lower()
    return {"role": _OTHER_NAMES.get(role, role), "content": keys.get("content", keys.get("value"))}

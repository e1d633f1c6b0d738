"""Each reader on ordinary and on awkward files, at one size and at ten times it, and past each limit."""

import contextlib
import json
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from steering.errors import SteeringError
from steering.texts.pairs import read_pairs
from steering.texts.passages import read_passages
from steering.texts.replies import read_reply_file
from steering.vectors.importing import read_any

_BYTES = 200_000
_LINE = "The keeper climbed the “stair”, and he lit the lamp again."


def filled(piece: str, before: str = "", after: str = "") -> Callable[[int], str]:
    return lambda size: before + piece * (size // len(piece)) + after


def passages(path: Path) -> Any:
    return read_passages([path])


def pairs(path: Path) -> Any:
    return read_pairs([path])


_GROWING: dict[str, tuple[Callable[[Path], Any], Callable[[int], str]]] = {
    "prose.txt": (passages, filled(f"{_LINE}\n")),
    "prose.md": (passages, filled(f"{_LINE} *Well*, [then](a).\n\n")),
    "underscores.txt": (passages, filled("_", "a", "b")),
    "combining-marks.txt": (passages, filled("\u0301\u0316", "a")),
    "brackets.md": (passages, filled("[a](<b *c ")),
    "one-word.csv": (passages, filled('."', "text\na")),
    "authors.csv": (passages, lambda size: "author,text\n" + "".join(f"Ann B{n},Hello\n" for n in range(size // 16))),
    "wide.csv": (passages, filled("Hello\n", "text," + ",".join(map(str, range(900))) + "\n")),
    "pairs.jsonl": (pairs, filled(json.dumps({"positive": _LINE, "negative": "No"}) + "\n")),
    "pairs.json": (pairs, filled('{"chosen": "A", "rejected": "B"},', "[", '{"chosen": "A", "rejected": "B"}]')),
    "replies.tsv": (read_reply_file, filled(f"{_LINE * 5}\t1\n", "text\tlabel\n")),
}
_PAST_A_LIMIT: dict[str, tuple[Callable[[Path], Any], str]] = {
    "bytes.txt": (passages, filled("word ")(60 << 20)),
    "lines.csv": (passages, filled("a\n", "text\n")(40 << 20)),
    "columns.csv": (passages, "text," + ",".join(map(str, range(10**6)))),
    "long.md": (passages, filled("word ")(40 << 20)),
    "objects.json": (pairs, filled("{},", "[", "{}]")(40 << 20)),
    "replies.txt": (read_reply_file, filled(f"{_LINE}\n")(40 << 20)),
}


def seconds(read: Callable[[Path], Any], path: Path, refused: bool = False) -> float:
    start = time.perf_counter()
    with contextlib.suppress(SteeringError) if refused else contextlib.nullcontext():
        read(path)
        assert not refused, path
    return round(time.perf_counter() - start, 3)


def time_readers() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, (read, content) in _GROWING.items():
            times = []
            for size in (_BYTES, _BYTES, 10 * _BYTES):
                (folder / file).write_text(content(size), "utf-8")
                times.append(seconds(read, folder / file))
            print(f"{file}: {times[1]} s, and {times[2]} s at ten times the size")
        for file, (read, text) in _PAST_A_LIMIT.items():
            (folder / file).write_text(text, "utf-8")
            print(f"{file}: refused in {seconds(read, folder / file, refused=True)} s")
        np.savez_compressed(folder / "meta.npz", __meta__=np.array(" " * 50_000_000))
        print(f"meta.npz: refused in {seconds(read_any, folder / 'meta.npz', refused=True)} s")

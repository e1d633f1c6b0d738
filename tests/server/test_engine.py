"""Who is admitted, and what goes on while a prompt is read."""

import queue

import pytest

from steering.generation import room
from steering.generation.decoding import Row, Writing
from steering.generation.many import _batches
from steering.model.network import CPU_CHUNK
from steering.server import engine
from steering.server.errors import Refusal
from steering.server.replying import Replying
from steering.settings import Settings


def job(pieces, name, prompt_tokens, tokens, first=100):
    row = Row(range(first, first + prompt_tokens))
    choice = Replying(Writing(row, Settings(tokens=tokens)))
    return engine.Job([choice], lambda piece: pieces.put((name, piece.ending)))


def until_ended(pieces, count):
    names = []
    while count:
        name, ending = pieces.get(timeout=60)
        names.append(name)
        count -= bool(ending)
    return names


def submit_together(served, *jobs):
    with served._changed:
        for each in jobs:
            served.submit(each)


def test_a_short_prompt_is_answered_while_a_long_one_that_came_first_is_read(tiny, monkeypatch):
    monkeypatch.setattr(engine, "_READING_STEPS", 0)
    pieces = queue.Queue()
    submit_together(engine.Engine(tiny), job(pieces, "long", 25 * CPU_CHUNK, 1), job(pieces, "short", 5, 8, 900))
    names = until_ended(pieces, 2)
    assert (set(names[:-1]), names[-1]) == ({"short"}, "long")


def test_work_waits_for_memory_and_what_can_never_fit_is_refused(tiny, monkeypatch):
    monkeypatch.setattr(room, "_MOST_BYTES", tiny.network.memory_for([100, 20]))
    pieces, served = queue.Queue(), engine.Engine(tiny)
    with pytest.raises(Refusal, match="more memory than the server has"):
        served.submit(job(pieces, "huge", 200, 10))
    submit_together(served, job(pieces, "first", 60, 40), job(pieces, "second", 60, 2))
    names = until_ended(pieces, 2)
    assert names == sorted(names)


def test_short_prompts_are_not_counted_at_a_long_ones_length(tiny, monkeypatch):
    monkeypatch.setattr(room, "_MOST_BYTES", tiny.network.memory_for([300, 300]))
    rows = [Row(range(length)) for length in (290, *[10] * 20)]
    assert list(map(len, _batches(tiny, rows, Settings(tokens=10)))) == [16, 5]

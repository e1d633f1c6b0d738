import threading

import pytest

from steering import SteeringError, limits
from steering.service.queue import JobQueue


@pytest.fixture
def queue():
    queue = JobQueue()
    yield queue
    queue.close()


def endless(progress):
    while True:
        progress("Working", 0, 0)
        yield threading.Event().wait(0.005)


def drain(queue):
    reached = threading.Event()
    queue.submit("last", lambda progress: iter([reached.set()]))
    assert reached.wait(30)


def test_a_new_run_cancels_only_that_visitors_last(queue):
    first = queue.submit("ann", endless)
    other = queue.submit("bob", lambda progress: iter([1]))
    assert "number 1 in the queue" in other.update.message
    second = queue.submit("ann", lambda progress: iter([2]))
    drain(queue)
    assert [run.update.state for run in (first, other, second)] == ["stopped", "done", "done"]
    assert (other.update.result, second.update.result) == (1, 2)


def test_a_full_queue_says_so(queue):
    runs = [queue.submit(str(visitor), endless) for visitor in range(limits.WAITING_JOBS + 2)]
    assert [run.update.state for run in runs[-2:]] == ["working", "error"]
    assert "queue is full" in runs[-1].update.message


@pytest.mark.parametrize(
    ("error", "message"), [(SteeringError("Too long."), "Too long."), (KeyError("/a/path"), "Something went wrong")]
)
def test_only_our_own_messages_reach_the_visitor(queue, error, message):
    def failing(progress):
        raise error

    run = queue.submit("ann", failing)
    drain(queue)
    assert run.update.state == "error"
    assert run.update.message.startswith(message)

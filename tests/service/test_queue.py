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
    assert queue._worker.submit(lambda: True).result(30)


def test_a_new_run_cancels_only_what_its_visitor_has_in_that_slot(queue):
    first = queue.submit("ann", endless, "compile/quick")
    others = [queue.submit(*who, lambda progress: iter([1]), slot) for *who, slot in (("bob", "compile"), ("ann", "c"))]
    second = queue.submit("ann", lambda progress: iter([2]), "compile")
    drain(queue)
    assert [run.update.state for run in (first, *others, second)] == ["stopped", "done", "done", "done"]
    assert [run.update.result for run in (*others, second)] == [1, 1, 2]


def held(queue):
    """Keep the worker busy until the event is set."""
    started, release = threading.Event(), threading.Event()
    queue.submit("holder", lambda progress: iter([started.set(), release.wait(30)]))
    assert started.wait(30)
    return release


def test_visitors_take_turns_however_much_one_has_queued(queue):
    release, order = held(queue), []
    for slot, visitor in enumerate(["greedy"] * 4 + ["ann", "bob"]):
        last = queue.submit(visitor, lambda progress, name=visitor: iter([order.append(name)]), str(slot), 100)
    assert "number 3 in the queue" in last.update.message
    release.set()
    drain(queue)
    assert order == ["greedy", "ann", "bob", "greedy", "greedy", "greedy"]


def test_a_long_job_gives_way_to_short_ones_and_goes_on(queue):
    started, order = threading.Event(), []

    def fit(progress):
        started.set()
        while "short" not in order:
            progress("Fitting", 1, 2)
        yield order.append("fit")

    queue.submit("ann", fit, cost=20_000)
    assert started.wait(30)
    queue.submit("bob", lambda progress: iter([order.append("long")]), cost=20_000)
    queue.submit("cy", lambda progress: iter([order.append("short")]), cost=100)
    drain(queue)
    assert order == ["short", "fit", "long"]


def test_one_visitor_cannot_fill_the_queue_and_a_full_one_says_so(queue):
    release = held(queue)
    for slot in range(limits.JOBS_A_VISITOR):
        queue.submit("greedy", endless, str(slot))
    with pytest.raises(SteeringError, match="You have 20 runs"):
        queue.submit("greedy", endless, "more")
    for visitor in range(limits.WAITING_JOBS - limits.JOBS_A_VISITOR):
        queue.submit(str(visitor), endless)
    with pytest.raises(SteeringError, match="queue is full"):
        queue.submit("late", endless)
    release.set()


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

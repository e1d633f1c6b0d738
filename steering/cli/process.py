"""Memory and threads, set for quicker decoding and starting. This changes the process, so only commands do it."""

import contextlib
import ctypes
import gc
import os
import platform
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def tune_allocator() -> None:
    # A step streams every weight, and small pages make that miss the TLB. torch reads this when it first allocates.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # By default glibc hands each large buffer back to the kernel, and the next step faults it in again.
    if platform.libc_ver()[0] == "glibc":
        for option, megabytes in ((_M_MMAP_THRESHOLD, 32), (_M_TRIM_THRESHOLD, 256), (_M_TOP_PAD, 64)):
            ctypes.CDLL(None).mallopt(option, megabytes << 20)


@contextlib.contextmanager
def lasting_objects() -> Iterator[None]:
    """For large imports, a fifth of whose time would go on searching them for garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def in_passing_thread(work: Callable[[], Result]) -> Result:
    """A thread keeps its OpenMP workers for life. With more of those than cores, a step takes half as long again."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    # Unlike an executor's, this thread does not hold up Ctrl-C.
    threading.Thread(target=run, daemon=True).start()
    return outcome.result()

"""Let transformers load one thing at a time and quietly, and leave the caller's settings as they were."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# A load patches transformers and torch for its duration. Two at once can leave the patches on, and tied weights untied.
_loading = threading.RLock()
if hasattr(os, "register_at_fork"):  # A ZeroGPU worker must not inherit a load that is half done.
    os.register_at_fork(before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    with _loading:
        from transformers.utils import logging

        verbosity = logging.get_verbosity()
        hook = logging.set_tqdm_hook(lambda _, args, kw: logging.EmptyTqdm(*args, **kw))
        # Its report of missing weights would alarm for those that a format leaves out. We check them ourselves.
        logging.set_verbosity_error()
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            logging.set_tqdm_hook(hook)

"""Keep transformers quiet while it loads, and leave the caller's settings as they were."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quiet_transformers() -> Iterator[None]:
    from transformers.utils import logging

    verbosity, hook = logging.get_verbosity(), logging.set_tqdm_hook(lambda _, args, kw: logging.EmptyTqdm(*args, **kw))
    # Its report of missing weights would alarm for those that a format leaves out. We check them ourselves.
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)

"""Load through transformers: one thing at a time, quietly, from safetensors and with no remote code."""

import os
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# A load patches transformers and torch for its duration. Two at once can leave the patches on, and tied weights untied.
_loading = threading.RLock()
if hasattr(os, "register_at_fork"):  # A ZeroGPU worker must not inherit a load that is half done.
    os.register_at_fork(before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """The caller's own settings are put back afterwards."""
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


@quiet_transformers()
def load_pretrained(
    folder: Path, auto_class: str, device: str, dtype: Any, may_lack: Collection[str] = ()
) -> tuple[Any, Any]:
    """The module and its tokenizer. On CUDA the module spreads over every GPU, and otherwise it is left on the CPU."""
    import transformers  # It takes seconds, and the page should not wait for it.

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    module, report = getattr(transformers, auto_class).from_pretrained(
        folder,
        dtype=dtype,
        device_map="auto" if device == "cuda" else "cpu",
        trust_remote_code=False,
        use_kernels=False,
        use_safetensors=True,
        output_loading_info=True,
    )
    # transformers takes each of these in silence.
    if any(weight.is_meta for weight in module.parameters()):
        raise MemoryError("it is too large for this machine's memory")
    missing = sorted(set(report["missing_keys"]) - set(may_lack))
    if missing:
        raise ValueError(f"it is not a whole language model, since {missing[0]} is missing")
    if not tokenizer.encode("a", add_special_tokens=False):
        raise ValueError("it has no tokenizer files")
    return module, tokenizer

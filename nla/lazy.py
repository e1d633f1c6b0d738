"""Libraries that take seconds to import, and that the page does not need until it runs a model."""

import importlib
from typing import TYPE_CHECKING, Any


class _OnFirstUse:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):  # Tools that only inspect a module's names must not import it.
            raise AttributeError(attribute)
        return getattr(importlib.import_module(self._name), attribute)


if TYPE_CHECKING:
    import torch as torch
    from scipy import special as special
    from scipy import stats as stats
else:
    torch, special, stats = map(_OnFirstUse, ("torch", "scipy.special", "scipy.stats"))

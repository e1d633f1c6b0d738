"""A vector's provenance in words. A file's provenance can hold anything."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any


def origin_of(provenance: Mapping[str, Any]) -> str:
    method = str(provenance.get("method", "imported"))
    if "reconstructor" in provenance:
        return f"{method} compiler ({Path(str(provenance['reconstructor'])).name})"
    if method == "fitted":
        return _fit_in_words(provenance)
    if "pairs" in provenance:
        return f"{method} compiler"
    return f"from {provenance['texts']}" if "texts" in provenance else method


def _fit_in_words(provenance: Mapping[str, Any]) -> str:
    """A fit has a fixed number of steps and tokens, so it may see only a part of what it was given."""
    texts = provenance.get("texts", "examples")
    if "seen" not in provenance:
        return f"fitted to {texts}"
    seen, given = provenance["seen"], provenance.get("out_of")
    texts = str(texts).removesuffix("s") if given == 1 else texts
    said = f"fitted to {seen} {texts}" if seen == given else f"fitted to {seen} of {given} {texts}"
    if provenance.get("cut"):
        said += f", {provenance['cut']} of them cut to their first {provenance.get('tokens')} tokens"
    return said

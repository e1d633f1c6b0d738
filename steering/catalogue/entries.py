"""Every shipped vector's name, and what kind of thing it is."""

import functools
from dataclasses import dataclass
from typing import Literal

from steering.catalogue.authors import VARIANTS, authors
from steering.catalogue.behaviours import gallery, whole_gallery

FITTED = "fitted"


@dataclass(frozen=True)
class Entry:
    kind: Literal["author", "behaviour"]
    base: str
    """The author's or the behaviour's own name."""
    label: str
    variant: str = ""

    @property
    def name(self) -> str:
        return f"{self.base}-{self.variant}" if self.variant else self.base

    @property
    def title(self) -> str:
        return f"{self.label} ({self.variant})" if self.variant else self.label

    @property
    def featured(self) -> bool:
        """Offered for every model, and shipped with a stored ladder."""
        return self.variant in ("", FITTED)

    @property
    def hidden(self) -> bool:
        return self.kind == "behaviour" and self.base not in gallery()


@functools.cache
def entries() -> dict[str, Entry]:
    listed = [
        Entry("author", name, a.label, variant) for name, a in authors().items() for variant in (FITTED, "", *VARIANTS)
    ]
    listed += [Entry("behaviour", n, b.label, v) for n, b in whole_gallery().items() for v in (FITTED, "", "reference")]
    return {entry.name: entry for entry in listed}

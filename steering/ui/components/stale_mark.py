"""Marks a result as stale while the form differs from the one that made it. The browser does the comparing."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import gradio as gr

from steering.ui.components.library import version_of
from steering.ui.components.widgets import Values

_TELL_WIDGETS = """(saved, ...values) => {
  const versions = new Map((saved?.recipes ?? []).map(({ name, digest }) => [`own:${name}`, `own:${name} ${digest}`]));
  const detail = Object.fromEntries(LABELS.map((label, i) => [label, versions.get(values[i]) ?? values[i]]));
  for (const id of WIDGETS) document.getElementById(id)?.dispatchEvent(new CustomEvent("form", { detail }));
}"""


class StaleMark:
    def __init__(self, widgets: Sequence[gr.HTML], fields: Iterable[Any], saved: gr.HTML) -> None:
        self._saved = saved
        self._labels = {field: field.label for field in fields if field is not saved and field.visible != "hidden"}
        script = _TELL_WIDGETS.replace("WIDGETS", json.dumps([widget.elem_id for widget in widgets]))
        script = script.replace("LABELS", json.dumps(list(self._labels.values())))
        # A widget that has a new result asks with `input`.
        asked = [saved.change, *(field.change for field in self._labels), *(widget.input for widget in widgets)]
        gr.on(asked, None, [saved, *self._labels], None, js=script)

    def form(self, values: Values) -> dict[str, Any]:
        """What a frame carries beside its result."""
        saved = values.get(self._saved)
        return {label: version_of(values[field], saved) for field, label in self._labels.items() if field in values}

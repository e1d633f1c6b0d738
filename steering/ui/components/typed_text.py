"""What a visitor has typed and chosen outlasts a reload. It stays in that browser tab, and ends with it."""

import json
from collections import Counter
from typing import Any

import gradio as gr

_FIELDS = (gr.Textbox, gr.Number, gr.Slider, gr.Radio, gr.Checkbox, gr.Dropdown)

# A browser may refuse storage to a page in a frame.
_STORE = """(...values) => {
  if (!window.steeringRestored) return;
  try {
    sessionStorage["steering-lab:form"] = JSON.stringify(Object.fromEntries(KEYS.map((key, i) => [key, values[i]])));
  } catch {}
}"""
_RESTORE = """(...values) => {
  let kept = {};
  try { kept = JSON.parse(sessionStorage["steering-lab:form"] ?? "{}"); } catch {}
  return KEYS.map((key, i) => (key in kept && kept[key] !== values[i] ? kept[key] : { __type__: "update" }));
}"""
_RESTORED = """() => { window.steeringRestored = true; window.dispatchEvent(new Event("steering-restored")); }"""


def keep_typed_text(page: gr.Blocks) -> Any:
    """Call it once every field exists. Returns the event of their having been filled in again."""
    fields = [block for block in page.blocks.values() if isinstance(block, _FIELDS) and block.visible != "hidden"]
    seen: Counter[str] = Counter()
    keys = []
    for field in fields:
        name = str(field.elem_id or field.label)
        seen[name] += 1
        keys.append(f"{name} {seen[name]}")
    store, restore = (script.replace("KEYS", json.dumps(keys)) for script in (_STORE, _RESTORE))
    restored = page.load(None, fields, fields, js=restore).then(None, js=_RESTORED)
    restored.then(None, fields, None, js=store)
    gr.on([field.change for field in fields], None, fields, None, js=store)
    return restored.then

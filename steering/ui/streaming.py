"""Send a run's frames so that none undoes the one before it."""

from typing import Any

import gradio as gr
from gradio.block_function import BlockFunction
from gradio.utils import is_prop_update


class StreamingBlocks(gr.Blocks):
    """Gradio sends a frame as edits to the last, and its script makes them in place, even if the last is still unread.

    When frames arrive together, "no change" would so erase the saved vector, figure or choice of tab before it.
    One value may still be edited into the next, which keeps a ladder's frames small and at worst skips one.
    """

    def handle_streaming_diffs(
        self,
        block_fn: BlockFunction,
        data: list[Any],
        session_hash: str | None,
        run: str | None,
        final: bool,
        simple_format: bool = False,
    ) -> list[Any]:
        if not final:
            last_frame = self.pending_diff_streams.get(session_hash, {}).get(run, [])
            for index, (last, new) in enumerate(zip(last_frame, data, strict=False)):
                if last != new and isinstance(new, dict) and (is_prop_update(last) or is_prop_update(new)):
                    last_frame[index] = None  # With nothing to edit, it is sent whole.
        return super().handle_streaming_diffs(block_fn, data, session_hash, run, final, simple_format)

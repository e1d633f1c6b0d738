import subprocess
import sys

from steering.service.model_pool import ModelPool
from steering.ui.backend import Backend
from steering.ui.page import build_page


def test_the_page_is_built_without_the_slow_libraries():
    code = """
import sys
from steering.service.model_pool import ModelPool
from steering.ui.backend import Backend
from steering.ui.page import build_page
build_page(Backend(ModelPool()))
print(*{"torch", "transformers", "scipy", "sklearn"} & sys.modules.keys())
"""
    assert subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout.split() == []


def test_one_event_refreshes_every_list_of_vectors():
    events = build_page(Backend(ModelPool())).fns.values()
    (refreshed,) = [event.outputs for event in events if "keep_lists_current" in getattr(event.fn, "__qualname__", "")]
    assert {"steer-vector", "chat-vector"} <= {picker.elem_id for picker in refreshed}

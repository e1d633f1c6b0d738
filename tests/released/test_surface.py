"""A program written against a release keeps working."""

import json
from pathlib import Path

from gradio_client import Client

from tests.released import cases, surface

V1 = Path(__file__).with_name("v1")
RELEASED = json.loads((V1 / "surface.json").read_bytes())


def test_every_name_and_argument_stands():
    assert surface.breaks(RELEASED["python"], surface.python_surface()) == []


def test_every_command_and_flag_stands():
    assert surface.breaks(RELEASED["commands"], surface.command_surface()) == []


def test_every_route_takes_and_gives_what_it_did(address):
    client = Client(address, verbose=False, analytics_enabled=False)
    assert surface.breaks(RELEASED["routes"], surface.route_surface(client)) == []
    for route, keys in json.loads((V1 / "expected.json").read_bytes())["answers"].items():
        assert set(keys) <= set(cases.shape_of(client.predict(**cases.ROUTES[route], api_name=route)))


def test_a_renamed_argument_is_caught(monkeypatch):
    monkeypatch.setattr("steering.generation.coherence.score_coherence", lambda model, passages, prompt=None: [])
    assert "score_coherence has lost texts" in surface.breaks(RELEASED["python"], surface.python_surface())

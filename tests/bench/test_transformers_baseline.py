from types import SimpleNamespace

import pytest
import torch

from steering.bench import transformers_baseline
from steering.generation.decoding import row_for

FLOAT32_COSTS = 0.3, 0.25
STALL = 0.6


def rival_on_a_made_up_clock(tiny, monkeypatch, bfloat16_costs, stalled_call=None):
    """Costs are the seconds to read one prompt, and to write one step."""
    rival, calls, spent = transformers_baseline.Transformers(tiny, [row_for(tiny, "Hello")] * 12, 48), [], []

    def generate(rows, tokens):
        calls.append((dtype := rival._module.dtype, count := len(range(12)[rows])))
        reading, step = bfloat16_costs if dtype == torch.bfloat16 else FLOAT32_COSTS
        spent.append(reading * count + step * tokens + STALL * (len(calls) == stalled_call))

    monkeypatch.setattr(rival, "_generate", generate)
    monkeypatch.setattr(transformers_baseline, "time", SimpleNamespace(perf_counter=lambda: sum(spent)))
    return rival, calls


@pytest.mark.parametrize("stalled_call", range(1, 9))
def test_a_short_stall_does_not_give_the_rival_its_slower_dtype(tiny, monkeypatch, stalled_call):
    rival, _ = rival_on_a_made_up_clock(tiny, monkeypatch, (0.15, 0.14), stalled_call)
    assert rival.choose_dtype(slice(None)) == torch.bfloat16


def test_emulated_bfloat16_is_never_given_the_whole_batch(tiny, monkeypatch):
    rival, calls = rival_on_a_made_up_clock(tiny, monkeypatch, (5.0, 0.2))
    assert rival.choose_dtype(slice(None)) == torch.float32
    assert (torch.bfloat16, 12) not in calls

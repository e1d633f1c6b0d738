import pytest

from steering.bench.llama_cpp_baseline import reported_seconds
from steering.errors import SteeringError

LOG = """system_info: n_threads = 2 | CPU : SSE3 = 1 | AVX2 = 1 | OPENMP = 1 |
common_perf_print:    sampling time =      10.00 ms
common_perf_print:    samplers time =       3.47 ms /    85 tokens
common_perf_print:        load time =     650.98 ms
common_perf_print: prompt eval time =     240.00 ms /    37 tokens (    6.49 ms per token)
common_perf_print:        eval time =    1250.00 ms /    47 runs   (   26.60 ms per token)
common_perf_print:       total time =    1511.09 ms /    84 tokens
"""


def test_reading_writing_and_sampling_count_and_loading_does_not():
    assert reported_seconds(LOG, 37) == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (LOG.replace("AVX2 = 1 | ", ""), "without AVX2"),
        (LOG.replace("37 tokens", "160 tokens"), "160 tokens, and the model into 37"),
        ("error: unable to load model", "did not run"),
    ],
    ids=["no AVX2", "other tokens", "failed"],
)
def test_a_run_that_would_flatter_us_is_refused(log, cause):
    with pytest.raises(SteeringError, match=cause):
        reported_seconds(log, 37)

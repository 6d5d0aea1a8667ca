"""A worker's memory, estimated from its last heartbeat and the results that it holds now."""

from types import SimpleNamespace

import pytest

from cellmeter.probe.dask.heartbeats import heard


@pytest.mark.parametrize(
    ("memory", "results_then", "results_now", "expected"),
    [
        pytest.param(450, 300, 300, 450, id="no change"),
        pytest.param(150, 300, 300, 150, id="results that share memory"),
        pytest.param(100, 0, 300, 400, id="a new result"),
        pytest.param(400, 0, 300, 400, id="a result that was being made"),
        pytest.param(400, 300, 0, 100, id="a dropped result"),
        pytest.param(100, 300, 0, 100, id="a dropped result that was never sampled"),
        pytest.param(100, 0, 5000, 600, id="more than fits"),
        pytest.param(900, 500, 5000, 900, id="more than fits, when nearly full"),
    ],
)
def test_the_estimate_follows_the_results(memory, results_then, results_now, expected):
    state = SimpleNamespace(
        metrics={"memory": memory, "managed_bytes": results_then},
        nbytes=results_now,
        memory_limit=1000,
        _memory_unmanaged_old=100,
    )
    assert heard(state, 0)["used"] == expected

"""Which falls of the total are put down to earlier cells. Real allocators choose their own time."""

import sys
from types import ModuleType

import pytest
from support import MB

from cellmeter.probe.memory.idle_pages import IdlePages


def marks(*runs):
    """Each run is its source, the total at its end, and what variables hold then."""
    pages, start = IdlePages(), 100
    for source, end, held in runs:
        cpu = {"start": start * MB, "end": end * MB}
        shares = [{"names": ["df"], "device": "cpu", "size": held * MB}]
        pages.note(cpu, {"variables": [], "shares": shares, "complete": True}, source)
        yield {key: cpu[key] // MB for key in ("unreturned", "late") if key in cpu}
        start = end


@pytest.fixture(autouse=True)
def polars(monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", ModuleType("polars"))


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        (("time.sleep(9)", 200, 100), {"late": 300}),
        (("cellmeter.reclaim()", 200, 100), {}),
        (("df = None", 400, 0), {}),
    ],
)
def test_only_pages_that_were_idle_and_went_by_themselves_are_late(last, expected):
    runs = [("df = load()", 500, 400), ("df = df.head(n)", 500, 100), last]
    assert list(marks(*runs)) == [{}, {"unreturned": 300}, expected]


@pytest.mark.parametrize(("start", "expected"), [(200, None), (500, 300 * MB)])
def test_results_that_were_reclaimed_between_runs_are_not_the_next_runs(start, expected):
    pages, frame = IdlePages(), {"names": ["df"], "device": "cpu", "size": 100 * MB}
    result = {"names": [], "outputs": True, "device": "cpu", "size": 300 * MB}
    holdings = {"variables": [], "complete": True}
    pages.note({"start": 100 * MB, "end": 500 * MB}, {**holdings, "shares": [frame, result]}, "df")
    cpu = {"start": start * MB, "end": start * MB}
    pages.note(cpu, {**holdings, "shares": [frame]}, "pass")
    assert cpu.get("unreturned") == expected

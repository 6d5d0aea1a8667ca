"""Where the total does not follow the variables: mapped files, and pages that allocators keep."""

import sys

import pytest
from support import MB, python_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Reads Linux's figures.")


@pytest.fixture
def lab(start_kernel):
    # Arrow then keeps its pages until it is asked for them.
    variables = {"MIMALLOC_PURGE_DELAY": "600000"}
    lab = start_kernel(python=python_of("frameworks"), env=variables).front_end()
    lab.run("import numpy as np, pyarrow as pa, pyarrow.compute as pc")
    lab.run_silently("pool = pa.default_memory_pool(); later = pool.release_unused")
    return lab


MAKE = "table = [pc.add(pa.array(np.arange(2**20)), 1) for _ in range(32)]"


def test_a_del_that_gives_nothing_back_says_what_reclaiming_will(lab):
    lab.run(MAKE)
    result = lab.run("%cellmeter text on\ndel table")
    assert result.record["cpu"]["unreturned"] / MB == pytest.approx(256, abs=16)
    assert "that this cell let go" in result.stdout
    assert sum(step["cpu"] for step in lab.call("reclaim")["steps"]) / MB > 240

    lab.run("array = np.ones(2**25)")
    assert not lab.run("del array").record["cpu"].keys() & {"unreturned", "late"}


def test_pages_that_go_back_in_a_later_cell_are_not_its_doing(lab):
    lab.run(MAKE)
    lab.run("del table")
    cpu = lab.run("later(); array = np.ones(2**24)").record["cpu"]
    assert cpu["late"] / MB > 240
    assert (cpu["end"] - cpu["start"] + cpu["late"]) / MB == pytest.approx(128, abs=24)


def test_a_mapped_file_is_told_from_the_rest_of_a_peak(lab):
    start = lab.run("np.ones(2**26).tofile('big')").record["cpu"]["start"]
    brief = "(lambda m: (m.sum(), wait_for_sample()))(np.memmap('big', mode='r'))"
    lab.run("from support.inside import wait_for_sample")
    for code in brief, "m = np.memmap('big', mode='r'); m.sum()":
        cpu = lab.run(code).record["cpu"]
        assert cpu["peak"] > start + 500 * MB
        assert start / 4 < cpu["unmapped_peak"] < start + 16 * MB
    spike = lab.run("np.ones(2**25).sum()").record["cpu"]
    assert (spike["unmapped_peak"] - cpu["unmapped_peak"]) / MB == pytest.approx(256, abs=8)


def test_what_small_cells_made_is_not_taken_for_pages_that_went_back(lab):
    lab.run(MAKE)
    lab.run("del table")
    for name in "abc":
        assert "late" not in lab.run(f"{name} = np.ones(6 * 2**20)").record["cpu"]
    lab.run_silently("d = np.ones(2**24)")
    assert "late" not in lab.run("e = np.ones(2**24)").record["cpu"]

"""CPU figures from the real operating system, in a real kernel."""

import os

import pytest
from support import MB
from support.cells import CPU_CELLS, CPU_SET_UP
from support.records import change

pytestmark = pytest.mark.skipif(
    not os.path.exists("/proc/self/clear_refs"), reason="Needs Linux's high-water mark."
)

HELPERS = "from support.inside import resident, wait_for_file"
MAX_RSS = "__import__('resource').getrusage(0).ru_maxrss"


def test_the_reference_cells_come_out_within_3_mb(lab):
    lab.run(CPU_SET_UP)
    for code, expected in CPU_CELLS:
        cpu = lab.run(code).record["cpu"]
        assert change(cpu) == pytest.approx(expected, abs=3), code
        assert (cpu["exact"], cpu["reason"], cpu["metric"]) == (True, None, "rss")


def test_a_spike_inside_one_c_call_that_holds_the_gil_is_caught(lab):
    # `len` frees each string before `max` returns, and no Python code runs in between.
    cpu = lab.run("max(map(len, map(b'x'.__mul__, [40 * 2**20])))").record["cpu"]
    assert change(cpu) == pytest.approx((0, 40), abs=3)
    assert cpu["exact"]


def test_a_peak_does_not_carry_over_to_the_next_cell(lab):
    lab.run(f"{HELPERS}\nresident(100); pass")
    assert change(lab.run("pass").record["cpu"]) == pytest.approx((0, 0), abs=3)


def test_the_total_is_the_resident_size(lab):
    result = lab.run(
        "int(open('/proc/self/statm').read().split()[1]) * __import__('mmap').PAGESIZE"
    )
    assert result.record["cpu"]["end"] == pytest.approx(result.value, abs=3 * MB)


def test_without_the_reset_the_users_maximum_is_untouched(start_kernel):
    lab = start_kernel().front_end(resetHighWaterMark=False)
    highest = lab.run(f"{HELPERS}\nresident(100); pass").record["cpu"]
    assert change(highest) == pytest.approx((0, 100), abs=3)
    assert highest["exact"]
    before = lab.evaluate(MAX_RSS)

    lower = lab.run("resident(40); pass").record["cpu"]
    assert lab.evaluate(MAX_RSS) == before
    assert not lower["exact"]
    assert change(lower)[1] < 43

    lab.configure()
    assert lab.run("pass").record["cpu"]["exact"]
    assert lab.evaluate("int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])") < (
        highest["peak"] / 1024 - 50 * 1024
    )


def test_an_overlapping_run_does_not_wipe_a_peak(lab):
    lab.run(HELPERS)
    subshell = lab.create_subshell()
    main = lab.send("resident(100); print('spiked', flush=True); wait_for_file('overlapped')")
    lab.wait_until(lambda: main.stdout)
    side = lab.run("resident(40); pass", cell_id="side", subshell=subshell).record
    (lab.kernel.folder / "overlapped").touch()
    outer = lab.finish(main).record

    assert (outer["cell_id"], side["cell_id"]) == ("cell", "side")
    assert side["run"] == outer["run"] + 1
    assert change(side["cpu"]) == pytest.approx((0, 40), abs=3)
    assert change(outer["cpu"]) == pytest.approx((0, 100), abs=3)


@pytest.mark.parametrize(("collects", "consumed"), [(False, 64), (True, 0)])
def test_garbage_is_collected_only_on_request(kernel, collects, consumed):
    lab = kernel.front_end(collectGarbage=collects)
    lab.run(f"{HELPERS}\nimport gc; gc.collect(); gc.disable()")
    try:
        cpu = lab.run("cycle = [resident(64)]; cycle.append(cycle); del cycle").record["cpu"]
    finally:
        lab.run("gc.enable(); gc.collect()")
    assert change(cpu)[0] == pytest.approx(consumed, abs=3)


def test_the_times_cover_the_cell(lab):
    code = """
import time
began, worked = time.perf_counter(), time.process_time()
while time.process_time() < worked + 0.03: pass
time.sleep(0.03)
time.perf_counter() - began
"""
    result = lab.run(code)
    assert result.record["seconds"] >= result.value
    assert result.record["cpu_seconds"] >= 0.03

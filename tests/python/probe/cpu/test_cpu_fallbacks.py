"""CPU figures where /proc is not what Linux gives."""

import sys

import pytest
from support.records import readings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Stands in for Linux's /proc.")


@pytest.fixture
def metered(start_metered, tmp_path):
    process = start_metered()
    process.execute(f"""
import functools, os
from cellmeter.probe.system import process
from support.inside import wait_for_sample, write_status
process.PROC = {str(tmp_path)!r}
use = functools.partial(write_status, process.PROC)
def hide(): os.remove(process.PROC + "/self/status")
use(100)
""")
    return process


def test_without_a_mark_the_peak_is_sampled_and_marked(metered):
    cpu = metered.run("use(300); wait_for_sample(); use(120)")["cpu"]
    assert readings(cpu) == (100, 120, 300)
    assert (cpu["exact"], cpu["reason"]) == (False, None)


def test_a_mark_that_cannot_be_reset_counts_only_when_it_rises(metered):
    metered.execute("use(100, mark=500)")
    below = metered.run("use(110, mark=500)")["cpu"]
    above = metered.run("use(120, mark=600)")["cpu"]
    assert (readings(below), below["exact"]) == ((100, 110, 110), False)
    assert (readings(above), above["exact"]) == ((110, 120, 600), True)


def test_a_failed_sample_does_not_hide_the_mark(metered):
    metered.execute("use(100, mark=100)")
    # Once it has stopped, the sampler cannot slip a good reading in before the last.
    code = """
from support.inside import meter
hide(); wait_for_sample()
for job in list(meter().sampler._jobs): meter().sampler.remove(job)
use(110, mark=400)
"""
    cpu = metered.run(code)["cpu"]
    assert (readings(cpu), cpu["exact"], cpu["reason"]) == ((100, 110, 400), True, None)


def test_a_reading_that_fails_costs_only_itself(metered):
    lost_end = metered.run("hide()")["cpu"]
    lost_start = metered.run("use(120)")["cpu"]
    assert readings(lost_end) == (100, None, 100)
    assert readings(lost_start) == (None, 120, 120)
    assert readings(metered.run("pass")["cpu"]) == (120, 120, 120)


def test_with_no_proc_the_figures_are_unknown_and_the_cell_is_unharmed(start_kernel, tmp_path):
    lab = start_kernel().front_end()
    lab.run_silently(
        "from support.inside import probe_module\n"
        f"probe_module('system.process').PROC = {str(tmp_path / 'absent')!r}"
    )
    result = lab.run("6 * 7")
    cpu = result.record["cpu"]
    assert (result.value, len(result.outputs), result.record["status"]) == (42, 1, "ok")
    assert readings(cpu) == (None, None, None)
    assert cpu["reason"]["code"] == "cpu-unreadable"
    assert "FileNotFoundError" in cpu["reason"]["detail"]

    first, second = lab.run("%cellmeter text on compact").stdout, lab.run("pass").stdout
    assert second.startswith("CPU: –/–/– MB")
    assert "cellmeter: The kernel's memory cannot be read. (FileNotFoundError" in first
    assert "cellmeter:" not in second

"""The meter never breaks a cell, and a fault inside it costs as little as it can."""

import os
import sys

import pytest
from support.records import change, readings

posix_only = pytest.mark.skipif(os.name != "posix", reason="Needs fork or signals.")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Needs /proc.")

SET_UP = """
import multiprocessing, os, signal, time
from unittest import mock
from support.faults import *
from support.inside import meter, probe_module, resident, wait_for_sample
"""
WORK = "print('working')\n6 * 7"


def assert_unharmed(result):
    """For a cell that ends in `WORK`."""
    assert {kind for kind, _ in result.outputs} == {"stream", "execute_result"}
    assert (result.value, result.stdout, result.stderr) == (42, "working\n", "")
    assert result.record["status"] == "ok"


def assert_measures_normally(lab):
    result = lab.run(f"block = resident(64); del block\n{WORK}")
    assert_unharmed(result)
    assert result.record["cpu"]["reason"] is None
    if result.record["cpu"]["exact"]:
        assert change(result.record["cpu"]) == pytest.approx((0, 64), abs=8)
    assert lab.evaluate("leftovers()") == {"runs": 0, "jobs": 0, "finders": 0, "stuck": 0}


@pytest.fixture
def lab(lab):
    lab.run_silently(SET_UP)
    yield lab
    lab.run_silently("mock.patch.stopall()")


def test_a_fault_in_the_probe_is_logged_once_and_not_shown_in_the_cell(start_kernel):
    lab = start_kernel().front_end()
    lab.run_silently(SET_UP + "probe_module('runs.recorder').source_hash = lambda _: 1 / 0")
    for _ in range(2):
        result = lab.run("6 * 7")
        assert (result.value, len(result.outputs)) == (42, 1)
    assert lab.kernel.log.count("cellmeter could not measure a cell: ZeroDivisionError") == 1


def test_a_limit_that_cannot_be_read_costs_only_the_limit(lab):
    lab.run_silently("""
mock.patch.object(probe_module("system.limit"), "cgroups", side_effect=RuntimeError).start()
mock.patch.object(meter().cpu, "limits", probe_module("system.limit").LimitReader()).start()
""")
    cpu = lab.run("pass").record["cpu"]
    assert cpu["end"] > 0
    assert cpu["limit_source"] == "machine"


def test_gpu_readers_that_cannot_start_cost_only_the_gpu_rows(lab):
    code = """
broken = mock.PropertyMock(side_effect=ImportError("no ctypes"))
mock.patch.object(type(meter().gpu), "meter", broken).start(); pass
"""
    assert lab.run(code).record["status"] == "ok"
    record = lab.run("pass").record
    assert record["cpu"]["end"] > 0
    assert record["notes"] == [{"code": "driver-failed", "detail": "ImportError: no ctypes"}]


def interrupt_in(target, name, times=1):
    return f"""
def interrupt(*_, **__):
    mock.patch.stopall()
    for _ in range({times}):
        signal.raise_signal(signal.SIGINT)
    return mock.DEFAULT
mock.patch.object({target}, {name!r}, wraps={target}.{name}, side_effect=interrupt).start()
"""


@posix_only
@pytest.mark.parametrize("times", [1, 2])
def test_an_interrupt_during_the_first_readings_stops_that_cell_and_no_other(lab, times):
    lab.run_silently(interrupt_in("meter().cpu", "start", times))
    result = lab.run("time.sleep(1000)", status="error")
    assert result.reply["ename"] == "KeyboardInterrupt"
    assert lab.call("history", request=result.id)["runs"][0]["record"]["status"] == "interrupted"
    assert_measures_normally(lab)


@posix_only
def test_an_interrupt_for_a_cell_that_does_not_compile_is_dropped(lab):
    lab.run_silently(interrupt_in("meter().cpu", "start"))
    assert lab.run("1 +", status="error").reply["ename"] == "SyntaxError"
    assert_measures_normally(lab)


@posix_only
@pytest.mark.parametrize("hook", ["_pre_run_cell", "_post_run_cell"])
def test_an_interrupt_at_any_step_of_a_hook_leaves_one_record_and_nothing_else(start_kernel, hook):
    lab = start_kernel().front_end(seed=1)
    lab.run(f"{SET_UP}\n%xmode minimal\ninterrupter = Interrupter({hook!r})")
    code = "6 * 7"
    usual = lab.run("interrupter.aim(None); leftovers()").value
    lab.run(code)
    places = lab.evaluate("interrupter.places")
    lab.run("interrupter.aim(0)")
    landings = 0
    for number, place in enumerate(places):
        hit = lab.finish(lab.send(code))
        after = lab.run(f"""
state = interrupter.has_landed, leftovers()
if {number + 1 < len(places)}: interrupter.aim({number + 1})
state""")
        has_landed, left = after.value
        landings += has_landed
        assert (left, len(after.outputs), after.record["status"]) == (usual, 1, "ok"), place
        assert None not in readings(after.record["cpu"]), place
        if number == 0:  # before the hook's first statement it is IPython's, as for any callback
            continue
        outputs = [content.get("ename", kind) for kind, content in hit.outputs]
        is_stopped = has_landed and hook == "_pre_run_cell"
        assert outputs == ["KeyboardInterrupt" if is_stopped else "execute_result"], place
        assert hit.record["status"] == ("interrupted" if is_stopped else "ok"), place
        assert None not in readings(hit.record["cpu"]), place
    assert landings > max(len(places) / 2, 30)
    assert "cellmeter could not" not in lab.kernel.log


@linux_only
def test_proc_that_is_unreadable_from_the_start_costs_only_the_memory_figures(start_kernel):
    lab = start_kernel().connect()
    lab.call("hello")
    lab.run_silently(f"{SET_UP}\nforbid_proc()")
    lab.configure()
    result = lab.run(WORK)
    assert_unharmed(result)
    cpu = result.record["cpu"]
    assert (readings(cpu), cpu["reason"]["code"]) == ((None, None, None), "cpu-unreadable")
    assert "PermissionError" in cpu["reason"]["detail"]
    assert cpu["limit"] > 0
    lab.run_silently("mock.patch.stopall()")
    assert_measures_normally(lab)


@linux_only
def test_proc_that_turns_unreadable_in_mid_cell_leaves_the_start(lab):
    lab.run("child = start_python('')")
    result = lab.run(f"forbid_proc(); wait_for_sample(); child.communicate()\n{WORK}")
    assert_unharmed(result)
    cpu = result.record["cpu"]
    assert (cpu["start"] > 0, cpu["end"], cpu["reason"]["code"]) == (True, None, "cpu-unreadable")
    lab.run_silently("mock.patch.stopall()")
    assert_measures_normally(lab)


@linux_only
@pytest.mark.parametrize("is_reaped", [True, False], ids=["gone", "zombie"])
@pytest.mark.parametrize("name", ["stat", "status", "smaps_rollup"])
def test_a_child_that_vanishes_in_mid_read_is_left_out(lab, name, is_reaped):
    # With no samples and no lines, it is the run's last reading that meets it.
    lab.configure(measureLines=False)
    code = f"""
for job in list(meter().sampler._jobs): meter().sampler.remove(job)
child = start_vanishing_child({name!r}, is_reaped={is_reaped})
child.doom()
"""
    result = lab.run(code + WORK)
    assert lab.evaluate("child.has_vanished")
    lab.run_silently("mock.patch.stopall(); child.communicate()")
    assert_unharmed(result)
    cpu = result.record["cpu"]
    assert (change(cpu)[0], cpu["reason"]) == (pytest.approx(0, abs=8), None)
    assert_measures_normally(lab)


@linux_only
@pytest.mark.parametrize(
    ("code", "why"), [("GPU_IS_LOST", "card-lost"), ("UNKNOWN", "driver-failed")]
)
def test_a_driver_that_fails_in_mid_cell_costs_only_its_last_reading(
    start_kernel, driver, code, why
):
    driver.add_card()
    lab = start_kernel(env=driver.env).front_end()
    lab.run(f"{SET_UP}\nfrom support.driver import *\nuse_gpu(500)")
    steps = f"use_gpu(900); wait_for_sample(); Driver().fail('nvml', {code}); wait_for_sample()"
    result = lab.run(f"{steps}\n{WORK}")
    assert_unharmed(result)
    (row,) = result.record["gpus"]
    assert (readings(row["driver"]), row["driver"]["reason"]["code"]) == ((500, None, 900), why)
    assert None not in readings(result.record["cpu"])
    assert_unharmed(lab.run(WORK))
    driver.mend()
    assert readings(lab.run("use_gpu(600)").record["gpus"][0]["driver"]) == (900, 600, 900)
    assert_measures_normally(lab)


# The alarm ends a child that is stuck.
IN_CHILD = """
def in_child():
    signal.alarm(30)
    call = get_ipython()._cellmeter_probe.call
    before = call({"op": "now"})["cpu"]["end"]
    block = resident(64)
    assert 60 < (call({"op": "now"})["cpu"]["end"] - before) / 2**20 < 70
    assert "error" not in call({"op": "set", "options": {"seed": 1}})
"""
FORKS = {
    "a child that goes on with the cell": """
with sampler_in_mid_reading():
    child = os.fork()
if child == 0:
    in_child()
    get_ipython().events.register("post_run_cell", lambda _: os._exit(0))
    get_ipython().showtraceback = lambda *_, **__: None
    raise EOFError
assert os.waitpid(child, 0)[1] == 0
""",
    "multiprocessing": """
child = multiprocessing.get_context("fork").Process(target=in_child)
with sampler_in_mid_reading():
    child.start()
child.join()
assert child.exitcode == 0
""",
}


@linux_only
@pytest.mark.parametrize("fork", FORKS)
def test_a_fork_in_mid_sample_can_read_its_own_memory_and_tells_no_client(lab, fork):
    first = lab.run(IN_CHILD).record
    result = lab.run(FORKS[fork] + WORK)
    assert_unharmed(result)
    assert (result.kinds, result.record["run"]) == (["start", "record"], first["run"] + 1)
    assert change(result.record["cpu"])[0] < 16
    assert_measures_normally(lab)

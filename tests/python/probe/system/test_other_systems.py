"""The macOS and Windows readers, over stand-ins for those systems' libraries."""

import pytest
from support import MB
from support.records import readings

SET_UP = """
import ctypes, os, sys
import cellmeter.probe.runs.meter
from support.inside import wait_for_sample
system = ctypes.CDLL({library!r})
system.use(100)
sys.modules["psutil"] = None
# The stand-in's children are not real ones. Windows has no waitid, nor macOS before Python 3.13.
cellmeter.probe.system.tree.is_childless = lambda: False
ME, A, B, C = os.getpid(), 5_000_001, 5_000_002, 5_000_003
"""


@pytest.fixture
def macos(start_metered, libraries):
    metered, library = start_metered(), str(libraries / "libproc.so")
    metered.execute(SET_UP.format(library=library))
    metered.execute(f"from cellmeter.probe.system import macos; macos.LIBPROC = {library!r}")
    metered.execute("sys.platform = 'darwin'")
    return metered


@pytest.fixture
def windows(start_metered, libraries):
    metered = start_metered()
    metered.execute(SET_UP.format(library=str(libraries / "kernel32.so")))
    metered.execute("ctypes.WinDLL = lambda name: ctypes.CDLL(system._name)")
    metered.execute("sys.platform = 'win32'")
    return metered


@pytest.fixture(params=["macos", "windows"])
def either(request):
    return request.getfixturevalue(request.param)


def test_macos_before_13_3_is_exact_though_a_reset_leaves_no_mark(macos):
    macos.execute("system.be_before_13_3()")
    cpus = [macos.run(code)["cpu"] for code in ("system.use(900); system.use(200)", "pass")]
    assert [readings(cpu) for cpu in cpus] == [(100, 200, 900), (200, 200, 200)]
    assert [cpu["exact"] for cpu in cpus] == [True, True]


def test_idle_children_are_counted_and_leave_the_peak_exact(either):
    either.execute("system.spawn(A, ME, 10); system.spawn(B, A, 20); system.spawn(C, 1, 40)")
    cpu = either.run("system.use(500); system.use(100); wait_for_sample()")["cpu"]
    assert (readings(cpu), cpu["exact"]) == ((130, 130, 530), True)
    assert cpu["children"] == {"count": 2, "used": 30 * MB}


def test_a_child_that_takes_memory_starts_or_ends_makes_the_peak_a_lower_bound(either):
    either.execute("system.spawn(A, ME, 10)")
    changes = "system.child_use(A, 11); system.child_use(A, 10)", "system.spawn(B, ME, 1)"
    for number, change in enumerate([*changes, "system.end(B)", "system.reap(A)"]):
        cpu = either.run(f"system.use({200 + number}); system.use(100); {change}")["cpu"]
        assert (cpu["end"] // MB, cpu["exact"]) == ([110, 111, 110, 100][number], False)


def test_a_child_that_starts_and_ends_within_a_cell_is_sampled(either):
    cpu = either.run("""
system.spawn(A, ME, 300)
listings = system.count_listings()
while system.count_listings() == listings:
    wait_for_sample()
wait_for_sample()
system.reap(A)
""")["cpu"]
    assert (readings(cpu), cpu["exact"]) == ((100, 100, 400), False)


def test_an_estimate_follows_many_children_without_listing_them(either):
    either.execute("""
for pid in range(A, A + 1000):
    system.spawn(pid, ME, 1)
reader = cellmeter.probe.system.tree.TreeReader(ME)
first, listings = reader.read(), system.count_listings()
system.child_use(A, 51)
system.reap(B)
system.spawn(B, 1, 7000)  # a stranger, with the same pid
second = reader.read(may_estimate=True)
""")
    assert either.evaluate("first.used, second.used") == [1100 * MB, 1149 * MB]
    assert either.evaluate("system.count_listings() - listings") == 0


def test_the_cpu_time_of_running_children_counts(either):
    either.execute("system.spawn(A, ME, 10); system.compute(A, 1000)")
    assert either.run("system.compute(A, 400)")["cpu_seconds"] == pytest.approx(400, abs=5)


def test_windows_keeps_the_cpu_time_of_a_child_that_has_ended(windows):
    windows.execute("system.spawn(A, ME, 10); system.compute(A, 1000)")
    record = windows.run("system.compute(A, 400); wait_for_sample(); system.reap(A)")
    assert record["cpu_seconds"] == pytest.approx(400, abs=5)
    assert windows.evaluate("system.open_handles()") == 0


def test_windows_leaves_out_the_orphan_of_an_earlier_process_with_the_kernels_pid(windows):
    windows.execute("system.spawn(A, ME, 10); system.backdate(A)")
    assert readings(windows.run("pass")["cpu"]) == (100, 100, 100)


@pytest.mark.parametrize("fault", ["refuse_listing()", "make_foreign(A)"])
def test_children_that_cannot_be_counted_give_a_reason(either, fault):
    either.execute(f"system.spawn(A, ME, 10); system.{fault}")
    cpu = either.run("system.use(500); system.use(100)")["cpu"]
    assert (readings(cpu), cpu["exact"]) == ((100, 100, 500), False)
    assert cpu["reason"]["code"] == "children-unread"
    assert "Error" in cpu["reason"]["detail"]


def test_macos_gives_each_cell_its_exact_peak(macos):
    first = macos.run("system.use(5000); system.use(200)")["cpu"]
    second = macos.run("system.use(300); system.use(150)")["cpu"]
    assert (readings(first), first["exact"]) == ((100, 200, 5000), True)
    assert (readings(second), second["exact"]) == ((200, 150, 300), True)
    assert first["metric"] == "footprint"


def test_macos_samples_where_the_reset_is_refused(macos):
    macos.execute("system.use(900); system.use(100); system.refuse_resets()")
    cpu = macos.run("system.use(300); wait_for_sample(); system.use(150)")["cpu"]
    assert (readings(cpu), cpu["exact"]) == ((100, 150, 300), False)


def test_windows_is_exact_only_for_a_new_highest_peak(windows):
    first = windows.run("system.use(5000); system.use(200)")["cpu"]
    second = windows.run("system.use(300); wait_for_sample(); system.use(150)")["cpu"]
    assert (readings(first), first["exact"]) == ((100, 200, 5000), True)
    assert (readings(second), second["exact"]) == ((200, 150, 300), False)
    assert first["metric"] == "working-set"


def test_windows_knows_the_machines_memory(windows):
    cpu = windows.run("pass")["cpu"]
    assert cpu["limit"] <= 24 * 1024 * MB
    assert windows.evaluate("cellmeter.probe.system.limit.machine_memory()") == 24 * 1024 * MB


def test_windows_handles_are_closed_even_when_a_reading_fails(windows):
    windows.run("pass")
    windows.run("system.fail()")
    assert windows.evaluate("system.open_handles()") == 0


def test_a_failing_system_call_gives_a_reason(either):
    cpu = either.run("system.fail()")["cpu"]
    assert readings(cpu) == (100, None, 100)
    assert cpu["reason"]["code"] == "cpu-unreadable"


def test_any_other_system_is_sampled_through_psutil(start_metered):
    metered = start_metered()
    metered.execute("""
import psutil, sys
import cellmeter.probe.runs.meter
from support.inside import resident, wait_for_sample
sys.platform = "freebsd14"
""")
    cpu = metered.run("x = resident(64); wait_for_sample(); del x")["cpu"]
    assert cpu["peak"] - cpu["end"] == pytest.approx(64 * MB, abs=3 * MB)
    assert not cpu["exact"]


def test_where_sharing_is_unknown_a_run_with_children_says_so(start_metered):
    metered = start_metered()
    metered.execute("""
import psutil, subprocess, sys
import cellmeter.probe.runs.meter
child = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
sys.platform = "freebsd14"
""")
    cpu = metered.run("pass")["cpu"]
    assert (cpu["reason"]["code"], cpu["children"]["count"]) == ("shared-pages-twice", 1)

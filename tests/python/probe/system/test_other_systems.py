"""The macOS and Windows readers, over stand-ins for those systems' libraries."""

import pytest
from support import MB
from support.records import readings

SET_UP = """
import ctypes, sys
import cellmeter.probe.runs.meter
from support.inside import wait_for_sample
system = ctypes.CDLL({library!r})
system.use(100)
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
    metered.execute(
        f"ctypes.WinDLL = lambda name: ctypes.CDLL({str(libraries)!r} + f'/{{name}}.so')"
    )
    metered.execute("sys.platform = 'win32'")
    return metered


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


@pytest.mark.parametrize("system", ["macos", "windows"])
def test_a_failing_system_call_gives_a_reason(request, system):
    cpu = request.getfixturevalue(system).run("system.fail()")["cpu"]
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

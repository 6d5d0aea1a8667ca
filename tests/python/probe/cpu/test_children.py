"""Child processes in the CPU figures, in real kernels."""

import os

import pytest
from support import MB
from support.kernel import Kernel
from support.records import change

pytestmark = pytest.mark.skipif(
    not os.path.exists("/proc/self/smaps_rollup"), reason="Needs Linux's shares of pages."
)

SET_UP = """
import mmap, multiprocessing, os, shlex, subprocess, threading
from support.children import *
from support.inside import resident
def release_at(megabytes):
    Path("release").unlink(missing_ok=True)
    threading.Thread(target=lambda: (wait_for_growth(megabytes), Path("release").touch())).start()
"""
TIDY_UP = """
for each in multiprocessing.active_children(): each.kill(); each.join()
%reset -f
"""
SPIKE = "max(map(len, map(b'x'.__mul__, [80 * 2**20])))"


@pytest.fixture(scope="module")
def own_kernel():
    """Not the shared one, whose other tests expect no child."""
    kernel = Kernel()
    yield kernel
    kernel.close()


@pytest.fixture
def lab(own_kernel):
    lab = own_kernel.front_end()
    lab.run(SET_UP)
    yield lab
    lab.run(TIDY_UP)
    own_kernel.disconnect_all()
    assert "cellmeter could not" not in own_kernel.log


def cpu_of(lab, code):
    return lab.run(code).record["cpu"]


@pytest.mark.parametrize("command", ["subprocess.run(holding(200))", "!{shlex.join(holding(200))}"])
def test_a_child_that_ends_inside_the_cell_is_in_the_peak(lab, command):
    cpu = cpu_of(lab, f"release_at(200)\n{command}")
    consumed, peaked = change(cpu)
    assert consumed == pytest.approx(0, abs=5)
    assert 195 < peaked < 240
    assert (cpu["exact"], cpu["reason"], cpu["children"]["used"]) == (False, None, 0)
    assert cpu["children"]["count"] >= 1

    after = cpu_of(lab, "pass")
    assert after["exact"]
    assert "children" not in after


def test_a_child_that_no_sample_saw_still_makes_the_peak_a_lower_bound(lab):
    code = """
with __import__("support.inside").inside.meter().sampler._sampling:
    os.system("true")
"""
    cpu = cpu_of(lab, code)
    assert (cpu["exact"], cpu["children"]) == (False, {"count": 0, "used": 0})


def test_a_child_that_stays_is_consumed_and_its_end_gives_that_back(lab):
    started = cpu_of(lab, "child = start_python('x = b\"x\" * 100 * 2**20')")
    ended = cpu_of(lab, "child.communicate()")
    assert 100 < change(started)[0] < 125
    assert started["children"]["count"] == 1
    assert 100 < started["children"]["used"] / MB < 125
    assert change(ended)[0] == pytest.approx(-change(started)[0], abs=4)


def test_an_idle_pool_shares_the_kernels_gigabyte_and_keeps_it(start_kernel):
    lab = start_kernel().front_end()
    lab.run(SET_UP + "x = resident(1024)")
    forked = cpu_of(lab, "pool = start_pool('fork', 4)")
    assert 0 < change(forked)[0] < 150
    assert forked["peak"] - forked["start"] < 150 * MB
    assert forked["children"]["count"] == 4

    deleted = cpu_of(lab, "del x")
    assert change(deleted) == pytest.approx((0, 0), abs=10)
    assert deleted["children"]["used"] > 1024 * MB

    closed = cpu_of(lab, "pool.terminate(); pool.join()")
    assert closed["end"] == pytest.approx(forked["start"] - 1024 * MB, abs=10 * MB)
    assert change(closed)[1] < 10


def test_spawned_workers_count_and_under_load_ext_too(start_kernel):
    plain = start_kernel().connect()
    plain.run("%load_ext cellmeter\n%cellmeter compact\n" + SET_UP)
    result = plain.run("pool = start_pool('spawn', 2, megabytes=100)")
    assert 200 < int(result.stdout.removeprefix("CPU: ").partition("/")[0]) < 280
    assert "≥" in result.stdout
    plain.run("pool.terminate()")


def test_a_page_that_a_fork_writes_to_counts_from_then_on(lab):
    lab.run("x = bytearray(resident(100)); worker = Worker(globals())")
    cpu = cpu_of(lab, "worker.do('x[::4096] = bytes(len(x) // 4096)')")
    assert change(cpu)[0] == pytest.approx(100, abs=8)


def test_shared_memory_counts_once(lab):
    lab.run("block = mmap.mmap(-1, 100 * 2**20); workers = [Worker(globals()) for _ in 'ab']")
    touch = "block[::4096] = bytes(len(block) // 4096)"
    first = cpu_of(lab, f"workers[0].do({touch!r})")
    others = cpu_of(lab, f"workers[1].do({touch!r}); {touch}")
    assert change(first)[0] == pytest.approx(100, abs=8)
    assert change(others)[0] == pytest.approx(0, abs=8)


def test_a_spike_in_one_c_call_is_exact_beside_idle_children(lab):
    lab.run("worker = Worker(globals()); worker.do('keep(200)')")
    lab.run(SPIKE)  # the first cells after a fork copy many pages
    cpu = cpu_of(lab, SPIKE)
    assert change(cpu) == pytest.approx((0, 80), abs=4)
    assert cpu["exact"]
    assert not cpu_of(lab, "worker.do('resident(40)')")["exact"]


def test_a_spike_in_one_c_call_is_not_lost_beside_busy_children(lab):
    lab.run("worker = Worker(globals())")
    cpu = cpu_of(lab, f"{SPIKE}; worker.do('keep(1)')")
    assert change(cpu)[1] > 60


def test_the_cpu_time_of_a_live_child_counts_once(lab):
    lab.run("worker = Worker(globals())")
    worked = lab.run("worker.do('while time.process_time() < 0.5: pass')").record
    ended = lab.run("worker.stop()").record
    assert worked["cpu_seconds"] > 0.4
    assert ended["cpu_seconds"] < worked["cpu_seconds"] - 0.1


def test_a_mapped_file_is_shown_apart_and_is_no_pressure(start_kernel):
    # Far fuller than any other limit, so it is the one in the record.
    lab = start_kernel(env={"MEM_LIMIT": "1M"}).front_end()
    lab.run(SET_UP + "Path('data').write_bytes(resident(100))")
    if lab.evaluate("subprocess.getoutput('stat -fc %T .')") == "tmpfs":
        pytest.skip("Files in this folder are memory.")
    before = lab.run("file = open('data')").record
    code = "view = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ); len(view[::4096])"
    mapped = lab.run(code).record
    assert change(mapped["cpu"])[0] == pytest.approx(100, abs=4)
    assert mapped["cpu"]["mapped"] - before["cpu"]["mapped"] == pytest.approx(100 * MB, abs=4 * MB)
    assert mapped["pressure"] == {
        "used": pytest.approx(before["pressure"]["used"], abs=4 * MB),
        "own": mapped["pressure"]["used"],
        "limit": MB,
        "source": "hub",
        "last_share": pytest.approx(before["pressure"]["used"] / MB, abs=4),
    }

    again = cpu_of(lab, "worker = Worker(globals()); worker.do('view[::4096]')")
    assert change(again)[0] < 30

    passing = lab.run("worker.do('keep(200)'); wait_for_growth(195); worker.stop()").record
    assert passing["pressure"]["used"] > mapped["pressure"]["used"] + 190 * MB
    assert passing["pressure"]["last_share"] * MB < passing["pressure"]["used"] - 190 * MB

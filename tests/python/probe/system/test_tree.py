"""The reader of a process and its descendants, from outside, on real processes."""

import os
import signal
from types import SimpleNamespace

import pytest
from support import MB
from support.children import start_python, wait_until, wait_until_asleep

from cellmeter.probe.system import files, tree
from cellmeter.probe.system.tree import TreeReader

pytestmark = pytest.mark.skipif(
    not os.path.exists("/proc/self/smaps_rollup"), reason="Needs Linux's shares of pages."
)


@pytest.fixture
def root(start_metered):
    """A process that holds 200 MB."""
    root = start_metered()
    root.execute("""
import mmap, os, threading
from support.children import *
x = resident(200)
workers = []
def fork(): workers.append(Worker(globals()))
""")
    root.pid = root.evaluate("os.getpid()")
    root.reader = TreeReader(root.pid)
    root.alone = root.reader.read()
    root.added = lambda **how: (root.reader.read(**how).used - root.alone.used) / MB
    yield root
    root.execute("for worker in workers: worker.stop()")


@pytest.fixture
def walks(monkeypatch):
    """Notes each walk of a process's page tables, and lets a test step in."""
    walks = SimpleNamespace(count=0, edit=lambda text: text)
    read_file = files.read_file

    def read(path, **how):
        text = read_file(path, **how)
        if not path.endswith("smaps_rollup"):
            return text
        walks.count += 1
        return walks.edit(text)

    monkeypatch.setattr(files, "read_file", read)
    return walks


def test_a_process_alone_is_its_resident_size(root):
    assert (root.alone.used, root.alone.children) == (root.alone.own, 0)
    assert 0 < root.alone.mapped < 50 * MB < 200 * MB < root.alone.used


def test_a_process_that_is_gone_raises():
    child = start_python("")
    reader = TreeReader(child.pid)
    child.communicate()
    with pytest.raises((OSError, ValueError)):
        reader.read()


def test_a_reading_is_reused_until_a_process_moves(root, walks):
    root.execute("fork(); fork()")
    first = root.added()
    walked = walks.count
    root.execute("small = resident(0)")
    assert root.added() == pytest.approx(first, abs=1)
    assert walks.count == walked == 3

    root.execute("del x")
    assert root.added() == pytest.approx(first, abs=3)
    assert walks.count == 6


def test_an_estimate_follows_the_counters_and_walks_nothing(root, walks):
    root.execute("fork(); fork()")
    assert root.added(may_estimate=True) == pytest.approx(0, abs=10)
    root.execute("workers[0].do('keep(100)'); keep(50)")
    assert root.added(may_estimate=True) == pytest.approx(150, abs=10)
    assert root.reader.read(may_estimate=True).walk_seconds > 0
    assert walks.count == 0

    assert root.reader.read().walk_seconds == 0
    root.execute("workers[0].stop()")
    assert root.added(may_estimate=True) == pytest.approx(50, abs=10)


def test_grandchildren_count(root):
    root.execute("""fork(); workers[0].do("child = start_python('x = b\\"x\\" * 100 * 2**20')")""")
    assert root.reader.read().children == 2
    assert 100 < root.added() < 130


def test_a_zombie_is_no_child(root):
    root.execute("""
fork(); workers[0].do("keep(100)"); workers[0].process.kill()
os.waitid(os.P_PID, workers[0].process.pid, os.WEXITED | os.WNOWAIT)
""")
    assert root.reader.read().children == 0
    assert root.added() == pytest.approx(0, abs=3)


def test_a_child_that_borrows_its_parents_memory_does_not_double_it(root, tmp_path):
    # The child waits to open the pipe, between vfork and exec.
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    root.execute(f"""
opening = [(os.POSIX_SPAWN_OPEN, 0, {str(pipe)!r}, os.O_RDONLY, 0)]
spawn = lambda: os.posix_spawnp("true", ["true"], {{}}, file_actions=opening)
import signal; signal.signal(signal.SIGUSR1, lambda *_: spawn())
""")
    wait_until_asleep([root.pid])  # Python misses a signal that comes just before it blocks
    os.kill(root.pid, signal.SIGUSR1)
    try:
        wait_until(lambda: root.reader.read(may_estimate=True).children)
        assert root.added(may_estimate=True) == pytest.approx(0, abs=5)
        assert root.added() == pytest.approx(0, abs=5)
    finally:
        pipe.open("w").close()


def test_an_exit_in_mid_walk_counts_nothing_twice(root, walks):
    root.execute("fork(); fork()")

    def stop_a_worker_after_its_walk(text):
        if walks.count == 2:
            root.execute("workers[0].stop()")
        return text

    walks.edit = stop_a_worker_after_its_walk
    root.execute("for worker in workers: worker.do('keep(50)')")
    assert root.added() == pytest.approx(50, abs=10)


def test_a_stranger_that_maps_the_same_file_changes_nothing(root, tmp_path):
    (tmp_path / "data").write_bytes(b"x" * 100 * MB)
    code = f"""
import mmap
with open({str(tmp_path / "data")!r}) as file:
    view = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
view[::4096]
"""
    root.execute(f"fork(); workers[0].do({code!r})")
    before = root.reader.read().used
    assert before > root.alone.used + 90 * MB
    stranger = start_python(code)
    try:
        assert TreeReader(root.pid).read().used == pytest.approx(before, abs=8 * MB)
    finally:
        stranger.communicate()


def test_processes_that_may_not_be_walked_go_by_their_counters(root, walks):
    def refuse(_):
        raise PermissionError

    walks.edit = refuse
    root.execute("fork(); workers[0].do('keep(100)')")
    assert root.added() == pytest.approx(100, abs=10)


def test_an_older_linux_gives_a_rough_total_and_says_so(root, walks):
    walks.edit = lambda text: text.replace(b"Pss_", b"Not_")
    root.execute("fork(); fork(); workers[0].do('keep(100)')")
    assert 100 < root.added() < 130
    assert root.reader.read().may_count_twice


def test_other_systems_add_up_the_sizes_and_say_so(root, monkeypatch):
    monkeypatch.setattr(tree, "sys", SimpleNamespace(platform="darwin"))
    root.execute("fork()")
    reading = TreeReader(root.pid).read()
    assert (reading.children, reading.may_count_twice) == (1, True)
    assert reading.used > reading.own + 200 * MB

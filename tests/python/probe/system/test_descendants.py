import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from cellmeter.probe.system import descendants as descendants_module
from cellmeter.probe.system import process
from cellmeter.probe.system.descendants import descendants
from cellmeter.probe.system.tree import TreeReader

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs /proc and a shell.")


@pytest.fixture
def family():
    """A child and a grandchild, started by a thread other than the main one."""
    with ThreadPoolExecutor(1) as thread:
        command = ["sh", "-c", "sleep 600 & echo $!; wait"]
        with thread.submit(subprocess.Popen, command, stdout=subprocess.PIPE).result() as child:
            grandchild = int(child.stdout.readline())
            yield child.pid, grandchild
            os.kill(grandchild, signal.SIGTERM)


@pytest.mark.parametrize("source", ["lists", "scan", "psutil"])
def test_children_and_their_children_are_found(family, source, monkeypatch, tmp_path):
    if source == "psutil":
        monkeypatch.setattr(descendants_module, "sys", SimpleNamespace(platform="freebsd14"))
    else:
        monkeypatch.setitem(sys.modules, "psutil", None)
    if source == "scan":
        for pid in family:
            (tmp_path / str(pid)).mkdir()
            (tmp_path / f"{pid}/stat").symlink_to(f"/proc/{pid}/stat")
        monkeypatch.setattr(process, "PROC", str(tmp_path))
    child, grandchild = family
    assert {child, grandchild} <= set(descendants(os.getpid()))
    assert (descendants(child), descendants(grandchild)) == ([grandchild], [])


def test_gvisor_counts_a_child_once_however_many_threads_it_has(monkeypatch, tmp_path):
    # By pid: the parent and the threads. Ids wrap around, so a thread's can be below its process's.
    processes = {10: (1, [10, 11]), 20: (10, [15, 20, 21]), 30: (20, [30, 31]), 40: (10, [40])}
    for pid, (parent, threads) in processes.items():
        listed = [each for above, ids in processes.values() if above == pid for each in ids]
        for task in threads:
            for thread in threads:
                folder = tmp_path / f"{task}/task/{thread}"
                folder.mkdir(parents=True)
                (folder / "children").write_text(" ".join(map(str, listed * (thread == pid))))
            (tmp_path / f"{task}/stat").write_text(f"{task} (python) S {parent}" + " 0" * 48)
            (tmp_path / f"{task}/status").write_text(f"Name:\tx\nTgid:\t{pid}\nVmRSS:\t1024 kB\n")
    monkeypatch.setattr(process, "PROC", str(tmp_path))
    assert descendants(10) == [20, 40, 30]
    tree = TreeReader(10).read()
    assert (tree.children, tree.used) == (3, 4 * 2**20)


def test_what_cannot_be_listed_gives_an_empty_list(family, monkeypatch, tmp_path):
    assert descendants(5_000_000) == descendants(-1) == []
    monkeypatch.setattr(process, "PROC", str(tmp_path))
    monkeypatch.setitem(sys.modules, "psutil", None)
    assert descendants(family[0]) == []


def test_an_ended_child_keeps_its_exit_status():
    child = subprocess.Popen(["sh", "-c", "exit 7"])
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    descendants(os.getpid())
    assert child.wait() == 7


def test_a_childless_process_reads_no_file(start_metered):
    metered = start_metered()
    metered.execute("""
import os
from unittest import mock
from cellmeter.probe.system.descendants import descendants
with mock.patch("os.path.exists") as exists:
    found = descendants(os.getpid())
""")
    assert metered.evaluate("found, exists.called") == [[], False]

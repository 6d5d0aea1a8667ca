import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cellmeter.probe.system import process
from cellmeter.probe.system.descendants import descendants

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


@pytest.mark.parametrize("source", ["proc", "psutil"])
def test_children_and_their_children_are_found(family, source, monkeypatch, tmp_path):
    if source == "proc":
        monkeypatch.setitem(sys.modules, "psutil", None)
    else:
        monkeypatch.setattr(process, "PROC", str(tmp_path))
    child, grandchild = family
    assert {child, grandchild} <= set(descendants(os.getpid()))
    assert (descendants(child), descendants(grandchild)) == ([grandchild], [])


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

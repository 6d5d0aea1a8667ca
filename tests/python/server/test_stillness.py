"""A reading is repeated only while nothing has moved."""

import os
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from support import MB
from support.server import take, wait_for

from cellmeter.probe.system import process
from cellmeter.probe.system.limit import Limit
from cellmeter.probe.system.tree_reading import TreeReading
from cellmeter.server.sampling import stillness
from cellmeter.server.sampling.kernel_reader import Sample

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc.")


class Scene:
    """A real process, on a machine where nothing else happens and the clock stands still."""

    def __init__(self, kernel, proc):
        self.kernel, self.proc = kernel, proc
        self.now, self.children = 0.0, 0
        (proc / str(kernel.pid)).symlink_to(f"/proc/{kernel.pid}")
        self.set_newest_pid(500)
        self.set_taken()
        self.run("None")

    def run(self, expression):
        print(expression, file=self.kernel.stdin, flush=True)
        self.kernel.stdout.readline()
        wait_for(lambda: process.stat_fields(self.kernel.pid)[0] == b"S")

    def set_newest_pid(self, pid):
        (self.proc / "loadavg").write_text(f"{time.monotonic()} 0.00 0.00 1/90 {pid}\n")

    def set_taken(self, private=0, shared=0):
        text = f"MemTotal: 1 kB\nAnonPages: {private * 1024} kB\nShmem: {shared * 1024} kB\n"
        (self.proc / "meminfo").write_text(text)

    def repeats(self):
        """Looks a tenth of a second later, as the sampler does."""
        self.now += 0.1
        sample = self.stillness.repeat(self.kernel.pid)
        if sample is None:
            tree = TreeReading(MB, MB, MB, 0, self.children)
            self.stillness.note(Sample(self.now, tree, "rss", Limit(4000 * MB, "cgroup"), None))
        return sample is not None and sample.at == self.now


@pytest.fixture
def scene(tmp_path, monkeypatch):
    program = [sys.executable, "-uc", "while True: print(eval(input()))"]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        scene = Scene(run, tmp_path)
        monkeypatch.setattr(process, "PROC", os.fspath(tmp_path))
        monkeypatch.setattr(stillness, "time", SimpleNamespace(monotonic=lambda: scene.now))
        scene.stillness = stillness.Stillness(tmp_path / "slate")
        yield scene
        run.kill()


MOVES = {
    "a spike": lambda scene: scene.run(f"len({take(64)})"),
    "a new process": lambda scene: scene.set_newest_pid(501),
    "a neighbour": lambda scene: scene.set_taken(private=5),
    "shared memory": lambda scene: scene.set_taken(shared=5),
    "another line": lambda scene: (scene.proc / "slate").write_text("line 2"),
}


@pytest.mark.parametrize("move", MOVES)
def test_the_first_look_after_a_move_asks_for_a_reading(scene, move):
    assert [scene.repeats() for _ in range(3)] == [False, True, True]
    MOVES[move](scene)
    assert (scene.repeats(), scene.stillness.holds) == (False, False)
    assert (scene.repeats(), scene.stillness.holds) == (True, True)


def test_a_neighbours_small_steps_add_up(scene):
    repeats = []
    for megabytes in (0, 2, 3, 5):
        scene.set_taken(private=megabytes)
        repeats.append(scene.repeats())
    assert repeats == [False, True, True, False]


def test_each_second_has_a_reading(scene):
    scene.now = 0.05
    assert [look for look in range(25) if not scene.repeats()] == [0, 9, 19]
    assert scene.stillness.holds


def test_a_kernel_with_a_child_is_always_read(scene):
    scene.children = 1
    assert not any(scene.repeats() for _ in range(3))


def test_without_the_counters_it_is_always_read(scene):
    scene.set_newest_pid(0)
    assert not any(scene.repeats() for _ in range(3))
    (scene.proc / "loadavg").unlink()
    assert not any(scene.repeats() for _ in range(3))

"""Child processes for the cells under test. Each does what it is told, and nothing between."""

import multiprocessing
import subprocess
import sys
import time
from pathlib import Path

from . import MB, TIMEOUT
from .inside import meter, resident

kept = []


def keep(megabytes):
    kept.append(resident(megabytes))


def holding(megabytes):
    """A command that holds memory until the file `release` exists."""
    code = (
        "from support.inside import *; "
        f"x = resident({megabytes}); Path('holding').touch(); wait_for_file('release')"
    )
    return [sys.executable, "-c", code]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def wait_for_growth(megabytes):
    """Returns once the sampler has seen the run this far above its start."""
    tracker = meter().cpu._trackers[0]()
    wait_until(lambda: tracker._peak >= tracker._start.used + megabytes * MB)


def wait_until_asleep(pids):
    """A process that has answered may still be on its way back to waiting."""

    def is_asleep(pid):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "S"

    wait_until(lambda: all(map(is_asleep, pids)))


class Worker:
    """A fork that runs code in the namespace that it inherited."""

    def __init__(self, names):
        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=self._serve, args=(theirs, names), daemon=True)
        self.process.start()
        self.do("pass")

    @staticmethod
    def _serve(pipe, names):
        while True:
            exec(pipe.recv(), names)
            pipe.send(None)

    def do(self, code):
        self._pipe.send(code)
        self._pipe.recv()
        wait_until_asleep([self.process.pid])

    def stop(self):
        self.process.kill()
        self.process.join()


def start_pool(method, size, megabytes=0):
    """Returns once every worker is up, and holds this much."""
    context = multiprocessing.get_context(method)
    barrier = context.Barrier(size + 1)
    pool = context.Pool(size, _prepare, (barrier, megabytes))
    barrier.wait(TIMEOUT)
    wait_until_asleep([worker.pid for worker in pool._pool])
    return pool


def _prepare(barrier, megabytes):
    keep(megabytes)
    barrier.wait(TIMEOUT)


def start_python(code):
    """Returns once the code has run. The process stays until its input is closed."""
    command = [sys.executable, "-c", f"{code}\nprint(flush=True)\n__import__('sys').stdin.read()"]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert child.stdout.readline()
    wait_until_asleep([child.pid])
    return child

"""A Dask scheduler and workers as separate programs, on loopback and without cellmeter."""

import json
import subprocess
from pathlib import Path

from . import TIMEOUT, environment, python_of
from .server import wait_for

# Figures are tested on a loaded machine, where a worker can miss the real deadline.
SET_BUDGET = """
import importlib
_package = type(get_ipython()._cellmeter_probe).__module__.rpartition(".")[0]
_watch = importlib.import_module(_package + ".dask.tracker")
_watch.REAL = getattr(_watch, "REAL", _watch.BUDGET_SECONDS)
_watch.BUDGET_SECONDS = {} or _watch.REAL
"""
TASKS = """
import distributed, os, signal, time
def spike(megabytes): return len(b"x" * (megabytes * 2**20))
def make(megabytes): return b"x" * (megabytes * 2**20)
def on(worker, *call): return client.submit(*call, workers=[worker], pure=False)
def until(condition):
    while not condition(): time.sleep(0.02)
"""
LOCAL = "host='127.0.0.1', protocol='tcp', dashboard_address=None, threads_per_worker=1"


def set_budget(client, seconds):
    """None gives the real one back."""
    client.run_silently(SET_BUDGET.format(seconds))


def prepare(client):
    set_budget(client, TIMEOUT / 2)
    client.run_silently(TASKS)
    return client


class Cluster:
    def __init__(self, folder):
        self._folder = folder
        self._file = folder / "scheduler.json"
        self.programs = {}
        self._start("scheduler", "dask_scheduler", "--port=0", "--dashboard-address=127.0.0.1:0")
        self.address = wait_for(self._address)

    def add_worker(self, name, limit="2GiB"):
        options = ["--no-nanny", "--nthreads=1", f"--name={name}", f"--memory-limit={limit}"]
        self._start(name, "dask_worker", *options, "--dashboard-address=127.0.0.1:0")

    def add_simulated_workers(self, count):
        program = Path(__file__).with_name("simulated_workers.py")
        # Its folder must stay off the path, where these helpers would shadow other modules.
        self._run("simulated", "-I", str(program), self.address, str(count))

    def _start(self, name, program, *options):
        common = ["--host=127.0.0.1", "--no-dashboard", f"--scheduler-file={self._file}"]
        self._run(name, "-m", f"distributed.cli.{program}", *common, *options)

    def _run(self, name, *arguments):
        with (self._folder / f"{name}.log").open("wb") as log:
            self.programs[name] = subprocess.Popen(
                [python_of("frameworks"), *arguments],
                cwd=self._folder,
                env=environment(
                    {"DASK_TEMPORARY_DIRECTORY": str(self._folder)}, with_package=False
                ),
                stdout=log,
                stderr=log,
            )

    def _address(self):
        assert self.programs["scheduler"].poll() is None, self.log("scheduler")
        try:
            return json.loads(self._file.read_text())["address"]
        except (OSError, ValueError):  # not written yet
            return None

    def log(self, name):
        return (self._folder / f"{name}.log").read_text()

    def close(self):
        for program in self.programs.values():
            program.kill()
            program.wait()

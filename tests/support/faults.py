"""For the code of cells under test: makes things go wrong at a chosen step inside the probe."""

import contextlib
import errno
import inspect
import os
import signal
import sys
import threading
import warnings
from unittest import mock

from . import TIMEOUT
from .children import start_python
from .inside import meter, probe_module


def _is_probe(frame):
    return frame.f_globals.get("__name__", "").startswith("_cellmeter_probe")


class Interrupter:
    """Python takes a signal as it enters a function, and as it comes back from one in C."""

    def __init__(self, hook):
        self._hook = hook
        self._target = None
        self._is_inside = False
        self._cells_to_skip = 0
        self.places = []
        self.has_landed = False

    def aim(self, place):
        """At the next cell. With None, that cell only lists its places."""
        self._target = None if place is None else self.places[place]
        self._cells_to_skip = int(self._hook == "_post_run_cell")
        self._is_inside = self.has_landed = False
        sys.setprofile(self._on_event)

    def _on_event(self, frame, event, _):
        code = frame.f_code
        is_hook = code.co_name == "callback" and _is_probe(frame) and event in ("call", "return")
        if is_hook and frame.f_locals["step"].__name__ == self._hook:
            if self._cells_to_skip:
                self._cells_to_skip -= event == "return"
                return
            self._is_inside = event == "call"
            if event == "return":
                sys.setprofile(None)
        if not self._is_inside or code.co_flags & inspect.CO_GENERATOR:
            return
        if _is_probe(frame):
            if event not in ("call", "c_return"):
                return
        elif not (event in ("call", "return") and _is_probe(frame.f_back)):
            return
        place = f"{event} in {code.co_filename}:{frame.f_lineno} ({code.co_name}, {frame.f_lasti})"
        if self._target is None and place not in self.places:
            self.places.append(place)
        elif place == self._target:
            self.has_landed = True
            sys.setprofile(None)
            signal.raise_signal(signal.SIGINT)


def leftovers():
    """What a run has in the probe while it lasts."""
    hooks = sys.modules["IPython"].get_ipython()._cellmeter_probe._hooks
    finders = [each for each in sys.meta_path if type(each).__name__ == "ImportHook"]
    is_free = []

    def try_the_locks():
        for lock in meter().cpu.lock, hooks._lock:
            is_free.append(lock.acquire(timeout=TIMEOUT / 10))
            if is_free[-1]:
                lock.release()

    other = threading.Thread(target=try_the_locks)
    other.start()
    other.join()
    return {
        "runs": len(hooks._open_runs),
        "jobs": len(meter().sampler._jobs),
        "finders": len(finders),
        "stuck": is_free.count(False),
    }


def before_each_open(action):
    """Of a file that the probe reads or writes, until `mock.patch.stopall()`.

    The action may return another path to open.
    """
    files = probe_module("system.files")
    encode = files._encoded
    mock.patch.object(files, "_encoded", lambda path: encode(action(path) or path)).start()


def forbid_proc():
    def refuse(path):
        if path.endswith("/clear_refs"):
            return f"{path}/missing"  # a write fails by its result
        if path.startswith("/proc/"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return None

    before_each_open(refuse)


def start_vanishing_child(name, *, is_reaped):
    """Holds 64 MB, and ends just before the probe opens that one of its files."""
    child = start_python("x = b'x' * 2**26")

    def end(path):
        if path.startswith(f"/proc/{child.pid}/") and path.endswith(f"/{name}"):
            child.has_vanished = True
            child.kill()
            with contextlib.suppress(ChildProcessError):
                os.waitid(os.P_PID, child.pid, os.WEXITED | (0 if is_reaped else os.WNOWAIT))

    child.has_vanished = False
    child.doom = lambda: before_each_open(end)
    return child


@contextlib.contextmanager
def sampler_in_mid_reading():
    """The sampler's thread has all its locks meanwhile, and a fork gets them without the thread."""
    is_inside, may_leave = threading.Event(), threading.Event()

    def job():
        with meter().cpu.lock:
            is_inside.set()
            may_leave.wait(TIMEOUT)

    meter().sampler.add(job)
    assert is_inside.wait(TIMEOUT)
    pid = os.getpid()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
            yield
    finally:
        if os.getpid() == pid:
            may_leave.set()
            meter().sampler.remove(job)

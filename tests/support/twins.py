"""Awkward programs, which must do the same in a measured kernel as in a bare one."""

CHILD = """
import subprocess, sys
child = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
"""
END_CHILD = "child.communicate(b'\\n'); pass"

# Stands in for every function of many modules, and notes the calls that the probe causes.
SPIES = """
import builtins, contextlib, ctypes, functools, gc, importlib, inspect, itertools, json, math, os
import os.path, re, resource, signal, sys, threading, time, traceback, weakref, zlib
from unittest import mock

# The kernel's own code calls the same patches, with or without a probe.
KERNEL = ("ipykernel", "jupyter_client", "zmq", "traitlets", "IPython", "importlib", "_frozen_imp")
calls, frame_at = set(), sys._getframe

def spy(name, function):
    def noted(*arguments, **more):
        frame = frame_at(1)
        while frame and not frame.f_globals.get("__name__", "").startswith(KERNEL):
            if frame.f_globals.get("__name__", "").startswith("_cellmeter_probe"):
                calls.add(f"{name} from {frame.f_code.co_filename}:{frame.f_lineno}")
                break
            # Python's own library cannot be kept from its builtins.
            frame = None if name.startswith("builtins") else frame.f_back
        return function(*arguments, **more)
    return noted

NEED_THEIR_CALLER = {"globals", "locals", "vars", "dir", "eval", "exec", "_getframe", "namedtuple"}
for module in (builtins, contextlib, ctypes, functools, gc, inspect, itertools, json, math, os,
               os.path, re, resource, signal, sys, threading, time, traceback, weakref, zlib):
    for name, value in list(vars(module).items()):
        is_public = name == "__import__" or not name.startswith("_")
        if is_public and name not in NEED_THEIR_CALLER and type(value) in (type(len), type(spy)):
            mock.patch.object(module, name, spy(f"{module.__name__}.{name}", value)).start()
"""

PROGRAMS = {
    "a mock of os.open": [
        "import os, time; from unittest import mock",
        "with mock.patch('os.open') as opened: time.sleep(0.4)",
        "print(opened.call_count, os.fstat(1).st_nlink >= 0)",
    ],
    "a mock with few answers, beside a child": [
        f"import os, time; from unittest import mock{CHILD}",
        (
            "with mock.patch('os.path.exists', side_effect=[True, False]):\n"
            "    time.sleep(0.3); answers = os.path.exists('a'), os.path.exists('b')\nanswers"
        ),
        END_CHILD,
    ],
    "mocks that last across cells": [
        (
            "from unittest import mock; times = mock.patch('os.times').start()\n"
            "clock = mock.patch('time.process_time', side_effect=OSError).start()"
        ),
        "pass",
        "mock.patch.stopall(); times.call_count, clock.call_count",
    ],
    "another platform": [
        (
            f"import time; from unittest import mock{CHILD}"
            "with mock.patch('sys.platform', 'win32'): time.sleep(0.3)"
        ),
        END_CHILD,
    ],
    "a mock of every function": [
        SPIES,
        f"time.sleep(0.3){CHILD}time.sleep(0.3)",
        "block = b'x' * 2**26; 1 / 0",
        END_CHILD,
        "mock.patch.stopall(); print(sorted(calls))",
    ],
    "a profile": [
        "import cProfile\ndef loop():\n    for _ in range(10_000_000): pass",
        "profile = cProfile.Profile(); profile.runcall(loop); profile.create_stats()",
        # From Python 3.12 on it also has whatever ipykernel's own threads did meanwhile.
        "[name for file, _, name in profile.stats if name == 'loop' or 'cellmeter/probe' in file]",
    ],
    "a tracer for new threads": [
        "import threading, time; seen = []; threading.setprofile(lambda *event: seen.append(1))",
        "time.sleep(0.1); threading.setprofile(None); len(seen)",
    ],
    "output that goes to a file": [
        "import sys; out = sys.stdout; sys.stdout = open('o.csv', 'w'); print('a,b')",
        "print('1,2')",
        "sys.stdout.close(); sys.stdout = out; open('o.csv').read()",
    ],
    "descriptors that are closed and opened, beside a child": [
        f"import os, time{CHILD}open('data', 'w').write('x' * 10**5)",
        # IPython's history thread opens files too.
        "history = get_ipython().history_manager; history.db_cache_size = 10**6",
        """
history.writeout_cache()
taken = [os.open('data', os.O_RDONLY) for _ in range(20)]  # fills the gaps
first, end, moved = taken.pop(), time.monotonic() + 1.5, 0
while time.monotonic() < end:
    os.closerange(first, first + 8)
    descriptor = os.open('data', os.O_RDONLY)
    moved += os.lseek(descriptor, 0, os.SEEK_CUR) != 0
for descriptor in *taken, descriptor: os.close(descriptor)
moved
""",
        END_CHILD,
    ],
    "what a cell sees of threads and signals": [
        (
            "import signal, threading\n"
            "[t for t in threading.enumerate() if 'meter' in t.name], signal.getsignal(2).__name__"
        )
    ],
}


def behaviour(result):
    """What the cell itself gave: the printed figures are left out."""
    printed = result.stdout.partition("･ RAM:")[0]
    shown = [content["data"] for kind, content in result.outputs if kind == "execute_result"]
    return result.reply["status"], result.reply.get("ename"), printed, result.stderr, shown


def assert_twins_agree(bare, measured, cells):
    for cell in cells:
        sent = bare.send(cell), measured.send(cell)
        expected, result = bare.finish(sent[0]), measured.finish(sent[1])
        assert expected.reply["status"] == "ok" or "1 / 0" in cell, expected.outputs
        assert behaviour(result) == behaviour(expected), cell
        cpu = result.record["cpu"]
        assert (cpu["end"] > 0, cpu["reason"], result.record["notes"]) == (True, None, []), cell
        assert result.stdout.count("RAM:") == result.record["printed"], cell
    assert "cellmeter could not" not in measured.kernel.log

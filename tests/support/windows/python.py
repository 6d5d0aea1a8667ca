"""Runs one of the command's Python scripts as if on Windows: `python.py [--in-job] SCRIPT ...`.

There is no exec and no adopting of orphans, and `taskkill /T` ends a process with its descendants.
"""

import contextlib
import ctypes
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil

PR_SET_PDEATHSIG = 1


def run(command, **options):
    if command[0] != "taskkill":
        return subprocess.run(command, **options)
    root = psutil.Process(int(command[command.index("/PID") + 1]))
    for process in [root, *(root.children(recursive=True) if "/T" in command else [])]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    return subprocess.CompletedProcess(command, 0)


del sys.argv[0]
if sys.argv[0] == "--in-job":
    del sys.argv[0]
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
script = {"__name__": "script", "__file__": sys.argv[0]}
exec(Path(sys.argv[0]).read_text("utf-8"), script)
script["sys"] = SimpleNamespace(**{**vars(sys), "platform": "win32"})
script["subprocess"] = SimpleNamespace(**{**vars(subprocess), "run": run})
sys.exit(script["main"]())

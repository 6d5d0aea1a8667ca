"""Runs the private server, and ends every process below it when the command is gone.

The command holds this process's standard input open. However it ends, even by SIGKILL, the
system closes that pipe.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
# A process inside a driver's call may not end even on SIGKILL.
PATIENCE_SECONDS = 10
# On Windows this process has no console, so each child would open a window.
NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def main() -> None:
    settings = sys.stdin.buffer.readline()
    if not settings:
        return
    if sys.platform == "linux":
        # Daemons, and the children of a dead kernel, then stay below this process.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory(prefix="cellmeter-") as runtime:
        command = [sys.executable, str(Path(__file__).with_name("private_server.py")), runtime]
        server = subprocess.Popen(command, stdin=subprocess.PIPE, creationflags=NO_WINDOW)
        is_over = threading.Event()
        try:
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
            assert server.stdin is not None
            with server.stdin:
                server.stdin.write(settings)
            threading.Thread(target=wait_for_command, args=[is_over], daemon=True).start()
            threading.Thread(target=wait_for_server, args=[server, is_over], daemon=True).start()
            is_over.wait()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            end_all(server)


def wait_for_command(is_over: threading.Event) -> None:
    with contextlib.suppress(OSError):
        os.read(0, 1)
    is_over.set()


def wait_for_server(server: subprocess.Popen[bytes], is_over: threading.Event) -> None:
    if sys.platform == "win32":
        server.wait()
    else:
        with contextlib.suppress(ChildProcessError):
            while os.wait()[0] != server.pid:  # an adopted process must not stay a zombie
                pass
    is_over.set()


def end_all(server: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        command = ["taskkill", "/T", "/F", "/PID", str(server.pid)]
        subprocess.run(command, capture_output=True, creationflags=NO_WINDOW)
        return
    deadline = time.monotonic() + PATIENCE_SECONDS
    # Again and again, since one may start another just before it is killed.
    while (living := descendants()) and time.monotonic() < deadline:
        for pid in living:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.005)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, parent in parents().items():
        children.setdefault(parent, []).append(pid)
    found = children.pop(os.getpid(), [])
    for pid in found:
        found += children.pop(pid, [])
    return found


def parents() -> dict[int, int]:
    if sys.platform == "linux":
        table = {}
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError, IndexError):  # it has ended meanwhile
                stat = Path("/proc", pid, "stat").read_bytes()
                table[int(pid)] = int(stat.rpartition(b")")[2].split()[1])
        return table
    with subprocess.Popen(["ps", "-A", "-o", "pid=", "-o", "ppid="], stdout=subprocess.PIPE) as ps:
        rows = [line.split() for line in ps.communicate()[0].splitlines()]
    return {int(pid): int(parent) for pid, parent in rows if int(pid) != ps.pid}


if __name__ == "__main__":
    main()

"""Tells whether two process ids can be compared."""

from __future__ import annotations

import functools
import os
import socket


@functools.cache
def place() -> str:
    """Equal for processes that see the same pids. Never goes into a record."""
    try:
        namespace = os.readlink("/proc/self/ns/pid")
    except OSError:
        namespace = ""
    return f"{socket.gethostname()} {namespace}"

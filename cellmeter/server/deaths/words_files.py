"""The files that hold running cells' last words. They are a cache, and nothing here raises.

A file is locked for as long as its cell runs, so one that can be locked has lost its server.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import socket
import sys
import time
from pathlib import Path
from typing import Any, BinaryIO

from ...probe.record.protocol import Json

KEEP_SECONDS = 14 * 24 * 3600
# Locks need not reach across machines that share a home, so there a file must also be this old.
OTHER_HOST_SECONDS = 120
MAX_FILE_BYTES = 2**17


def _prefix(notebook_path: str) -> str:
    return hashlib.sha256(notebook_path.encode("utf-8", "replace")).hexdigest()[:24]


def _lock(file: BinaryIO) -> None:
    """Windows needs no lock, since it lets nobody remove a file that is open."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


class WordsFile:
    def __init__(self, folder: Path, notebook_path: str) -> None:
        self._path = folder / f"{_prefix(notebook_path)}-{os.urandom(8).hex()}.json"
        self._file: BinaryIO | None = None
        self._length = 0

    def write(self, message: Json) -> None:
        text = json.dumps({"host": socket.gethostname(), "message": message}).encode()
        self._length = max(self._length, len(text))
        try:
            if self._file is None:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._file = open(  # noqa: SIM115
                    self._path, "xb", 0, opener=lambda path, flags: os.open(path, flags, 0o600)
                )
                _lock(self._file)
            # In place and in one call, so that the lock stays and a kill finds it whole.
            self._file.seek(0)
            self._file.write(text.ljust(self._length))
        except OSError:
            self.remove()

    def remove(self) -> None:
        file, self._file = self._file, None
        if file:
            with contextlib.suppress(OSError), file:
                file.truncate(0)  # it says nothing, even if it cannot be removed
            with contextlib.suppress(OSError):
                self._path.unlink()


def take_words(folder: Path, notebook_path: str) -> list[Any]:
    """Removes what dead servers left of that notebook, and returns it unchecked."""
    remove_old_words(folder)
    taken = []
    for path in _files_in(folder):
        if path.name.startswith(_prefix(notebook_path)):
            with contextlib.suppress(OSError):
                taken.append(_take(path))
    return [message for message in taken if message is not None]


def _take(path: Path) -> Any:
    with path.open("r+b") as file:
        _lock(file)
        text = file.read(MAX_FILE_BYTES)
    try:
        words = json.loads(text)
        host, message = words["host"], words["message"]
    except (ValueError, RecursionError, LookupError, TypeError):
        host, message = socket.gethostname(), None
    if host != socket.gethostname() and time.time() - path.stat().st_mtime < OTHER_HOST_SECONDS:
        return None
    path.unlink()  # words that cannot be removed are not told, or they would be told forever
    return message


def remove_old_words(folder: Path) -> None:
    for path in _files_in(folder):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > KEEP_SECONDS:
                path.unlink()


def _files_in(folder: Path) -> list[Path]:
    try:
        return [path for path in folder.iterdir() if path.suffix == ".json"]
    except OSError:
        return []

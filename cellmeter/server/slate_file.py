"""The server's end of a kernel's slate: it makes the file, reads it and removes it."""

from __future__ import annotations

import contextlib
import os
import struct
import sys
from pathlib import Path
from typing import Any

from ..probe.system import slate

FS_IOC_SETFLAGS = 0x40086602
FS_NOCOW_FL = 0x00800000


def _forbid_copy_on_write(descriptor: int) -> None:
    """On a full btrfs, a store that needs a new block would kill the kernel."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.ioctl(descriptor, FS_IOC_SETFLAGS, struct.pack("l", FS_NOCOW_FL))


class SlateFile:
    """Never raises. Without the file, the watcher only knows less."""

    def __init__(self, connection_file: str | None) -> None:
        self.connection_file = connection_file
        self.path = Path(slate.path_beside(connection_file)) if connection_file else None

    def create(self) -> None:
        """Keeps one that is there, which a restarted kernel may have mapped already."""
        if self.path is None or os.path.exists(self.path):
            return
        draft = self.path.with_suffix(".draft")
        try:
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                _forbid_copy_on_write(file.fileno())
                file.write(bytes(slate.SIZE))
            draft.replace(self.path)  # only a whole file is safe to map
        except OSError:
            with contextlib.suppress(OSError):
                draft.unlink()

    def read(self, slot: slate.Slot) -> Any:
        if self.path is None:
            return None
        try:
            with self.path.open("rb", buffering=0) as file:
                return slate.read_slot(file.read(slot.end), slot)
        except (OSError, ValueError):
            return None

    def remove(self) -> None:
        if self.path:
            with contextlib.suppress(OSError):
                self.path.unlink()

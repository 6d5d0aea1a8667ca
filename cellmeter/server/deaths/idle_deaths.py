"""Kernels that died while no cell ran, until their notebooks have been told."""

from __future__ import annotations

import os
import time
from typing import Any, NamedTuple

from ...probe.record.protocol import Json
from ...probe.record.types import DeathJson
from .notebook_files import lasting_path, notebook_files

MAX_UNTOLD = 256


class KernelSize(NamedTuple):
    """What a kernel held in a notebook's run, or at its end."""

    notebook: str | None
    size: int | None


class IdleDeaths:
    """By the notebook's path, so that they outlast the kernel's shutdown too."""

    def __init__(self, server: Any) -> None:
        self._server = server
        self._untold: dict[str, Json] = {}

    async def add(
        self, kernel_id: str, death: DeathJson, held: KernelSize, busy: KernelSize | None
    ) -> None:
        """`busy` is of another kernel, which was running a cell at the time."""
        notice: Json = {"at": time.time(), "size": held.size, **death}
        notebooks = await notebook_files(self._server)
        if busy and busy.notebook in notebooks:
            notice["busy"] = {"notebook": notebooks[busy.notebook].name, "size": busy.size}
        for notebook in notebooks.values():
            if notebook.kernel_id == kernel_id:
                self._untold[notebook.path] = {**notice, "id": os.urandom(8).hex()}
        while len(self._untold) > MAX_UNTOLD:
            del self._untold[next(iter(self._untold))]

    def follow_file(self, name: str, new_name: str | None) -> None:
        """A file or a folder was renamed or deleted. The next "Untitled" has had no death."""
        old = lasting_path(self._server, name)
        for path in [each for each in self._untold if (each + os.sep).startswith(old + os.sep)]:
            notice = self._untold.pop(path)
            if new_name is not None:
                self._untold[lasting_path(self._server, new_name) + path[len(old) :]] = notice

    def of_notebook(self, path: str) -> Json | None:
        return self._untold.get(path)

    def dismiss(self, notice_id: str) -> None:
        self._untold = {path: one for path, one in self._untold.items() if one["id"] != notice_id}

"""Joins the guard against allocations to a run and its record."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

from ..cpu.sampler import Sampler
from ..record.reasons import Reason, describe, reason

if TYPE_CHECKING:
    from ..guard.allocations import AllocationGuard


class GuardedRuns:
    """By their numbers. The guard is loaded for the first."""

    def __init__(self, shell: Any, sampler: Sampler) -> None:
        self._pid = os.getpid()
        self._shell = shell
        self._sampler = sampler
        self._guard: AllocationGuard | None = None
        self._rooms: dict[int, int | None] = {}
        self._failures: dict[int, Reason] = {}

    def switch(self, run: int, *, on: bool) -> None:
        if os.getpid() != self._pid:  # a fork has left the guard behind
            return
        if not on:
            self.end(run)
        elif run not in self._rooms and sys.platform == "linux":
            try:
                from ..guard.allocations import AllocationGuard

                self._guard = self._guard or AllocationGuard(self._shell, self._sampler)
                self._rooms[run] = None  # so that it ends, even if it fails to begin
                self._rooms[run] = self._guard.begin(run)
            except Exception as error:
                self.end(run)
                self._failures[run] = reason("guard-failed", describe(error))

    def end(self, run: int) -> tuple[int | None, list[Reason]]:
        """The room that the run began with, if the guard's limit was the one in force."""
        if self._guard is None or run not in self._rooms:
            return None, [self._failures.pop(run)] if run in self._failures else []
        self._guard.end(run)
        room = self._rooms.pop(run)
        return (None, [reason("guard-polars")]) if self._guard.stands_aside else (room, [])

"""Reseeds the global random generators before a cell, and those that the cell imports."""

from __future__ import annotations

import contextlib
import sys
import zlib
from _thread import get_ident

from ..imports import ImportHook
from ..record.reasons import Reason, describe, reason
from .generators import GENERATORS


def seed_for_cell(seed: int, mode: str, source_hash: str) -> int:
    return zlib.crc32(source_hash.encode(), seed) if mode == "perCell" else seed


class Seeding:
    """Seeds from `begin` to `end`, for one run. The generators keep that seed until `release`."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._notes: list[Reason] = []
        self._imports = ImportHook(GENERATORS, self._apply)
        self._reached: list[str] = []
        # Of the cell, while that runs.
        self._thread: int | None = None

    @property
    def libraries(self) -> list[str]:
        return [each.library for name, each in GENERATORS.items() if name in self._reached]

    def begin(self) -> None:
        self._thread = get_ident()
        for name in GENERATORS:
            if sys.modules.get(name) is not None:
                self._apply(name)
        self._imports.begin()

    def end(self) -> list[Reason]:
        self._imports.end()
        self._thread = None
        for generator in GENERATORS.values():
            generator.end_run()
        return self._notes

    def release(self) -> None:
        """Makes the next draws fresh, except where the user's code has set a seed since."""
        if not self._reached or self._thread not in (None, get_ident()):
            return  # a cell of another subshell still draws from it
        self.end()
        reached, self._reached = self._reached, []
        ours = []
        # All are asked first, since Keras goes by Python's generator.
        for name in reached:
            with contextlib.suppress(Exception):  # one that cannot tell is left as it is
                if GENERATORS[name].is_ours(sys.modules[name]):
                    ours.append(name)
        for name in ours:
            with contextlib.suppress(Exception):
                GENERATORS[name].refresh(sys.modules[name])
        for generator in GENERATORS.values():
            generator.let_go()

    def _apply(self, name: str) -> None:
        try:
            GENERATORS[name].seed(sys.modules[name], self._seed)
            self._reached.append(name)
        except Exception as error:
            self._notes.append(reason("seed-failed", f"{name}: {describe(error)}"))

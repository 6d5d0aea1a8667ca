"""Reseeds the global random generators before a cell, and those that the cell imports."""

from __future__ import annotations

import os
import sys
import zlib
from typing import Any, Callable

from ..record.reasons import Reason, describe, reason
from .imports import ImportHook


class CupySeeder:
    """`cupy.random.seed` would make a generator, and with it a context, and on one device only.

    So this seeds the generators that exist, and CUPY_SEED those that are made during the run.
    """

    VARIABLE = "CUPY_SEED"

    def __init__(self) -> None:
        self._ours: str | None = None
        self._users: str | None = None

    def __call__(self, _: Any, seed: int) -> None:
        self.release()
        self._users = os.getenv(self.VARIABLE)
        self._ours = os.environ[self.VARIABLE] = str(seed)
        for generator in list(sys.modules["cupy.random._generator"]._random_states.values()):
            generator.seed(seed)

    def release(self) -> None:
        if self._ours is not None and os.getenv(self.VARIABLE) == self._ours:
            if self._users is None:
                del os.environ[self.VARIABLE]
            else:
                os.environ[self.VARIABLE] = self._users
        self._ours = None


_cupy = CupySeeder()

# `import numpy` does not load `numpy.random`, and touching it would cost the cell memory.
SEEDERS: dict[str, Callable[[Any, int], object]] = {
    "random": lambda module, seed: module.seed(seed),
    "numpy.random": lambda module, seed: module.seed(seed),
    "torch": lambda module, seed: module.manual_seed(seed),  # CUDA too, without starting it
    "tensorflow": lambda module, seed: module.compat.v2.random.set_seed(seed),  # starts no runtime
    "cupy": _cupy,
}


def seed_for_cell(seed: int, mode: str, source_hash: str) -> int:
    return zlib.crc32(source_hash.encode(), seed) if mode == "perCell" else seed


class Seeding:
    """Lasts for one run."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._notes: list[Reason] = []
        self._imports = ImportHook(SEEDERS, self._apply)

    def begin(self) -> None:
        for name in SEEDERS:
            if sys.modules.get(name) is not None:
                self._apply(name)
        self._imports.begin()

    def end(self) -> list[Reason]:
        self._imports.end()
        _cupy.release()
        return self._notes

    def _apply(self, name: str) -> None:
        try:
            SEEDERS[name](sys.modules[name], self._seed)
        except Exception as error:
            self._notes.append(reason("seed-failed", f"{name}: {describe(error)}"))

"""Deletes variables that the rest of a notebook does not use, for `cellmeter run --free-unused`."""

from __future__ import annotations

import contextlib
import gc
import weakref
from collections.abc import Iterable
from typing import Any, Callable

from ..record.figures import gpu_total
from ..record.protocol import Json, Snapshot
from .plain import is_plain
from .reclaim import UNDERSCORES, drop_outputs, trim_allocator
from .shields import Shields
from .sizes.budget import Budget
from .sizes.sizer import Sizer, Tally
from .sizes.survey import collector_paused, machinery

# Deleting less gains nothing, and so is not worth even a small risk.
WORTH_DELETING = 2**20
# A collection takes a tenth of a second once pandas is loaded.
WORTH_COLLECTING = 2**25
STEPS = 4000
SECONDS = 0.02


def _tally(shell: Any, value: object) -> Tally:
    sizer = Sizer()
    sizer.stop_at(machinery(shell))
    return sizer.measure(value, Budget(STEPS, SECONDS))


def _objection(value: object, shields: Shields) -> str | None:
    """Why deleting it may do more than free its memory."""
    if not is_plain(value):
        return "not-plain"
    return "shared" if shields.include(value) else None


class Freeing:
    """One pause between two cells."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._shields = Shields(shell)
        self._freed: list[str] = []
        self._kept: list[Json] = []
        self._devices: set[str] = set()
        self._large: list[weakref.ref[object]] = []

    def run(
        self, request: Json, snapshot: Callable[[], Snapshot], empty_gpu_caches: Callable[[], None]
    ) -> Json:
        """Deletes what it can of `unused`, and sizes the rest and the `doubted`."""
        with collector_paused():
            self._weigh(request["doubted"], is_unused=False)
            self._weigh(request["unused"], is_unused=True)
        reply: Json = {"freed": self._freed, "kept": self._kept}
        if not self._freed and not request["reclaim"]:
            return reply

        before = snapshot()
        for name in self._freed:
            self._shell.user_ns.pop(name, None)
        if request["outputs"]:
            self._drop_plain_outputs()
        # What is still there is part of a cycle, or of another variable.
        if gc.isenabled() and any(self._is_orphan(each) for each in self._large):
            gc.collect()
        if self._devices - {"cpu"}:
            empty_gpu_caches()
        trim_allocator()
        after = snapshot()
        totals = {
            "cpu": (before["cpu"]["end"], after["cpu"]["end"]),
            "gpu": (gpu_total(before["gpus"]), gpu_total(after["gpus"])),
        }
        return {**reply, **{key: old - new for key, (old, new) in totals.items() if old and new}}

    def _weigh(self, names: Iterable[str], *, is_unused: bool) -> None:
        namespace, hidden = self._shell.user_ns, self._shell.user_ns_hidden
        for name in names:
            value = namespace.get(name)
            is_ipythons = name in UNDERSCORES or value is hidden.get(name)
            if value is None or is_ipythons or name.startswith("__"):
                continue
            tally = _tally(self._shell, value)
            if tally.size < WORTH_DELETING:
                continue
            objection = _objection(value, self._shields) if is_unused else "doubted"
            if objection:
                self._kept.append({"name": name, "size": tally.size, "why": objection})
                continue
            self._freed.append(name)
            self._devices |= tally.devices
            if tally.size >= WORTH_COLLECTING:
                with contextlib.suppress(TypeError):
                    self._large.append(weakref.ref(value))

    def _is_orphan(self, reference: weakref.ref[object]) -> bool:
        value = reference()
        return value is not None and id(value) not in map(id, list(self._shell.user_ns.values()))

    def _drop_plain_outputs(self) -> None:
        shell = self._shell
        spare = [
            count
            for count, value in shell.history_manager.output_hist.items()
            if _objection(value, self._shields)
        ]
        drop_outputs(shell, spare)

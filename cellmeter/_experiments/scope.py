"""What both kinds of experiment share: the names and the memory that came since a start."""

from __future__ import annotations

import itertools
import re
import sys
import time
import weakref
from typing import Any, NamedTuple

from .._probe_client import call, running_shell
from ..probe.record.figures import gpu_total, known_sum
from ..probe.record.split import split_of
from ..probe.record.text import named_sizes
from ..probe.record.units import megabytes
from ..probe.tracebacks import clear_frames

# Python's and IPython's own: `__annotations__`, `_`, `_i`, `_i7`, `_7`, `_exit_code`.
INTERPRETERS_NAME = re.compile(r"__\w+__|_{1,3}|_i{1,3}|_i?[0-9]+|_exit_code")
# These steps of reclaiming drop nothing that code can still reach.
UNREACHABLE = ["garbage", "gpu-cache", "free-pages"]
GPU_PARTS = {"tensors": "tensors", "cache": "cache", "other": "context and other libraries"}

_open_scopes: weakref.WeakSet[Scope] = weakref.WeakSet()
_order = itertools.count()


class Balance(NamedTuple):
    """In bytes."""

    consumed: int
    reclaimed: int


class Outcome(NamedTuple):
    """What an experiment deleted and kept, and the memory that it took and gave back."""

    deleted: list[str]
    kept: list[str]
    seconds: float
    cpu: Balance | None
    #: Summed over the cards. None if the kernel uses none.
    gpu: Balance | None


class Owner:
    """An experiment. No experiment deletes the name of one."""


def callers_namespace() -> dict[str, Any]:
    """The notebook's, or outside IPython the globals of the code that called into cellmeter."""
    shell = running_shell()
    if shell is not None:
        namespace: dict[str, Any] = shell.user_ns
        return namespace
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame.f_globals


def _held() -> dict[str, int | None]:
    now = call("now")
    splits = [split_of(gpu) for gpu in now["gpus"]]
    parts = {part: known_sum([getattr(split, part) for split in splits]) for part in GPU_PARTS}
    return {"cpu": now["cpu"]["end"], "gpu": gpu_total(now["gpus"]), **parts}


class Scope:
    def __init__(self) -> None:
        self._namespace = callers_namespace()
        self._earlier_names = set(self._namespace)
        self._kept: set[str] = set()
        self._order = next(_order)
        call("reclaim", steps=UNREACHABLE)  # or the end would be credited with older garbage
        self._baseline = {device: size or 0 for device, size in _held().items()}
        self._started = time.monotonic()
        # What the GPU's Consumed was made of, once it is closed.
        self.gpu_parts: dict[str, int | None] = {}
        _open_scopes.add(self)

    def keep(self, names: tuple[object, ...]) -> None:
        for name in names:
            if not isinstance(name, str):
                raise ValueError(
                    f'Give the name of the variable as a string, such as "model", '
                    f"and not its value ({type(name).__name__})."
                )
        self._kept.update(map(str, names))

    def consumed(self) -> dict[str, int | None]:
        return {
            device: None if size is None else size - self._baseline[device]
            for device, size in _held().items()
        }

    def close(
        self, *, spare_private: bool = False, error: BaseException | None = None, **reclaim: Any
    ) -> Outcome:
        """Delete the new names and the variables in the error's frames, and reclaim."""
        _open_scopes.discard(self)
        seconds = time.monotonic() - self._started
        consumed = self.consumed()
        self.gpu_parts = {name: consumed[part] for part, name in GPU_PARTS.items()}
        new = sorted(
            name
            for name in self._namespace.keys() - self._earlier_names
            if isinstance(name, str)
            and not (INTERPRETERS_NAME.fullmatch(name) or (spare_private and name.startswith("_")))
            # `isinstance` would wake a lazy proxy.
            and not issubclass(type(self._namespace[name]), Owner)
        )
        deleted = [name for name in new if name not in self._kept]
        for name in deleted:
            self._namespace.pop(name, None)
        if error is not None:
            clear_frames(error)
        call("reclaim", **reclaim)
        left = self.consumed()
        balances = {
            device: Balance(size, max(size - (left[device] or 0), 0))
            for device, size in consumed.items()
            if size is not None
        }
        for other in list(_open_scopes):
            if other._order > self._order:
                other._forget(self, deleted, balances)
        kept = [name for name in new if name in self._kept]
        return Outcome(deleted, kept, seconds, balances.get("cpu"), balances.get("gpu"))

    def _forget(self, older: Scope, names: list[str], balances: dict[str, Balance]) -> None:
        """Running `exp = IPyExperimentsCPU()` again starts the new one before the old one ends."""
        self._earlier_names.difference_update(names)
        for device, balance in balances.items():
            inherited = max(self._baseline[device] - older._baseline[device], 0)
            self._baseline[device] -= min(balance.reclaimed, inherited)


def report(outcome: Outcome, gpu_parts: dict[str, int | None], *, with_gpu: bool) -> str:
    """In the words and columns of ipyexperiments, which people parse."""
    whole = int(outcome.seconds)
    clock = f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}"
    lines = [f"*** Experiment finished in {clock} (elapsed wallclock time)"]
    if outcome.deleted or outcome.kept:
        lines += ["", "*** Newly defined local variables:"]
        names = (("Deleted:", outcome.deleted), ("Kept:", outcome.kept))
        lines += [f"{title:<9}{', '.join(group)}" for title, group in names if group]
    lines += ["", "*** Experiment memory:", "RAM: Consumed       Reclaimed"]
    for label, balance in [("CPU", outcome.cpu), ("GPU", outcome.gpu)][: 2 if with_gpu else 1]:
        consumed, reclaimed = balance or (None, None)
        line = f"{label}: {megabytes(consumed):>8} {megabytes(reclaimed):>8} MB"
        if balance:
            # Less than the report can show leaves nothing to give back.
            share = balance.reclaimed / balance.consumed if balance.consumed >= 2**19 else 1
            line += f" ({share * 100:6.2f}%)"
        lines.append(line)
    if with_gpu and named_sizes({**gpu_parts, "tensors": None}):
        parts = named_sizes(gpu_parts)
        lines.append(f"On the GPU that is {parts} MB. A cell's Consumed counts only tensors.")
    return "\n".join(lines)

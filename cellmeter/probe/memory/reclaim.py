"""Drops what holds memory without the user seeing it. The user's variables stay."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import re
import sys
from collections.abc import Collection
from typing import Any, Callable

from ..record.figures import gpu_total
from ..record.protocol import Json, Snapshot
from .leftovers import drop_leftovers

# In the order of the report.
STEPS = ("traceback", "outputs", "garbage", "gpu-cache", "free-pages")
UNDERSCORES = ("_", "__", "___")


def drop_traceback(shell: Any) -> bool:
    """Forget the last exception, and say whether there was one."""
    dropped = [
        vars(sys).pop(f"last_{name}", None) for name in ("exc", "type", "value", "traceback")
    ]
    if shell is not None:
        for formatter in (shell.InteractiveTB, shell.SyntaxTB):
            for name in ("tb", "last_syntax_error"):
                if getattr(formatter, name, None) is not None:
                    dropped.append(True)
                    setattr(formatter, name, None)
        debugger = getattr(shell.InteractiveTB, "pdb", None)
        if debugger is not None:  # after %debug it holds the frames; IPython makes another
            dropped.append(True)
            shell.InteractiveTB.pdb = None
        result = shell.last_execution_result
        if result is not None:
            dropped += [result.error_before_exec, result.error_in_exec]
            result.error_before_exec = result.error_in_exec = None
    return any(value is not None for value in dropped)


def drop_outputs(shell: Any, spare: Collection[int]) -> bool:
    """Forget the displayed results, but for the `spare` ones, and say whether there were any."""
    if shell is None:
        return False
    history, hook = shell.history_manager, shell.displayhook
    # Each is gone through by itself, since the user may have emptied another by hand.
    names = {int(name[1:]): name for name in shell.user_ns_hidden if re.fullmatch(r"_\d+", name)}
    caches = [history.output_hist, shell.user_ns.get("_oh"), getattr(history, "outputs", None)]
    spared = {id(shell.user_ns_hidden[name]) for count, name in names.items() if count in spare}
    found = False
    for cache in [each for each in caches if isinstance(each, dict)]:
        for count in list(cache):
            if count in spare:
                spared.add(id(cache[count]))
            else:
                found = True
                del cache[count]
    for count in names.keys() - spare:
        found = True
        _rebind(shell, names[count], None)
    last = shell.last_execution_result
    if last is not None and id(last.result) not in spared:
        found |= last.result is not None
        last.result = None
    for name in UNDERSCORES:
        if id(getattr(hook, name, "")) not in spared:
            found |= type(getattr(hook, name, "")) is not str
            setattr(hook, name, "")
        if id(shell.user_ns_hidden.get(name)) not in spared:
            _rebind(shell, name, "")
    return found


def _rebind(shell: Any, name: str, value: str | None) -> None:
    """Replace or delete a name that IPython set, but not one that the user has since assigned."""
    hidden = shell.user_ns_hidden
    if name not in hidden:
        return
    is_ipythons = name in shell.user_ns and shell.user_ns[name] is hidden[name]
    for namespace in (hidden, shell.user_ns) if is_ipythons else (hidden,):
        if value is None:
            del namespace[name]
        else:
            namespace[name] = value


def trim_allocator() -> None:
    """Have the C allocator give its free pages back, where it can be asked to."""
    if "pyarrow" in sys.modules:  # pandas reads files through Arrow, which has a pool of its own
        with contextlib.suppress(Exception):
            sys.modules["pyarrow"].default_memory_pool().release_unused()
    platform: str = sys.platform
    with contextlib.suppress(AttributeError, OSError):  # musl has no such function
        if platform == "linux":
            ctypes.CDLL(None).malloc_trim(ctypes.c_size_t(0))
        elif platform == "darwin":
            ctypes.CDLL(None).malloc_zone_pressure_relief(None, ctypes.c_size_t(0))


def _difference(before: int | None, after: int | None) -> int | None:
    return None if before is None or after is None else max(before - after, 0)


def reclaim(
    shell: Any,
    steps: Collection[str],
    spare_outputs: Collection[int],
    snapshot: Callable[[], Snapshot],
    empty_gpu_caches: Callable[[], None],
) -> list[Json]:
    """Take the steps, and return the bytes that each gave back on the CPU and the GPUs."""

    def settle(is_needed: bool = True) -> None:
        if is_needed:
            drop_leftovers(shell)
            gc.collect()
            empty_gpu_caches()
            trim_allocator()

    def read() -> tuple[int | None, int | None]:
        now = snapshot()
        return now["cpu"]["end"], gpu_total(now["gpus"])

    # What is already free goes first, so that each later step is credited with its own.
    actions: dict[str, Callable[[], object]] = {
        "free-pages": trim_allocator,
        "gpu-cache": empty_gpu_caches,
        "garbage": settle,
        "outputs": lambda: settle(drop_outputs(shell, spare_outputs)),
        "traceback": lambda: settle(drop_traceback(shell)),
    }
    gave = {}
    before = read()
    for step, action in actions.items():
        if step in steps:
            action()
            after = read()
            gave[step] = dict(zip(("cpu", "gpu"), map(_difference, before, after)))
            before = after
    return [{"step": step, **gave[step]} for step in STEPS if step in gave]

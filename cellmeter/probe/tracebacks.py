"""Finds tracebacks, and frees the local variables that they keep alive."""

from __future__ import annotations

import contextlib
import inspect
import traceback
from collections.abc import Iterator
from typing import Any

RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def kept_traceback(shell: Any) -> Any:
    """The last one that IPython showed. Unlike `sys.last_traceback`, it outlasts a syntax error."""
    return getattr(getattr(shell, "InteractiveTB", None), "tb", None)


def related_errors(error: BaseException | None) -> Iterator[BaseException]:
    """The error, its causes and contexts, and the members of its groups."""
    seen: set[int] = set()
    waiting: list[object] = [error]
    while waiting:
        current = waiting.pop()
        if isinstance(current, BaseException) and id(current) not in seen:
            seen.add(id(current))
            yield current
            waiting += [current.__cause__, current.__context__]
            if any(kind.__name__ == "BaseExceptionGroup" for kind in type(current).__mro__):
                waiting += getattr(current, "exceptions", ())


def is_from_worker(error: BaseException | None) -> bool:
    """The pools of multiprocessing, concurrent.futures and joblib all chain such a cause."""
    return any(type(each).__name__.endswith("RemoteTraceback") for each in related_errors(error))


def clear_frames(error: BaseException) -> None:
    """The traceback still prints, but a debugger finds no variables in it."""
    for related in related_errors(error):
        for depth, (frame, _) in enumerate(traceback.walk_tb(related.__traceback__)):
            # The frame that caught it may be only suspended, and clearing would close it.
            if depth == 0 and frame.f_code.co_flags & RESUMABLE:
                continue
            with contextlib.suppress(RuntimeError):  # it is still running
                frame.clear()
                len(frame.f_locals)  # before Python 3.13, a cached copy holds them until read

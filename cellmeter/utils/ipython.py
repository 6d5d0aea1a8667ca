"""Free the local variables of a failed call before IPython keeps its traceback."""

from __future__ import annotations

import functools
from types import TracebackType
from typing import Any, Callable, TypeVar, cast

from ..probe.tracebacks import clear_frames

__all__ = ["ipython_tb_clear_frames", "ipython_tb_clear_frames_ctx"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


class ipython_tb_clear_frames_ctx:  # noqa: N801
    """Clears the frames of an exception that leaves the block, and lets that exception through."""

    def __enter__(self) -> ipython_tb_clear_frames_ctx:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is not None:
            clear_frames(error)


def ipython_tb_clear_frames(function: _Function) -> _Function:
    """The same, as a decorator."""

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            with ipython_tb_clear_frames_ctx():
                return function(*args, **kwargs)
        finally:
            del args, kwargs  # this frame is in the traceback too, and cannot be cleared

    return cast("_Function", wrapper)

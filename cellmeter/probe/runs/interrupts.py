"""Keeps an interrupt out of IPython's callbacks, and hands it to the cell that it was meant for."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` adds microseconds to each call
import ast
import contextlib
import sys
import threading
from typing import Any, Callable

Callback = Callable[[Any], None]


class Held:
    """A block whose interrupt comes at its end. A second one comes at once, in case it hangs."""

    def __init__(self) -> None:
        self._is_holding = self._has_come = False

    def __enter__(self) -> None:
        # ipykernel sets this handler for each request. Elsewhere, a library's may lie under it.
        is_usual = _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler
        if is_usual and "ipykernel" in sys.modules:
            try:
                _signal.signal(_signal.SIGINT, self._note)
            except ValueError:  # a subshell's thread gets no interrupts
                return
            self._is_holding = True

    def _note(self, *_: object) -> None:
        self._has_come = True
        _signal.signal(_signal.SIGINT, _signal.default_int_handler)

    def __exit__(self, *_: object) -> None:
        if self._is_holding:
            _signal.signal(_signal.SIGINT, _signal.default_int_handler)
        if self._has_come:
            raise KeyboardInterrupt


def uninterrupted(step: Callback, if_interrupted: Callable[[], None]) -> Callback:
    """IPython would show an interrupt as a fault of the callback, and then run the cell."""

    def callback(value: Any) -> None:
        has_begun = False
        try:
            with Held():
                has_begun = True
                step(value)
        except KeyboardInterrupt:
            if not has_begun:
                with contextlib.suppress(KeyboardInterrupt), Held():
                    step(value)
            if_interrupted()

    return callback


class CellStopper:
    """Has the cell that is about to run raise KeyboardInterrupt, as a transformer of its code."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._thread: int | None = None

    def arm(self) -> None:
        self.disarm()
        self._thread = threading.get_ident()
        self._shell.ast_transformers.append(self)

    def visit(self, cell: ast.Module) -> ast.Module:
        if threading.get_ident() != self._thread:
            return cell
        self.disarm()
        return ast.parse("raise KeyboardInterrupt")

    def disarm(self) -> None:
        """Also for a cell that was never compiled, as after a syntax error."""
        if self._thread == threading.get_ident():
            self._thread = None
            self._shell.ast_transformers.remove(self)

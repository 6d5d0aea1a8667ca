"""The calls that reserve far more than they use, or would hand the limit on to a child."""

from __future__ import annotations

import functools
import sys
from importlib.machinery import ExtensionFileLoader
from typing import Any, Callable, Protocol

from ..record.units import MB

UNBOUNDED = 2**60
# Not unbounded, since the pool's other threads are already allocating.
FOR_A_STACK = 64 * MB
# By module, with what each may reserve. The names differ between versions of Python.
CALLS = (
    ("threading", "_start_new_thread", FOR_A_STACK),
    ("threading", "_start_joinable_thread", FOR_A_STACK),
    ("ctypes", "_dlopen", UNBOUNDED),
    ("_posixsubprocess", "fork_exec", UNBOUNDED),
    ("subprocess", "_fork_exec", UNBOUNDED),
    ("os", "posix_spawn", UNBOUNDED),
    ("os", "posix_spawnp", UNBOUNDED),
    ("os", "system", UNBOUNDED),
)


class Widener(Protocol):
    def widen(self, by: int) -> int | None: ...

    def narrow(self, by: int, reserved_before: int | None) -> None: ...

    def spend_reserve(self) -> None: ...


class Exemptions:
    """Wraps those calls from `begin` to `end`."""

    def __init__(self, shell: Any, guard: Widener) -> None:
        self._shell = shell
        self._guard = guard
        # Each with its owner, its name there, what it replaced, and the wrapper.
        self._wrapped: list[tuple[Any, str, Any, Any]] = []

    def begin(self) -> None:
        for module, name, size in CALLS:
            self._wrap(sys.modules.get(module), name, size)
        # OpenBLAS ends the process if it cannot have its threads and buffers as it loads.
        self._wrap(ExtensionFileLoader, "create_module", UNBOUNDED)
        self._wrap(ExtensionFileLoader, "exec_module", UNBOUNDED)
        # It runs before the run ends, when not one more object may fit.
        self._wrap(self._shell, "showtraceback", UNBOUNDED, self._guard.spend_reserve)

    def end(self) -> None:
        while self._wrapped:
            owner, name, replaced, wrapper = self._wrapped.pop()
            if vars(owner).get(name) is not wrapper:  # the user's code has patched it since
                continue
            if replaced is None:
                delattr(owner, name)
            else:
                setattr(owner, name, replaced)

    def _wrap(
        self, owner: Any, name: str, size: int, first: Callable[[], None] | None = None
    ) -> None:
        call, guard = getattr(owner, name, None), self._guard
        if call is None:
            return

        @functools.wraps(call)
        def wrapper(*arguments: Any, **named: Any) -> Any:
            __tracebackhide__ = True
            if first:
                first()
            reserved = guard.widen(size)
            try:
                return call(*arguments, **named)
            finally:
                guard.narrow(size, reserved)

        # Pickle finds it by that, as for `pool.map(os.system, commands)`.
        wrapper.__module__ = getattr(owner, "__name__", __name__)
        self._wrapped.append((owner, name, vars(owner).get(name), wrapper))
        setattr(owner, name, wrapper)

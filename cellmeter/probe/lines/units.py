"""The notebook's own code objects, and the events that Python 3.12+ reports of them.

The events are those of instructions. Unlike a line's, each can be turned off, so that a loop
within one line runs at full speed.
"""

from __future__ import annotations

import inspect
import sys
import weakref
from types import CodeType
from typing import Any, Callable

from .outline import Outline, Span

monitoring: Any = getattr(sys, "monitoring", None)
EVENTS = monitoring and monitoring.events
# The others are meant for debuggers, coverage, profilers and optimizers.
SPARE_TOOLS = (4, 3)


def claim_tool(callbacks: dict[int, Callable[..., Any]]) -> int | None:
    tool = next((each for each in SPARE_TOOLS if monitoring.get_tool(each) is None), None)
    if tool is not None:
        monitoring.use_tool_id(tool, "cellmeter")
        for event, callback in callbacks.items():
            monitoring.register_callback(tool, event, callback)
    return tool


def functions_in(code: CodeType) -> list[CodeType]:
    """At any depth. Lambdas and generator expressions belong to the line that calls them."""
    found = []
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            if inner.co_flags & inspect.CO_NEWLOCALS and not inner.co_name.startswith("<"):
                found.append(inner)
            found += functions_in(inner)
    return found


class Unit:
    """A function, or a statement of a cell that has a block."""

    def __init__(
        self, tool: int, code: CodeType, outline: Outline, on_gone: Callable[[Any], object]
    ) -> None:
        self.outline = outline
        self.is_function = bool(code.co_flags & inspect.CO_NEWLOCALS)
        self.is_on = True
        self._tool = tool
        self._code = weakref.ref(code, on_gone)
        self._first_line = code.co_firstlineno if self.is_function else 0
        # Each counts as one place. Outer ones come first.
        self._hot_loops: list[Span] = []
        self._events = EVENTS.INSTRUCTION | EVENTS.PY_START | EVENTS.PY_RETURN | EVENTS.PY_YIELD
        self._arm_for_company(code)

    def _arm_for_company(self, code: CodeType) -> None:
        """Python forgets one tool's instructions when a second first comes, so let that be now."""
        second = next((each for each in range(5, -1, -1) if not monitoring.get_tool(each)), None)
        if second is None:
            self._listen(self._events)
            return
        monitoring.use_tool_id(second, "cellmeter")
        try:
            monitoring.set_local_events(second, code, EVENTS.PY_RETURN)
            self._listen(self._events)
        finally:
            monitoring.set_local_events(second, code, 0)
            monitoring.free_tool_id(second)

    def _listen(self, events: int) -> None:
        if code := self._code():
            monitoring.set_local_events(self._tool, code, events)

    def rearm(self) -> None:
        """Turns on again the instructions that were turned off one by one."""
        if self.is_on:
            self._listen(self._events & ~EVENTS.INSTRUCTION)
            self._listen(self._events)

    def switch_off(self) -> None:
        self.is_on = False
        self._listen(0)

    def restore(self) -> None:
        self.is_on, self._hot_loops = True, []
        self.rearm()

    def span_at(self, line: int) -> Span:
        for first, last in self._hot_loops:
            if first <= line <= last:
                return first, last
        return self.outline.statement_at(line)

    def coarsen(self, line: int) -> Span | None:
        """Makes one place of the next loop around the line, if there is one."""
        for loop in reversed(self.outline.loops):
            if self._first_line <= loop[0] <= line <= loop[1] and loop not in self._hot_loops:
                self._hot_loops = sorted([*self._hot_loops, loop])
                return loop
        return None

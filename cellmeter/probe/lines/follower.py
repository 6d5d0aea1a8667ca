"""On Python 3.12+, follows one run into the notebook's loops and functions.

Every event within the present place turns itself off, and all are turned on again as the run
leaves that place. So the cost is by change of place, and where those come too fast, a loop
becomes one place, or a function is left to the line that calls it.
"""

from __future__ import annotations

import ast
import asyncio
import os
import sys
from _thread import get_ident
from inspect import CO_COROUTINE
from time import perf_counter
from types import CodeType, FrameType, TracebackType
from typing import Any, Callable, NamedTuple

from .ledger import LineLedger
from .numbering import Numbering, Place
from .outline import Outline, Span
from .signals import is_from_signal
from .units import EVENTS, Unit, claim_tool, functions_in, monitoring

# Visits to a place after its first may cost this share of the run's time.
SHARE = 0.008
# So many are free: at first, and again after something hot was dealt with, so that the slow loop
# around it is not taken for hot too.
FREE_AT_FIRST = 64
FREE_AGAIN = 24
# None is free once so many in a row have come within that many seconds of the last.
HURRIED_VISITS, HURRIED_SECONDS = 10, 0.001

DISABLE = monitoring and monitoring.DISABLE
_caller = sys._getframe


def _task_id() -> int | None:
    try:
        return id(asyncio.current_task())
    except RuntimeError:  # no loop is running
        return None


class Spot(NamedTuple):
    """Where one frame is. Only its id is kept, since the frame would keep its variables alive."""

    frame: int
    unit: Unit
    span: Span

    @property
    def place(self) -> Place:
        return self.unit.outline.numbering.place(*self.span)


class Follower:
    def __init__(self) -> None:
        self._units: dict[int, Unit] = {}
        self._changed: set[Unit] = set()
        self._thread: int | None = None
        self._task: int | None = None
        self._pid = os.getpid()
        self._ledger: LineLedger | None = None
        self._statement: Place | None = None
        # Innermost first.
        self._spots: list[Spot] = []
        self._free_repeats = self._hurried = 0
        self._paid_at = 0.0
        # The moment at which the run will have earned what was spent.
        self._earned_at = 0.0
        self._tool = claim_tool(
            {
                EVENTS.INSTRUCTION: self._on_instruction,
                EVENTS.PY_START: self._on_call,
                EVENTS.PY_RETURN: self._on_return,
                EVENTS.PY_YIELD: self._on_yield,
            }
        )

    def learn(
        self, code: CodeType, statements: list[ast.stmt], numbering: Numbering, *, itself: bool
    ) -> None:
        """The functions that it defines, for this run and all later ones."""
        outline = Outline(statements, numbering)
        for each in [code] * itself + functions_in(code):
            if self._tool is not None:
                key = id(each)
                self._units[key] = Unit(self._tool, each, outline, self._forgetter(key))

    def _forgetter(self, key: int) -> Callable[[Any], object]:
        return lambda _: self._units.pop(key, None)

    def follow(self, ledger: LineLedger) -> bool:
        """False while it follows a subshell's run, since events are on or off for all threads."""
        if self._tool is None or self._ledger not in (None, ledger):
            return False
        if self._ledger is None:
            self._ledger, self._thread = ledger, get_ident()
            self._task = _task_id()
            while self._changed:
                self._changed.pop().restore()
            self._free_repeats, self._hurried, self._earned_at = FREE_AT_FIRST, 0, perf_counter()
        return True

    def end_statement(self, following: Place | None, error: BaseException | None) -> Place | None:
        """Returns the place within it that was running last, if that is certain."""
        spots = self._spots and self._surviving([], error.__traceback__ if error else None)
        self._go_to([])
        self._statement = following
        if following is None:
            self._ledger = self._thread = None
        return spots[0].place if spots else None

    def _on_instruction(self, code: CodeType, _: int) -> object:
        __tracebackhide__ = True
        frame = _caller(1)
        if self._spots and get_ident() == self._thread:
            at, unit, (first, last) = self._spots[0]
            if at == id(frame) and first <= (frame.f_lineno or first) <= last:
                return DISABLE if unit is self._units.get(id(code)) else None
        if frame.f_lineno:
            self._safely(self._enter, code, frame)
        return None

    def _on_call(self, code: CodeType, _: int) -> None:
        __tracebackhide__ = True
        self._safely(self._drop_ended, code, _caller(1))

    def _on_return(self, code: CodeType, _: int, __: object) -> None:
        __tracebackhide__ = True
        self._safely(self._leave, code, _caller(1))

    def _on_yield(self, code: CodeType, _: int, __: object) -> None:
        """The cell's own wait belongs to its `await`. While another task waits, any may work."""
        __tracebackhide__ = True
        if not (code.co_flags & CO_COROUTINE and _task_id() == self._task):
            self._safely(self._leave, code, _caller(1))

    def _safely(
        self, step: Callable[[LineLedger, Unit, FrameType], None], code: CodeType, frame: FrameType
    ) -> None:
        __tracebackhide__ = True
        unit, ledger = self._units.get(id(code)), self._ledger
        if unit is None:
            return
        if not (ledger and unit.is_on and get_ident() == self._thread and os.getpid() == self._pid):
            self._switch_off(unit)
            return
        try:
            step(ledger, unit, frame)
        except BaseException as error:
            # The rest of the run goes by statement.
            self._changed.update([unit, *(spot.unit for spot in self._spots)])
            self._thread, self._spots = None, []
            if is_from_signal(error):
                raise

    def _switch_off(self, unit: Unit) -> None:
        self._changed.add(unit)
        unit.switch_off()

    def _enter(self, ledger: LineLedger, unit: Unit, frame: FrameType) -> None:
        now, spots, hot_loop = perf_counter(), self._spots_from(frame), None
        owner = self._owner(spots)
        is_repeated = spots[0].place in ledger.tallies
        if is_repeated and now < self._earned_at:
            self._free_repeats, self._hurried, self._earned_at = FREE_AGAIN, 0, now
            self._changed.add(unit)
            hot_loop = unit.coarsen(frame.f_lineno)
            if hot_loop is None and unit.is_function:
                self._switch_off(unit)
            spots = self._spots_from(frame)
        self._move(ledger, owner, spots, now)
        if hot_loop:
            ledger.merge(unit.outline.numbering.place(*hot_loop))
        if is_repeated:
            self._pay(now)

    def _leave(self, ledger: LineLedger, _: Unit, frame: FrameType) -> None:
        now, spots = perf_counter(), self._spots_from(frame)
        owner = self._owner(spots)
        is_repeated = owner in ledger.tallies
        self._move(ledger, owner, spots[1:], now)
        if is_repeated:
            self._pay(now)

    def _pay(self, since: float) -> None:
        self._free_repeats -= 1
        self._hurried = self._hurried + 1 if since - self._paid_at < HURRIED_SECONDS else 0
        self._paid_at = perf_counter()
        if self._free_repeats < 0 or self._hurried > HURRIED_VISITS:
            self._earned_at += (self._paid_at - since) / SHARE

    def _drop_ended(self, _: LineLedger, __: Unit, frame: FrameType) -> None:
        """The new frame may have got the id of one that an exception ended."""
        if self._spots:
            surviving = self._surviving(self._spots_from(frame.f_back), sys.exc_info()[2])
            if len(surviving) < len(self._spots):
                self._go_to(surviving)

    def _move(self, ledger: LineLedger, owner: Place | None, spots: list[Spot], now: float) -> None:
        self._go_to(spots)
        ledger.move(owner, spots[0].place if spots else self._statement, now)

    def _go_to(self, spots: list[Spot]) -> None:
        if self._spots:
            self._spots[0].unit.rearm()
        self._spots = spots

    def _spots_from(self, frame: FrameType | None) -> list[Spot]:
        spots = []
        while frame:
            unit = self._units.get(id(frame.f_code))
            if unit and unit.is_on:
                spots.append(Spot(id(frame), unit, unit.span_at(frame.f_lineno or 0)))
                if not unit.is_function:
                    break
            frame = frame.f_back
        return spots

    def _owner(self, live: list[Spot]) -> Place | None:
        spots = self._surviving(live, sys.exc_info()[2])
        return spots[0].place if spots else self._statement

    def _surviving(self, live: list[Spot], traceback: TracebackType | None) -> list[Spot]:
        """Without frames that ended unheard, by an exception that a library may have caught.

        What the library did next is no work of theirs. An exception that came through to us did
        not stop on its way.
        """
        known = {(spot.frame, spot.unit) for spot in live}
        while traceback:
            frame = traceback.tb_frame
            if unit := self._units.get(id(frame.f_code)):
                known.add((id(frame), unit))
            traceback = traceback.tb_next
        return [spot for spot in self._spots if spot.unit.is_on and spot[:2] in known]

"""Follows one run from statement to statement."""

from __future__ import annotations

import ast
import os
import re
import sys
from time import perf_counter
from traceback import walk_tb
from types import CodeType
from typing import TYPE_CHECKING, Any, Callable

from ..record.types import LineJson
from .compiler_hook import CompilerHook
from .ledger import Gauges, LineLedger
from .numbering import Numbering, Place, WrittenCell, align, span_of, split_lines
from .signals import is_from_signal

if TYPE_CHECKING:
    from .follower import Follower

# These run their body once, and do little else.
OPEN_MAGIC = re.compile(r"%%(time|capture)(\s|$)")
TIMED_FILES = ("<timed exec>", "<timed eval>")
COMPOUND = {kind for kind in ast.stmt.__subclasses__() if {"body", "cases"} & {*kind._fields}}
CAN_FOLLOW = hasattr(sys, "monitoring")
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def _has_blocks(statements: list[ast.stmt]) -> bool:
    return len(statements) > 1 or type(statements[0]) in COMPOUND


class LineMeter:
    """What outlives a run: the hook, and what is known of the notebook's functions."""

    def __init__(self, shell: Any) -> None:
        self.hook = CompilerHook()
        self.follower: Follower | None = None
        self._shell = shell

    def start(self, cell: WrittenCell, source: str, gauges: Gauges) -> LineTracker:
        self.hook.install(self._shell)
        self.hook.listener = tracker = LineTracker(self, cell, source, LineLedger(gauges))
        return tracker

    def stand_down(self) -> None:
        self.hook.remove(self._shell)

    def make_follower(self) -> Follower:
        if self.follower is None:
            from .follower import Follower

            self.follower = Follower()
        return self.follower


class LineTracker:
    def __init__(
        self, meter: LineMeter, cell: WrittenCell, source: str, ledger: LineLedger
    ) -> None:
        self.cell = cell
        self.ledger = ledger
        self._meter = meter
        self._pid = os.getpid()
        self._typed = split_lines(source)
        # Where the text begins that IPython will parse next, if that is part of the cell.
        self._unparsed: int | None = 0
        self._numbering = Numbering(cell, [])
        self._filename: str | None = None
        # Tells the body of `%%time` from that of a `%time` in it.
        self._parsed: set[ast.AST | None] = set()
        self._statement: Place | None = None
        self._last_line = 0
        self._follower: Follower | None = None
        self._has_failed = False

    def on_parsed(self, source: str, filename: str, tree: ast.AST) -> None:
        self._safely(self._number, source, filename, tree)

    def _number(self, source: str, filename: str, tree: ast.AST) -> None:
        at, typed = self._unparsed, self._typed
        if at is None:
            return
        while at < len(typed) - 1 and not typed[at].strip():
            at += 1
        if typed[at].lstrip().startswith("%%") and source.startswith("get_ipython().run_cell_m"):
            starts: list[int] | None = [at + 1, len(typed) + 1]
            is_open = OPEN_MAGIC.match(typed[at].lstrip()) and at + 1 < len(typed)
            self._unparsed = at + 1 if is_open else None
        elif starts := align(source, typed, at):
            self._unparsed = None
        if starts:
            self._numbering, self._filename = Numbering(self.cell, starts), filename
            self._last_line = 0
            body = [] if filename else getattr(tree, "body", [])
            self._parsed = {*body, *(getattr(each, "value", None) for each in body[-1:])}

    def compile(self, tree: Any, filename: str, build: Callable[[Any], CodeType]) -> CodeType:
        __tracebackhide__ = True
        now = perf_counter()
        statements: list[ast.stmt] | None = self._safely(self._own_statements, tree, filename)
        if not statements:
            return build(tree)
        if self._follower or len(statements) == 1:
            code = build(tree)
        else:
            from .markers import compile_with_markers

            def before(index: int) -> None:
                self._safely(self._begin, statements[index : index + 1], perf_counter())

            code = compile_with_markers(statements, build, before)
        if self._meter.follower and _has_blocks(statements):
            self._safely(self._learn, self._meter.follower, code, statements)
        self._safely(self._begin, statements if self._follower else statements[:1], now)
        return code

    def _own_statements(self, tree: Any, filename: str) -> list[ast.stmt] | None:
        body = getattr(tree, "body", None)
        if not body:
            return None
        statements: list[ast.stmt] = body if isinstance(body, list) else [body]
        if filename in TIMED_FILES:
            is_own = statements[0] in self._parsed
        else:
            # IPython may add a last statement that shows a value, and put it on line 1.
            is_own = filename == self._filename and statements[0].lineno >= self._last_line
        if not is_own:
            return None
        self._last_line = statements[-1].lineno
        if self._follower is None and CAN_FOLLOW:
            meter = self._meter
            follower = meter.make_follower() if _has_blocks(statements) else meter.follower
            self._follower = follower if follower and follower.follow(self.ledger) else None
        return statements

    def _learn(self, follower: Follower, code: CodeType, statements: list[ast.stmt]) -> None:
        only_defines = len(statements) == 1 and isinstance(statements[0], DEFINITIONS)
        itself = bool(self._follower) and not only_defines
        follower.learn(code, statements, self._numbering, itself=itself)

    def _begin(self, statements: list[ast.stmt], now: float) -> None:
        first, last = span_of(statements[0])
        if len(statements) > 1:
            last = span_of(statements[-1])[1]
        self._move(self._numbering.place(first, last), now, None)

    def _move(self, place: Place | None, now: float, error: BaseException | None) -> None:
        within = self._follower.end_statement(place, error) if self._follower else None
        owner, self._statement = within or self._statement, place
        if not self._has_failed:
            self.ledger.move(owner, place, now)

    def _safely(self, step: Callable[..., Any], *arguments: Any) -> Any:
        """A failure costs the run its lines. The cell's own readings meet it too, and report it."""
        try:
            return step(*arguments) if os.getpid() == self._pid else None
        except Exception as error:
            self._has_failed = True
            if is_from_signal(error):
                raise
            return None

    def place_of(self, error: BaseException) -> Place | None:
        """The cell's last line in the traceback. With no memory left, there may be none."""
        own = (self._filename,) if self._filename else TIMED_FILES
        lines = [n for frame, n in walk_tb(error.__traceback__) if frame.f_code.co_filename in own]
        if self._statement and lines and lines[-1]:
            return self._numbering.place(lines[-1], lines[-1])
        return self._statement

    def finish(self, error: BaseException | None, now: float) -> bool:
        """Whether the lines were measured."""
        self._meter.hook.listener = None
        has_begun = self._statement is not None
        self._safely(self._move, None, now, error)
        self._parsed.clear()
        return has_begun and not self._has_failed

    def entries(self, execution_count: int | None) -> list[LineJson]:
        self.cell.count_as(execution_count)
        return self.ledger.entries()

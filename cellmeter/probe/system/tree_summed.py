"""Adds up a process and its descendants where the system does not say what they share."""

from __future__ import annotations

import math
import sys
from time import perf_counter

from ..record.reasons import describe
from .descendants import survey, walk
from .process import Reading
from .readers import read_child
from .tree_reading import Child, TreeReading


class SummedTally:
    """Listing may mean asking about every process, so an estimate reads only known children."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._children: dict[int, Child] = {}
        # The pids that were set apart at the last listing, and those with their descendants.
        self._listed_for: frozenset[int] | None = None
        self._apart: frozenset[int] = frozenset()
        # The least seen, since a listing that waits for the GIL takes long and costs no more.
        self._listing_seconds = math.inf
        self._uncounted = ""
        self._ended_seconds = 0.0

    def add_children(
        self, own: Reading, apart: frozenset[int], *, may_estimate: bool
    ) -> TreeReading:
        is_estimate = may_estimate and apart == self._listed_for
        self._follow(self._reread() if is_estimate else self._read_all(apart))
        counted = {pid: each for pid, each in self._children.items() if pid not in self._apart}
        sizes = {pid: each.used for pid, each in counted.items() if each.used}
        state = tuple((pid, each.started, each.used, each.faults) for pid, each in counted.items())
        return TreeReading(
            used=own.used + sum(sizes.values()),
            own=own.used,
            mark=own.mark,
            mapped=None,
            children=len(sizes),
            children_seconds=self._ended_seconds
            + sum(each.seconds for each in self._children.values()),
            children_state=object() if self._uncounted else state,
            may_count_twice=bool(sizes),
            uncounted=self._uncounted,
            walk_seconds=self._listing_seconds if is_estimate else 0.0,
            apart=sum(each.used for pid, each in self._children.items() if pid in self._apart),
            parts=tuple(sizes.items()),
        )

    def _read_all(self, apart: frozenset[int]) -> dict[int, Child]:
        self._listed_for, self._uncounted = apart, ""
        try:
            children, failures = _read(self._list(apart))
            if failures:
                # One that cannot be read has ended, unless it is still listed.
                unread = (failures[pid] for pid in self._list(apart) if pid in failures)
                self._uncounted = next(unread, "")
        except Exception as error:
            self._uncounted = describe(error)
            children = self._reread()
        return children

    def _list(self, apart: frozenset[int]) -> list[int]:
        began = perf_counter()
        try:
            children_of = survey(self._pid)
            self._apart = apart.union(*(walk(pid, children_of) for pid in apart))
            return sorted(walk(self._pid, children_of))
        finally:
            self._listing_seconds = min(self._listing_seconds, perf_counter() - began)

    def _reread(self) -> dict[int, Child]:
        children, _ = _read(list(self._children))
        known = self._children
        return {pid: each for pid, each in children.items() if each.started == known[pid].started}

    def _follow(self, children: dict[int, Child]) -> None:
        """Windows alone does not add an ended child's CPU time to its parent's."""
        platform: str = sys.platform
        if platform == "win32":
            for pid, last in self._children.items():
                if pid not in children or children[pid].started != last.started:
                    self._ended_seconds += last.seconds
        self._children = children


def _read(pids: list[int]) -> tuple[dict[int, Child], dict[int, str]]:
    children, failures = {}, {}
    for pid in pids:
        try:
            children[pid] = read_child(pid)
        except Exception as error:
            failures[pid] = describe(error)
    return children, failures

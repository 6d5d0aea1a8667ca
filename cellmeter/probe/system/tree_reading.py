"""What is read of a process together with its descendants."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from .process import Reading


class Child(NamedTuple):
    """A descendant, on a system other than Linux."""

    # With the pid, this names one process.
    started: float
    # In bytes, and 0 once it has ended.
    used: int
    # Changes whenever it takes memory, even if it frees that at once.
    faults: object
    # Its CPU time, with that of the children that it has waited for.
    seconds: float


class TreeReading(NamedTuple):
    """Sizes are bytes."""

    # Of the process and its descendants, with the pages that they share counted once.
    used: int
    # The process's own resident memory, and its own high-water mark.
    own: int
    mark: int | None
    # The part of `used` that is mapped files.
    mapped: int | None
    children: int
    # The CPU time of the descendants that the process has not yet waited for.
    children_seconds: float = 0.0
    # Equal in two readings only if no descendant took or freed memory in between.
    children_state: object = ()
    may_count_twice: bool = False
    # The error, if descendants could not be listed or one could not be read.
    uncounted: str = ""
    # Above 0 for an estimate, which is a lower bound: the CPU time that a full reading would take.
    walk_seconds: float = 0.0
    # What the descendants that are set apart hold. It is not in `used`, but fills the same limits.
    apart: int = 0
    # What each descendant holds of its own, by pid.
    parts: tuple[tuple[int, int], ...] = ()
    # The part of `used` that is shared memory.
    shared: int = 0

    @property
    def unreclaimable(self) -> int:
        return self.used - (self.mapped or 0) + self.apart

    @property
    def private(self) -> int:
        return max(self.unreclaimable - self.shared, 0)


class TreeTally(Protocol):
    def add_children(
        self, own: Reading, apart: frozenset[int], *, may_estimate: bool
    ) -> TreeReading | None:
        """May be None if there is no child."""

"""The course of one figure through a run, cut into stretches at each change of line."""

from __future__ import annotations

from typing import NamedTuple


class Stretch(NamedTuple):
    """In bytes."""

    start: int
    end: int
    high: int
    # If false, `high` is a lower bound.
    exact: bool
    # Whether child processes were at work.
    is_shared: bool = False


class Course:
    def __init__(self, start: int) -> None:
        self.start = self.high = self._low = start
        self._rise = 0

    @property
    def rise(self) -> int:
        """The greatest from the start of any stretch to a later high point."""
        return max(self._rise, self.high - self._low)

    def reach(self, value: int) -> None:
        self.high = max(self.high, value)

    def turn(self, end: int, *, exact: bool) -> Stretch:
        self.reach(end)
        stretch, self._rise = Stretch(self.start, end, self.high, exact), self.rise
        self._low = min(self._low, end)
        self.start = self.high = end
        return stretch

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
        # The greatest from the start of any stretch to a later high point.
        self.rise = 0

    def reach(self, value: int) -> None:
        self.high = max(self.high, value)

    def turn(self, end: int, *, exact: bool) -> Stretch:
        stretch = Stretch(self.start, end, max(self.high, end), exact)
        self.rise = max(self.rise, stretch.high - self._low)
        self._low = min(self._low, end)
        self.start = self.high = end
        return stretch

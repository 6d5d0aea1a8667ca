"""A run's readings in a bounded number of points."""

from __future__ import annotations

MAX_POINTS = 60
FIRST_SPAN_SECONDS = 0.05


class Curve:
    """The highest reading in each of some equal spans, which double as the run goes on."""

    def __init__(self) -> None:
        self.points: list[int] = []
        self._span = FIRST_SPAN_SECONDS
        self._latest: int | None = None

    def add(self, seconds: float, value: int, spike: int = 0) -> None:
        """`spike` is a height that was reached at some time since the last reading."""
        while seconds >= self._span * MAX_POINTS:
            self._span *= 2
            self.points = [max(self.points[at : at + 2]) for at in range(0, len(self.points), 2)]
        index = int(max(seconds, 0) / self._span)
        # A span with no reading of its own repeats the last one.
        held = value if self._latest is None else self._latest
        self.points += [held] * (index - len(self.points))
        if index == len(self.points):
            self.points.append(value)
        self.points[-1] = max(self.points[-1], value, spike)
        self._latest = value

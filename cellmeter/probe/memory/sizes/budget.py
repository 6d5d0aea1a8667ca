"""Bounds the work of sizing, and shares it out."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from time import perf_counter

from ...system.clocks import thread_time

# What is spare is divided as if no more than so many were still to come, since most need little.
LARGE_CLAIMS = 3
# How long past the deadline a least share is still granted, since what is left out misleads.
GRACE = 0.05
# A busy machine must not cut a walk short. Windows counts a thread's time too coarsely.
clock = perf_counter if sys.platform == "win32" else thread_time


class Budget:
    """A step is one object looked at. The deadline is for slow machines and slow objects."""

    def __init__(self, steps: float, seconds: float) -> None:
        self.steps = steps
        self.deadline = clock() + seconds

    @property
    def seconds(self) -> float:
        return self.deadline - clock()

    def topped_up(self, share: Budget, least_seconds: float) -> Budget:
        """A short time that was shared out evenly would be enough for nothing."""
        share.deadline = max(share.deadline, min(clock() + least_seconds, self.deadline + GRACE))
        return share

    def shares(self, count: int) -> Iterator[Budget]:
        """Each is sure of half an equal share, and what one leaves goes to those after it."""
        sure_steps, sure_seconds = self.steps / (2 * count), self.seconds / (2 * count)
        for left in range(count, 0, -1):
            claims = min(left, LARGE_CLAIMS)
            steps = sure_steps + max(self.steps - left * sure_steps, 0) / claims
            seconds = sure_seconds + max(self.seconds - left * sure_seconds, 0) / claims
            share = Budget(steps, seconds)
            yield share
            self.steps -= steps - share.steps

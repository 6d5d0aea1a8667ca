"""Tells the mapped files in a run's peak from the rest. The system can always take those back."""

from __future__ import annotations

from ..record.units import MB

MUCH = 64 * MB
LARGE_SHARE = 0.25


class MappedFiles:
    def __init__(self) -> None:
        self._most = self._highest_without = 0
        self._has_fallen = False

    def note(self, used: int, mapped: int | None) -> None:
        if mapped is not None:
            self._most = max(self._most, mapped)
            self._has_fallen |= mapped < self._most - MUCH / 8
            self._highest_without = max(self._highest_without, used - mapped)

    def peak_without(self, peak: int) -> int | None:
        """A lower bound, or None if they make little difference."""
        if self._most < MUCH or (self._most < peak * LARGE_SHARE and not self._has_fallen):
            return None
        # A file that was let go may have grown further after the last reading that saw it.
        if self._has_fallen:
            return self._highest_without
        return max(self._highest_without, peak - self._most)

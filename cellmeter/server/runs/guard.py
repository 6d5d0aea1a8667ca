"""Decides when a run has grown too far."""

from __future__ import annotations

from ...probe.options import OptionValues
from ...probe.record.types import GuardJson
from ...probe.record.units import MB
from ..sampling.kernel_reader import Sample

# Less is the noise of running any cell, such as the `del` that would make room.
LEAST_GROWTH = 16 * MB


class Guard:
    def __init__(self, options: OptionValues) -> None:
        self.options = options
        self._lowest: int | None = None

    def note_start(self, held: int) -> None:
        self._lowest = held

    @property
    def is_set(self) -> bool:
        return bool(self.options["guardPercent"] or self.options["guardMegabytes"])

    def check(self, sample: Sample) -> GuardJson | None:
        """The record's `guard`, if this sample is past a threshold and the run has grown."""
        held = sample.tree.unreclaimable
        # An estimate is a lower bound, so its dip would pass for growth afterwards.
        if self._lowest is None or (held < self._lowest and not sample.tree.walk_seconds):
            self._lowest = held
        if held - self._lowest < LEAST_GROWTH:
            return None
        levels = [("guardMegabytes", held, MB * 1.0)]
        if sample.pressure:
            levels.append(("guardPercent", sample.pressure.used, sample.pressure.limit / 100))
        for option, used, unit in levels:
            threshold = int(self.options[option] * unit)
            if self.options[option] and used >= threshold:
                return {"used": used, "threshold": threshold, "option": option}
        return None

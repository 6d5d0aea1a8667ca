"""Follows the CPU figures through a run."""

from __future__ import annotations

from ...probe.record.protocol import unread
from ...probe.record.reasons import Reason, reason
from ...probe.record.types import CpuJson
from ..sampling.kernel_reader import Sample
from .curve import Curve


class CpuTrack:
    def __init__(self) -> None:
        self._figures: CpuJson = {
            **unread(None),
            "metric": "rss",
            "limit": None,
            "limit_source": None,
        }
        self._curve = Curve()
        self._mark: int | None = None
        self._highest_mark = 0
        # Whether the high-water mark tells of a moment in this run, and not of an earlier one.
        self._mark_is_ours = False
        self._children_add: int | None = None
        self._most_children = 0

    @property
    def unreclaimable(self) -> int:
        """At the last reading."""
        return (self._figures["end"] or 0) - (self._figures.get("mapped") or 0)

    @property
    def had_children(self) -> bool:
        return self._most_children > 0

    def begin_as_announced(self, cpu: CpuJson) -> None:
        self._figures.update(cpu)
        self._mark_is_ours = cpu["exact"]
        if cpu["start"] is not None:
            self._curve.add(0, cpu["start"])

    def begin_at(self, sample: Sample, *, was_reset: bool) -> None:
        self._figures["start"] = sample.tree.used
        self._mark, self._mark_is_ours = sample.tree.mark, was_reset
        self.add(0, sample)

    def add(self, seconds: float, sample: Sample, earlier_mark: int = 0) -> None:
        """`earlier_mark` is the highest that the probe has reset in this run."""
        tree, figures = sample.tree, self._figures
        children_add = max(tree.used - tree.own, 0)
        spike = 0
        if tree.mark is not None and tree.mark != self._mark:
            self._mark_is_ours |= self._mark is not None
            if self._mark_is_ours:
                spike = tree.mark
        if earlier_mark > self._highest_mark:
            spike = max(spike, earlier_mark)
        self._highest_mark = max(self._highest_mark, spike)
        spike += min(children_add, self._children_add or 0) if spike else 0
        self._mark, self._children_add = tree.mark, children_add
        self._most_children = max(self._most_children, tree.children)
        self._curve.add(seconds, tree.used, spike)
        peak = max(figures["peak"] or 0, tree.used, spike)
        figures.update(
            {"end": tree.used, "peak": peak, "mapped": tree.mapped, "metric": sample.metric}
        )
        if sample.limit:
            figures["limit"], figures["limit_source"] = sample.limit
        if tree.uncounted:
            figures["reason"] = reason("children-unread", tree.uncounted)
        elif tree.may_count_twice:
            figures["reason"] = reason("shared-pages-twice")

    def figures(self, *, has_last_reading: bool, why_unread: Reason | None) -> CpuJson:
        figures = self._figures.copy()
        is_whole = None not in (figures["start"], figures["end"])
        if not is_whole:
            figures["reason"] = figures["reason"] or why_unread or reason("watched-late")
        has_mark = self._mark is not None and self._mark_is_ours
        figures["exact"] = has_last_reading and is_whole and has_mark and not self._most_children
        if self._most_children:
            figures["children"] = {"count": self._most_children, "used": self._children_add}
        if len(self._curve.points) > 1:
            figures["curve"] = list(self._curve.points)
        return figures

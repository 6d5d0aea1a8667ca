"""Follows the driver's figures for a kernel's cards through a run."""

from __future__ import annotations

from ...probe.gpu.nvidia.in_use import may_hold_unlisted_child
from ...probe.gpu.nvidia.nvml import bare
from ...probe.record.protocol import unread
from ...probe.record.reasons import Reason, reason
from ...probe.record.types import DriverJson, GpuJson
from ..sampling.cards import CardUse
from .curve import Curve


class Readings:
    def __init__(self, start: int | None) -> None:
        self.start = self.end = self.peak = start
        self.curve = Curve()
        if start is not None:
            self.curve.add(0, start)

    def add(self, seconds: float, value: int | None) -> None:
        self.end = value
        if value is not None:
            self.peak = max(self.peak or 0, value)
            self.curve.add(seconds, value)


class DriverRow:
    """The kernel's share of a card, or the whole card where the driver cannot tell that."""

    def __init__(self, card: GpuJson, *, is_listed: bool) -> None:
        self.card = card.copy()
        driver = card["driver"]
        self._is_listed = is_listed
        self._was_read = False
        self._why: Reason | None = driver["reason"]
        self._ours = Readings(driver["start"] if driver["scope"] == "process" else None)
        self._whole = Readings(card["card_used"])

    def add(self, seconds: float, use: CardUse | None) -> None:
        self._was_read = True
        self._is_listed |= bool(use and use.is_listed)
        self._ours.add(seconds, use.ours if use and self._is_listed else None)
        self._whole.add(seconds, use.reading.used if use else None)
        if use:
            self.card["card_used"] = use.reading.used
        if self._ours.end is None:
            self._why = self._why or _why_unattributed(use)

    def figures(self) -> GpuJson:
        if not self._was_read:
            return {**self.card, "driver": {**self.card["driver"], "exact": False}}
        is_whole = self._ours.end is None and self._whole.end is not None
        shown = self._whole if is_whole else self._ours
        driver: DriverJson = {
            "start": shown.start,
            "end": shown.end,
            "peak": shown.peak,
            "exact": False,
            "reason": self._why if is_whole or None in (shown.start, shown.end) else None,
            "scope": "card" if is_whole else "process",
        }
        row: GpuJson = {**self.card, "driver": driver}
        if len(shown.curve.points) > 1:
            row["curve"] = list(shown.curve.points)
        return row


def _why_unattributed(use: CardUse | None) -> Reason:
    if use and use.reading.reason:
        return use.reading.reason
    are_foreign = use and not use.is_listed and any((use.reading.processes or {}).values())
    return reason("foreign-pids" if are_foreign else "no-process-figures")


class GpuTrack:
    def __init__(self) -> None:
        self._rows: list[DriverRow] = []
        self._has_start = False

    @property
    def has_rows(self) -> bool:
        return bool(self._rows)

    def begin_as_announced(self, gpus: list[GpuJson]) -> None:
        self._rows = [DriverRow(gpu, is_listed=gpu["driver"]["scope"] == "process") for gpu in gpus]
        self._has_start = True

    def begin_at(self, cards: dict[str, CardUse] | None) -> None:
        if cards is not None:
            self._rows = [_new_row(use, use.ours) for use in cards.values() if use.is_listed]
            self._has_start = True

    def add(self, seconds: float, cards: dict[str, CardUse]) -> None:
        known = [bare(row.card["uuid"] or "") for row in self._rows]
        for uuid, row in zip(known, self._rows):
            row.add(seconds, cards.get(uuid))
        # A row with no UUID may be any card, which would then be shown twice.
        if "" not in known:
            for uuid, use in cards.items():
                if uuid not in known and (
                    use.is_listed
                    or use.number is not None
                    or may_hold_unlisted_child(use.reading.used, len(cards))
                ):
                    self._rows.append(_new_row(use, 0 if self._has_start else None))
                    self._rows[-1].add(seconds, use)

    def figures(self) -> list[GpuJson]:
        return [row.figures() for row in self._rows]


def _new_row(use: CardUse, start: int | None) -> DriverRow:
    why = None
    if start is None:
        why = reason("no-process-figures" if use.ours is None else "watched-late")
    row: GpuJson = {
        # How the kernel's code numbers several cards cannot be seen from outside.
        "index": 0 if use.is_the_only_card else use.number,
        "uuid": use.card.uuid,
        "name": use.card.name,
        "capacity": use.reading.total,
        "card_used": None,
        "utilization": None,
        "allocator": None,
        "driver": {**unread(why), "start": start, "end": start, "peak": start, "scope": "process"},
    }
    return DriverRow(row, is_listed=use.is_listed)

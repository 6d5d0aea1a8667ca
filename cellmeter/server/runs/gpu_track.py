"""Follows the driver's figures for a kernel's cards through a run."""

from __future__ import annotations

from ...probe.record.protocol import unread
from ...probe.record.reasons import reason
from ...probe.record.types import DriverJson, GpuJson
from ..sampling.cards import CardUse
from .curve import Curve


class DriverRow:
    def __init__(self, card: GpuJson) -> None:
        self.card = card.copy()
        self._driver: DriverJson = {**card["driver"], "exact": False}
        self._curve = Curve()
        if (start := card["driver"]["start"]) is not None:
            self._curve.add(0, start)

    def add(self, seconds: float, use: CardUse | None) -> None:
        driver, value = self._driver, None
        if use:
            self.card["card_used"] = use.reading.used
            # A framework's reserve is known only inside the kernel.
            value = {"process": use.ours, "card": use.reading.used}.get(driver["scope"])
        driver["end"] = value
        if value is None:
            failure = use.reading.reason if use else None
            driver["reason"] = driver["reason"] or failure or reason("no-process-figures")
        else:
            driver["peak"] = max(driver["peak"] or 0, value)
            self._curve.add(seconds, value)

    def figures(self) -> GpuJson:
        row: GpuJson = {**self.card, "driver": self._driver.copy()}
        if len(self._curve.points) > 1:
            row["curve"] = list(self._curve.points)
        return row


class GpuTrack:
    def __init__(self) -> None:
        self._rows: list[DriverRow] = []
        self._has_start = False

    def begin_as_announced(self, gpus: list[GpuJson]) -> None:
        self._rows = [DriverRow(gpu) for gpu in gpus]
        self._has_start = True

    def begin_at(self, cards: dict[str, CardUse] | None) -> None:
        if cards is not None:
            listed = [uuid for uuid, use in cards.items() if use.is_listed]
            self._rows = [_new_row(uuid, cards, cards[uuid].ours) for uuid in listed]
            self._has_start = True

    def add(self, seconds: float, cards: dict[str, CardUse]) -> None:
        known = {row.card["uuid"] for row in self._rows}
        # A row with no UUID may be any card, which would then be shown twice.
        if None not in known:
            new = [uuid for uuid, use in cards.items() if use.is_listed and uuid not in known]
            self._rows += [_new_row(uuid, cards, 0 if self._has_start else None) for uuid in new]
        for row in self._rows:
            row.add(seconds, cards.get(row.card["uuid"] or ""))

    def figures(self) -> list[GpuJson]:
        return [row.figures() for row in self._rows]


def _new_row(uuid: str, cards: dict[str, CardUse], start: int | None) -> DriverRow:
    use = cards[uuid]
    why = None
    if start is None:
        why = reason("no-process-figures" if use.ours is None else "watched-late")
    return DriverRow(
        {
            # How the kernel's code numbers several cards cannot be seen from outside.
            "index": 0 if len(cards) == 1 else None,
            "uuid": uuid,
            "name": use.name,
            "capacity": use.reading.total,
            "card_used": use.reading.used,
            "utilization": None,
            "allocator": None,
            "driver": {
                **unread(why),
                "start": start,
                "end": start,
                "peak": start,
                "scope": "process",
            },
        }
    )

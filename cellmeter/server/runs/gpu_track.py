"""Follows the driver's figures for a kernel's cards through a run."""

from __future__ import annotations

from typing import Any

from ...probe.record.reasons import reason
from ..sampling.cards import CardUse
from .curve import Curve


class DriverRow:
    def __init__(self, card: dict[str, Any], driver: dict[str, Any]) -> None:
        self.card: dict[str, Any] = {**card, "utilization": None, "allocator": None}
        start = driver["start"]
        self._driver = {**driver, "end": start, "peak": start, "exact": False}
        self._curve = Curve()
        if start is not None:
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

    def figures(self) -> dict[str, Any]:
        row = {**self.card, "driver": dict(self._driver)}
        if len(self._curve.points) > 1:
            row["curve"] = list(self._curve.points)
        return row


class GpuTrack:
    def __init__(self) -> None:
        self._rows: list[DriverRow] = []
        self._has_start = False

    def begin_as_announced(self, gpus: list[dict[str, Any]]) -> None:
        self._rows = [DriverRow(gpu, gpu["driver"]) for gpu in gpus]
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
            row.add(seconds, cards.get(row.card["uuid"]))

    def figures(self) -> list[dict[str, Any]]:
        return [row.figures() for row in self._rows]


def _new_row(uuid: str, cards: dict[str, CardUse], start: int | None) -> DriverRow:
    use = cards[uuid]
    card = {
        # How the kernel's code numbers several cards cannot be seen from outside.
        "index": 0 if len(cards) == 1 else None,
        "uuid": uuid,
        "name": use.name,
        "capacity": use.reading.total,
        "card_used": use.reading.used,
    }
    why = None
    if start is None:
        why = reason("no-process-figures" if use.ours is None else "watched-late")
    return DriverRow(card, {"start": start, "reason": why, "scope": "process"})

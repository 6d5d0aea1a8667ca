"""Notices when the total does not follow the variables, since allocators keep freed pages."""

from __future__ import annotations

import re
import sys

from ..record.types import CpuJson, HoldingsJson
from ..record.units import MB

MUCH = 64 * MB
# Their allocators give pages back by themselves, some time later.
LATE_LIBRARIES = ("pyarrow", "polars")
MAY_FREE_UNSEEN = re.compile(r"\b(del|gc|reclaim|reset|xdel|close|clear|shutdown)\b|release_")


class IdlePages:
    def __init__(self) -> None:
        # At the last holdings, and how much of it only displayed results held.
        self._held = self._results = 0
        # The total at the last holdings, and how much of it may have been idle pages.
        self._total = self._idle = 0

    def note(self, cpu: CpuJson, holdings: HoldingsJson, source: str) -> None:
        """Adds `unreturned` or `late` to the figures of a run that has holdings."""
        shares = [share for share in holdings["shares"] if share["device"] == "cpu"]
        held = sum(share["size"] for share in shares)
        results = sum(share["size"] for share in shares if not share["names"])
        start, end = cpu["start"], cpu["end"]
        let_go, self._held = self._held - held, held
        dropped, self._results = self._results - results, results
        if start is None or end is None:
            return
        # In runs that were not noted, or between runs.
        drift, self._total = start - self._total, end
        # The Reclaim button drops results between runs, and their pages have gone back.
        let_go -= max(min(dropped, -drift), 0)
        self._idle = max(self._idle + min(drift, 0), 0)
        # What the total did beyond what the variables did.
        surplus = end - start + let_go
        if not holdings["complete"]:
            return
        comes_late = any(name in sys.modules for name in LATE_LIBRARIES)
        if min(let_go, surplus) >= max(MUCH, let_go / 4):
            cpu["unreturned"] = min(let_go, surplus)
        elif comes_late and not MAY_FREE_UNSEEN.search(source):
            # Variables that grew meanwhile are not this run's.
            late = min(-surplus - max(drift, 0), self._idle)
            if late >= MUCH:
                cpu["late"] = late
        self._idle = max(self._idle + surplus, 0)

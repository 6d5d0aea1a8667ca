"""Decides after which runs the variables are noted. It costs the other runs next to nothing."""

from __future__ import annotations

import contextlib
import re
from typing import TYPE_CHECKING, Any

from ..record.types import RecordJson

if TYPE_CHECKING:
    from ..memory.holdings import Notes
    from ..memory.idle_pages import IdlePages

MUCH = 64 * 2**20
DELETES = re.compile(r"\bdel\b|%xdel|%reset")


class Noter:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        # As of the last noting, so that many small changes count as a large one.
        self._totals: dict[object, int] = {}
        self._notes: Notes | None = None
        self._idle_pages: IdlePages | None = None

    def add_to(self, record: RecordJson, source: str) -> None:
        rows: dict[object, Any] = {"cpu": record["cpu"]}
        rows.update({gpu["index"]: gpu["allocator"] or gpu["driver"] for gpu in record["gpus"]})
        has_moved = False
        for key, row in rows.items():
            if row["end"] is not None:
                start = row["end"] if row["start"] is None else row["start"]
                seen = (self._totals.setdefault(key, start), start, row["end"])
                has_moved |= max(*seen, row["peak"] or 0) - min(seen) >= MUCH
        with contextlib.suppress(Exception):  # the record matters more, as when memory is out
            count = record["execution_count"]
            if not (
                has_moved
                or DELETES.search(source)
                or (self._notes and self._notes.may_be_outdated(self._shell, source, count))
            ):
                return
            self._totals = {key: row["end"] for key, row in rows.items() if row["end"] is not None}
            from ..memory.holdings import Notes
            from ..memory.idle_pages import IdlePages

            self._notes = self._notes or Notes()
            record["holdings"] = self._notes.take(self._shell, record["seconds"])
            self._idle_pages = self._idle_pages or IdlePages()
            self._idle_pages.note(record["cpu"], record["holdings"], source)

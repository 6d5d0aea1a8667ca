"""How a kernel ended, and the evidence that it ran out of memory."""

from __future__ import annotations

import signal
import sys
import time

from ...probe.record.types import DeathJson
from ...probe.system.kills import kill_count
from ...probe.system.limit import Cgroup

NOTE_EVERY_SECONDS = 1.0
# The counter rises a little before its victim is gone, so the latest count may include the kill.
NOTES_KEPT = 3


class KillCounter:
    """Remembers the count of a few seconds ago: an earlier kill in the group is no evidence."""

    def __init__(self, groups: list[Cgroup]) -> None:
        self.groups = groups
        self._notes: list[tuple[float, int | None]] = []
        self.note()

    def note(self) -> None:
        """To be called only just after the kernel was seen alive."""
        now = time.monotonic()
        if not self._notes or now - self._notes[-1][0] >= NOTE_EVERY_SECONDS:
            recent = [note for note in self._notes if now - note[0] < NOTES_KEPT]
            self._notes = [*recent, (now, kill_count(self.groups))]

    def rule_out(self, count: int | None) -> None:
        """The kernel has outlived this count by long enough to be none of its victims."""
        self._notes = [(time.monotonic(), count)]

    def has_risen(self) -> bool:
        before, now = self._notes[0][1], kill_count(self.groups)
        return before is not None and now is not None and now > before


def describe_death(code: int | None, kills: KillCounter | None, *, wrapped: bool) -> DeathJson:
    """`code` is the launched process's, as `subprocess` gives it."""
    if wrapped and code is not None and 128 < code < 160 and sys.platform != "win32":
        code = 128 - code  # how a shell passes on the signal that ended its command
    if code is None or code >= 0:
        return {"signal": None, "exit_code": code, "out_of_memory": False}
    try:
        name = signal.Signals(-code).name
    except ValueError:
        name = f"signal {-code}"
    out_of_memory = name == "SIGKILL" and kills is not None and kills.has_risen()
    return {"signal": name, "exit_code": None, "out_of_memory": out_of_memory}

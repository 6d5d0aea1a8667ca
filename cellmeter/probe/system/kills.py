"""The evidence that the system killed a descendant of the kernel for lack of memory."""

from __future__ import annotations

from ..record.units import MB
from .limit import Cgroup
from .process import field
from .tree_reading import TreeReading

# The system picks a large victim, while small children come and go all the time.
LEAST_VICTIM = 64 * MB
# The counter rises a little before its victim is gone, and an error comes later still.
GONE_WITHIN_SECONDS = 1.0
ERROR_WITHIN_SECONDS = 10.0
# As `subprocess` and a shell tell of SIGKILL.
KILLED_CODES = (-9, 137)


def kill_count(groups: list[Cgroup]) -> int | None:
    """Of the innermost group that keeps one."""
    for group in groups:
        name = "memory.events" if group.version == 2 else "memory.oom_control"
        count = field(group.read(name), b"oom_kill ")
        if count is not None:
            return count
    return None


def tells_of_lost_child(error: BaseException) -> bool:
    """As the pools of `concurrent.futures` and joblib, `subprocess` and a DataLoader do."""
    names = {kind.__name__ for kind in type(error).__mro__}
    if "CalledProcessError" in names:
        return vars(error).get("returncode") in KILLED_CODES
    text = error.args[0] if error.args and type(error.args[0]) is str else ""
    return "BrokenProcessPool" in names or "is killed by signal: Killed" in text


class ChildKills:
    """For one run. The counter is also the neighbours', so a child must be lost as it rises."""

    def __init__(self) -> None:
        self.is_evident = False
        self._count: int | None = None
        self._large: set[int] = set()
        self._rose_at: float | None = None
        self._lost_at: float | None = None

    def note(self, at: float, count: int | None, tree: TreeReading) -> None:
        if count is not None and self._count is not None and count > self._count:
            self._rose_at = at
        sizes = dict(tree.parts)
        if not self._large <= sizes.keys():
            self._lost_at = at
        self._count = count
        self._large = {pid for pid, size in sizes.items() if size >= LEAST_VICTIM}
        if self._lost_at is not None:
            self.note_loss(self._lost_at, GONE_WITHIN_SECONDS)

    def note_loss(self, at: float, within: float = ERROR_WITHIN_SECONDS) -> None:
        self.is_evident |= self._rose_at is not None and abs(at - self._rose_at) <= within

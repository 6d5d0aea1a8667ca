"""The interface to a framework's own memory counters. Each reader has a file of its own."""

from __future__ import annotations

from typing import NamedTuple


class Counters(NamedTuple):
    """In bytes. None where the framework does not count it."""

    allocated: int
    peak: int | None = None
    reserved: int | None = None
    # Running totals, which no reset of the peak touches.
    ever_allocated: int | None = None
    ever_freed: int | None = None
    ever_unreserved: int | None = None


UNUSED = Counters(0, 0, 0, 0, 0, 0)


class Identity(NamedTuple):
    """What a framework knows about one of its devices."""

    uuid: str | None = None
    name: str | None = None
    capacity: int | None = None


class Allocator:
    """One framework's back end. Devices go by CUDA's numbers, which all frameworks share."""

    framework = ""
    # The family of devices that the numbers count: "cuda", "rocm" or "mps".
    backend = "cuda"
    can_reset_peak = False

    def read(self) -> dict[int, Counters]:
        """The devices that it has used. Empty, and without effect, until it has started."""
        raise NotImplementedError

    def identify(self, index: int) -> Identity:
        return Identity()

    def reset_peak(self, index: int) -> None:
        """Lower the peak counter to the present use, where the framework can."""

    def empty_cache(self) -> None:
        """Give the driver what is reserved but not allocated, where the framework can."""

    def synchronize(self, index: int) -> None:
        """Wait for the work queued on a device that it has used. Raises that work's error."""

"""The interface to a framework's own memory counters. Each reader has a file of its own."""

from __future__ import annotations

from typing import Callable, NamedTuple

from ...record.reasons import Reason


class Counters(NamedTuple):
    """In bytes. None where the framework does not count it."""

    allocated: int
    peak: int | None = None
    reserved: int | None = None
    # Running totals, which no reset of the peak touches.
    ever_allocated: int | None = None
    ever_freed: int | None = None
    ever_unreserved: int | None = None
    reserved_peak: int | None = None

    def after_reset(self) -> Counters:
        return self._replace(
            peak=self.peak and self.allocated, reserved_peak=self.reserved_peak and self.reserved
        )


UNUSED = Counters(0, 0, 0, 0, 0, 0, 0)


class Identity(NamedTuple):
    """What a framework knows about one of its devices."""

    uuid: str | None = None
    name: str | None = None
    capacity: int | None = None


# Gets a device's last counters before each reset of which we know.
OnReset = Callable[["Allocator", int, Counters], None]


class Allocator:
    """One framework's back end. Devices go by CUDA's numbers, which all frameworks share."""

    framework = ""
    # The family of devices that the numbers count: "cuda", "rocm" or "mps".
    backend = "cuda"
    can_reset_peak = False
    may_be_sampled = True
    # Why its peaks are not as exact as they usually are.
    why_inexact: Reason | None = None

    def __init__(self, on_reset: OnReset) -> None:
        self._on_reset = on_reset

    @property
    def hears_resets(self) -> bool:
        """Whether we know of the user's resets too, and can keep ours from them."""
        return False

    def listen(self) -> None:
        """Hear the user's resets from now on, if the framework is there and allows that."""

    def read(self) -> dict[int, Counters]:
        """The devices that it has used. Empty, and without effect, until it has started."""
        raise NotImplementedError

    def identify(self, index: int) -> Identity:
        return Identity()

    def reset_peak(self, index: int) -> None:
        """Lower the peak counter to the present use, where the framework can."""

    def reset_peak_unseen(self, index: int) -> None:
        """The same, but the user goes on reading the earlier peak. Only if it `hears_resets`."""

    def empty_cache(self) -> None:
        """Give the driver what is reserved but not allocated, where the framework can."""

    def synchronize(self, index: int) -> None:
        """Wait for the work queued on a device that it has used. Raises that work's error."""

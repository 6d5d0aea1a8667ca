"""What `cellmeter.pick_gpu()` returns."""

from __future__ import annotations

from ..probe.gpu.nvidia.cuda_start import may_have_started
from ..probe.record.text import write
from .gpu_state import gpu_state
from .narrowing import widen


class Lease:
    """The kernel's cards, until `release()`, the end of a `with` block or the kernel's own.

    With several cards, `uuid`, `index` and `device` are those of the first.
    """

    def __init__(self) -> None:
        # The CUDA number of each card, by UUID.
        self._cards: dict[str, int] = {}
        self._min_free = 0
        self._is_locked = False
        self._open_blocks = 0
        self._times_picked = 0

    @property
    def uuids(self) -> list[str]:
        return list(self._cards)

    @property
    def indices(self) -> list[int]:
        """The N of each `cuda:N`, as `DataParallel` takes them for `device_ids`."""
        return list(self._cards.values())

    @property
    def devices(self) -> list[str]:
        return [f"cuda:{index}" for index in self.indices]

    @property
    def uuid(self) -> str:
        return self.uuids[0]

    @property
    def index(self) -> int:
        return self.indices[0]

    @property
    def device(self) -> str:
        """For `tensor.to()`."""
        return self.devices[0]

    def release(self) -> None:
        """Unlock the cards. This frees no memory on them, and a second call does nothing."""
        state = gpu_state()
        with state.mutex:
            if state.lease is self:
                state.locks.keep_only([])
                state.lease = None
                if not may_have_started():
                    widen(state)

    def __enter__(self) -> Lease:
        self._open_blocks += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._open_blocks -= 1
        if not self._open_blocks:
            # An earlier caller has this same lease, and may count on it.
            if self._times_picked > 1 and self._is_locked and gpu_state().lease is self:
                write(f"The block's end unlocked {', '.join(self.uuids)} for the whole kernel.")
            self.release()

    def __repr__(self) -> str:
        cards = ", ".join(f"{device} ({uuid})" for device, uuid in zip(self.devices, self.uuids))
        if gpu_state().lease is not self:
            return f"<Lease on {cards}, not held>"
        return f"<Lease on {cards}, {'locked' if self._is_locked else 'not locked'}>"

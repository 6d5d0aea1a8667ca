"""The driver's view of the GPUs that kernels use."""

from __future__ import annotations

import threading
import time
from typing import NamedTuple

from ...probe.gpu.nvidia.driver import has_nvidia_driver
from ...probe.gpu.nvidia.in_use import CudaUsers, Environ, cards_in_use
from ...probe.gpu.nvidia.nvml import Card, CardReading, Nvml
from ...probe.system import slate
from ...probe.system.descendants import descendants
from ..slate_file import SlateFile
from ..validation import read_cards_slot

SHARED_FOR_SECONDS = 0.1


class CardUse(NamedTuple):
    """In bytes. `ours` is None where the driver cannot tell, and 0 where it lists none of ours."""

    card: Card
    reading: CardReading
    is_listed: bool
    ours: int | None
    # As the kernel's code numbers it, if the probe says that the kernel has a context there.
    number: int | None
    is_the_only_card: bool


class Cards:
    """All kernels share this."""

    def __init__(self) -> None:
        self._nvml = Nvml()
        self._lock = threading.Lock()
        self._readings: dict[str, tuple[float, CardReading]] = {}

    @property
    def is_open(self) -> bool:
        return self._nvml.is_open

    @property
    def count(self) -> int:
        return len(self._nvml.cards())

    def read(
        self, uuids: list[str], environs: list[Environ], *, fresh: bool
    ) -> list[tuple[Card, CardReading]] | None:
        """Unless `fresh`, gives None sooner than wait for another kernel's reading."""
        if not self._lock.acquire(timeout=1 if fresh else 0.005):
            return None
        try:
            cards = cards_in_use(self._nvml, uuids, environs)
            for card in cards:
                read_at, _ = self._readings.get(card.uuid, (-SHARED_FOR_SECONDS, None))
                if fresh or time.monotonic() - read_at >= SHARED_FOR_SECONDS:
                    reading = self._nvml.read(card)
                    self._readings[card.uuid] = (time.monotonic(), reading)
            return [(card, self._readings[card.uuid][1]) for card in cards]
        finally:
            self._lock.release()


class KernelCards:
    """Reads only the cards that one kernel is using, since any other may be asleep or hidden."""

    def __init__(self, pid: int, cards: Cards, file: SlateFile) -> None:
        self._pid = pid
        self._cards = cards
        self._file = file
        self._users = CudaUsers(pid)
        # Read once more, so that a card that was given up shows as empty.
        self._held: list[str] = []

    @property
    def is_open(self) -> bool:
        return self._cards.is_open

    def read(self, *, fresh: bool) -> dict[str, CardUse] | None:
        """By their bare UUIDs."""
        if not has_nvidia_driver():
            return {}
        children = descendants(self._pid)
        told = read_cards_slot(self._file.read(slate.CARDS), self._pid)
        numbers, environ = told or ({}, None)
        environs = self._users.environs(children if told else [self._pid, *children], environ)
        readings = self._cards.read([*numbers, *self._held], environs, fresh=fresh)
        if readings is None:
            return None
        pids, uses = {self._pid, *children}, {}
        for card, reading in readings:
            sizes = [size for pid, size in (reading.processes or {}).items() if pid in pids]
            is_known = reading.processes is not None and None not in sizes
            ours = sum(filter(None, sizes)) if is_known else None
            number, is_alone = numbers.get(card.bare_uuid), self._cards.count == 1
            uses[card.bare_uuid] = CardUse(card, reading, bool(sizes), ours, number, is_alone)
        self._held = [uuid for uuid, use in uses.items() if use.is_listed]
        return uses

"""Reads every card and allocator, and knows which device of a framework is which card."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import NamedTuple

from ..record.reasons import Reason, describe, reason
from ..system.descendants import descendants
from .frameworks.allocators import Allocator, Counters, Identity
from .frameworks.jax_pool import JaxPool
from .frameworks.tensorflow_pool import TensorFlowPool
from .frameworks.torch_cuda import TorchCuda
from .frameworks.torch_mps import TorchMps
from .nvidia.cuda import Cuda
from .nvidia.nvml import Card, CardReading, Nvml
from .nvidia.visible import visible_cards


class GpuReading(NamedTuple):
    cards: dict[str, CardReading]
    allocators: dict[Allocator, dict[int, Counters]]
    failures: dict[Allocator, Reason]
    pids: set[int]


def _bare(uuid: str) -> str:
    return uuid.removeprefix("GPU-").removeprefix("MIG-")


class GpuMeter:
    def __init__(self) -> None:
        self.nvml = Nvml()
        self.cuda = Cuda()
        self.allocators = [TorchCuda(), TorchMps(), JaxPool(), TensorFlowPool()]
        # Tells a run that an overlapping one has reset the peak counters under it.
        self.resets = 0
        # Whether the driver has ever listed one of the kernel's processes under its own id.
        self.has_been_listed = False
        self._listed_and_own: tuple[set[int], set[int]] = (set(), set())
        self._places: dict[tuple[Allocator, int], tuple[Identity, Card | None]] = {}

    def reset_peaks(self) -> None:
        self.resets += 1
        for allocator in self.allocators:
            try:
                for index in allocator.read():
                    allocator.reset_peak(index)
            except Exception:  # the peak then stays a lower bound
                continue

    def empty_caches(self) -> None:
        for allocator in self.allocators:
            # After a device-side error every call fails, and the other steps are still of use.
            with contextlib.suppress(Exception):
                if allocator.read():
                    allocator.empty_cache()
        cupy = sys.modules.get("cupy")
        if cupy is not None:
            for index in self.cuda.in_use():
                with contextlib.suppress(Exception), self.cuda.entered(index):
                    cupy.get_default_memory_pool().free_all_blocks()

    def synchronize(self) -> str | None:
        """Wait for every device in use, and describe the first error that one of them gave."""
        waits = []
        for allocator in self.allocators:
            with contextlib.suppress(Exception):  # the run's last reading reports it
                waits += [(allocator.synchronize, index) for index in allocator.read()]
        waits += [(self.cuda.synchronize, index) for index in self.cuda.in_use()]
        failures = []
        for wait, index in waits:
            try:
                wait(index)
            except Exception as error:
                failures.append(describe(error))
        return failures[0] if failures else None

    def claim_for_torch(self, index: int) -> None:
        for allocator in self.allocators:
            if isinstance(allocator, TorchCuda):
                allocator.claimed.add(index)

    def read(self) -> GpuReading:
        cards = {card.uuid: self.nvml.read(card) for card in self.nvml.cards()}
        reading = GpuReading(cards, {}, {}, self._own_pids(cards))
        for allocator in self.allocators:
            try:
                reading.allocators[allocator] = allocator.read()
            except Exception as error:
                detail = f"{allocator.framework}: {describe(error)}"
                reading.failures[allocator] = reason("allocator-failed", detail)
        return reading

    def _own_pids(self, cards: dict[str, CardReading]) -> set[int]:
        """Of the listed processes. Looked up only when the list changes, since that is slow."""
        listed = {pid for card in cards.values() for pid in card.processes or ()}
        before, own = self._listed_and_own
        if listed != before:
            own = listed & {os.getpid(), *descendants(os.getpid())}
            self._listed_and_own = (listed, own)
            self.has_been_listed |= bool(own)
        return own

    def _card_with(self, uuid: str | None) -> Card | None:
        cards = self.nvml.cards()
        return next((card for card in cards if uuid and _bare(card.uuid) == _bare(uuid)), None)

    def numbering(self) -> list[Card | None]:
        """The card behind each CUDA number, as far as that is certain."""
        devices = self.cuda.devices() if self.nvml.cards() else None
        if devices is not None:
            return [self._card_with(device.uuid) for device in devices]
        visible = visible_cards(self.nvml.cards(), os.environ)
        return list(visible.cards) if visible.is_certain else []

    def cards_with_context(self) -> list[Card | None]:
        """None stands for a card that the driver does not show."""
        devices = self.cuda.devices() if self.nvml.cards() else None
        return [self._card_with(device.uuid) for device in devices or [] if device.has_context]

    def locate(self, allocator: Allocator, index: int) -> tuple[Identity, Card | None]:
        """Remembered, since CUDA ignores what happens to the environment after it has started."""
        if (allocator, index) in self._places:
            return self._places[allocator, index]
        identity, card = allocator.identify(index), None
        if allocator.backend == "cuda":
            card = self._card_with(identity.uuid) or self._by_number(index, identity)
        if self.nvml.cards():
            self._places[allocator, index] = (identity, card)
        return identity, card

    def _by_number(self, index: int, identity: Identity) -> Card | None:
        numbering = self.numbering()
        card = numbering[index] if index < len(numbering) else None
        # Only a MIG instance goes by another UUID than the one that its framework reports.
        return card if card and (identity.uuid is None or card.parent_uuid) else None

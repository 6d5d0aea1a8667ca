"""Reads every card and allocator, and knows which device of a framework is which card."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import weakref
from collections.abc import Collection
from typing import Literal, NamedTuple, Protocol

from ..record.reasons import Reason, describe, reason
from ..system import slate
from ..system.descendants import descendants
from .frameworks.allocators import Allocator, Counters, Identity
from .frameworks.jax_pool import JaxPool
from .frameworks.tensorflow_pool import TensorFlowPool
from .frameworks.torch_cuda import TorchCuda
from .frameworks.torch_mps import TorchMps
from .nvidia.cuda import Cuda
from .nvidia.driver import has_nvidia_driver
from .nvidia.in_use import CudaUsers, Environ, cards_in_use, cuda_variables
from .nvidia.nvml import Card, CardReading, Nvml, bare
from .nvidia.visible import visible_cards

# Of the peak counters at the start of a run. The user's code notices only those that are "seen".
Resets = Literal["none", "unseen", "seen"]


class GpuReading(NamedTuple):
    cards: dict[str, tuple[Card, CardReading]]
    allocators: dict[Allocator, dict[int, Counters]]
    failures: dict[Allocator, Reason]
    pids: set[int]
    # Whether anything was using a card, so that the driver was asked.
    asked_driver: bool = False


class ResetHearer(Protocol):
    def note_reset(self, allocator: Allocator, index: int, before: Counters) -> None: ...


class GpuMeter:
    def __init__(self, shared: slate.Slate) -> None:
        self.nvml = Nvml()
        self.nvml.load_binding()  # or the sampler would import it, in the middle of a cell
        self.cuda = Cuda()
        kinds = (TorchCuda, TorchMps, JaxPool, TensorFlowPool)
        self.allocators: list[Allocator] = [kind(self._tell_of_reset) for kind in kinds]
        # The open runs, which share the peak counters.
        self.followers: list[weakref.ref[ResetHearer]] = []
        # Whether the driver has ever listed one of the kernel's processes under its own id.
        self.has_been_listed = False
        self._slate = shared
        # As of the last reading.
        self._contexts: dict[int, str] = {}
        self._variables: Environ | None = None
        self._users = CudaUsers(os.getpid())
        self._listed_and_own: tuple[set[int], set[int]] = (set(), set())
        self._places: dict[tuple[Allocator, int], tuple[Identity, Card | None]] = {}

    def _tell_of_reset(self, allocator: Allocator, index: int, before: Counters) -> None:
        for reference in self.followers:
            if follower := reference():
                follower.note_reset(allocator, index, before)

    def listen(self) -> None:
        for allocator in self.allocators:
            allocator.listen()

    def first_reading(self, resets: Resets) -> GpuReading:
        if resets == "none":
            return self.read()
        self.listen()
        reading = self.read()
        self.reset_peaks(reading, resets)
        return reading

    def reset_peaks(self, reading: GpuReading, resets: Resets) -> None:
        """Lowers the counters in the reading too."""
        for allocator, devices in reading.allocators.items():
            for index, counters in devices.items():
                lowered = counters.after_reset()
                with contextlib.suppress(Exception):  # the peak then stays a lower bound
                    if resets == "seen" and (allocator.can_reset_peak or allocator.hears_resets):
                        allocator.reset_peak(index)
                        devices[index] = lowered
                    elif lowered != counters and allocator.hears_resets:
                        allocator.reset_peak_unseen(index)
                        devices[index] = lowered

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

    def read_allocators(self, *, is_sample: bool = False) -> GpuReading:
        counters: dict[Allocator, dict[int, Counters]] = {}
        failures = {}
        for allocator in self.allocators:
            try:
                if allocator.may_be_sampled or not is_sample:
                    counters[allocator] = allocator.read()
            except Exception as error:
                detail = f"{allocator.framework}: {describe(error)}"
                failures[allocator] = reason("allocator-failed", detail)
        return GpuReading({}, counters, failures, set())

    def read(self, *, is_sample: bool = False, also: Collection[Card] = ()) -> GpuReading:
        """Of the cards, only those in use and those named: any other may be asleep, or hidden."""
        reading = self.read_allocators(is_sample=is_sample)
        if not has_nvidia_driver():
            return reading
        counters, failures = reading.allocators, reading.failures
        uuids, environs = self._signs_of_use()
        places = [self.locate(each, index) for each in counters for index in counters[each]]
        uuids += [card.bare_uuid for card in (*also, *(card for _, card in places)) if card]
        in_use = cards_in_use(self.nvml, uuids, environs)
        cards = {card.uuid: (card, self.nvml.read(card)) for card in in_use}
        return GpuReading(cards, counters, failures, self._own_pids(cards), bool(uuids or environs))

    def _signs_of_use(self) -> tuple[list[str], list[Environ]]:
        """The cards with a context, and the environments of other users of CUDA."""
        contexts, variables = self.cuda.in_use(), cuda_variables(os.environ)
        if contexts != self._contexts or variables != self._variables:
            self._contexts, self._variables = contexts, variables
            numbers = {uuid: index for index, uuid in contexts.items()}
            news = {"pid": os.getpid(), "contexts": numbers, "environ": variables}
            self._slate.write(slate.CARDS, json.dumps(news))
        uuids = list(contexts.values())
        if "pycuda.driver" in sys.modules:  # its contexts are not the primary ones
            uuids += [device.uuid for device in self.cuda.devices() or []]
        children = descendants(os.getpid())
        return uuids, self._users.environs(children, variables) if children else []

    def _own_pids(self, cards: dict[str, tuple[Card, CardReading]]) -> set[int]:
        """Of the listed processes. Looked up only when the list changes, since that is slow."""
        listed = {pid for _, card in cards.values() for pid in card.processes or ()}
        before, own = self._listed_and_own
        if listed != before:
            own = listed & {os.getpid(), *descendants(os.getpid())}
            self._listed_and_own = (listed, own)
            self.has_been_listed |= bool(own)
        return own

    def _card_with(self, uuid: str | None) -> Card | None:
        return self.nvml.cards_by_uuid().get(bare(uuid or ""))

    def numbering(self) -> list[Card | None]:
        """The card behind each CUDA number, as far as that is certain."""
        devices = self.cuda.devices() if self.nvml.cards() else None
        if devices is not None:
            return [self._card_with(device.uuid) for device in devices]
        visible = visible_cards(self.nvml.cards(), os.environ)
        return list(visible.cards) if visible.is_certain else []

    def cards_with_context(self) -> list[Card | None]:
        """None stands for a card that the driver does not show."""
        uuids = self._contexts.values()
        return [self._card_with(uuid) for uuid in uuids] if uuids and self.nvml.cards() else []

    def locate(self, allocator: Allocator, index: int) -> tuple[Identity, Card | None]:
        """Remembered, since CUDA ignores what happens to the environment after it has started."""
        if (allocator, index) in self._places:
            return self._places[allocator, index]
        identity, card = allocator.identify(index), None
        if allocator.backend == "cuda":
            card = self._card_with(identity.uuid) or self._by_number(index, identity)
        if allocator.backend != "cuda" or self.nvml.cards():
            self._places[allocator, index] = (identity, card)
        return identity, card

    def _by_number(self, index: int, identity: Identity) -> Card | None:
        numbering = self.numbering()
        card = numbering[index] if index < len(numbering) else None
        # Only a MIG instance goes by another UUID than the one that its framework reports.
        return card if card and (identity.uuid is None or card.parent_uuid) else None

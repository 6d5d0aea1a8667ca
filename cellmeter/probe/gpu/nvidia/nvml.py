"""NVIDIA's driver, through `nvidia-ml-py`. Reading it creates no CUDA context."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import time
import warnings
from typing import Any, Callable, NamedTuple

from ...record.reasons import Reason, describe, reason
from .driver import has_nvidia_driver

# The user may install the binding, or an administrator mend the driver, under a running kernel.
RETRY_SECONDS = 10.0

REASON_CODES = {
    "NVMLError_LibraryNotFound": "no-driver",
    "NVMLError_DriverNotLoaded": "no-driver",
    "NVMLError_LibRmVersionMismatch": "driver-mismatch",
    "NVMLLibraryMismatchError": "driver-mismatch",
    "NVMLError_GpuIsLost": "card-lost",
    "NVMLError_NoPermission": "no-permission",
}
# What a call raises that the driver or the binding does not have yet.
TOO_OLD = (
    "NVMLLibraryMismatchError",
    "NVMLError_FunctionNotFound",
    "NVMLError_ArgumentVersionMismatch",
    "AttributeError",
)


class Card(NamedTuple):
    """A card, or one MIG instance of a card."""

    uuid: str
    name: str
    handle: Any
    # Of the physical card, in NVML's order, which is by PCI bus.
    position: int
    parent_uuid: str | None = None
    # The `MIG-GPU-<uuid>/<gi>/<ci>` form of older drivers.
    alias: str | None = None

    @property
    def bare_uuid(self) -> str:
        return bare(self.uuid)


class CardReading(NamedTuple):
    """In bytes. A process's figure is None where the driver lists it without one."""

    total: int | None
    used: int | None
    free: int | None
    processes: dict[int, int | None] | None
    reason: Reason | None
    # What the driver keeps for itself. An old driver does not say, and counts it as used.
    reserved: int | None = None


def bare(uuid: str) -> str:
    """As CUDA and the frameworks give it."""
    return uuid.removeprefix("GPU-").removeprefix("MIG-")


def explain(error: Exception, not_supported: str = "driver-failed") -> Reason:
    name = type(error).__name__
    if name == "NVMLError_NotSupported":
        return reason(not_supported)
    code = REASON_CODES.get(name)
    return reason(code) if code else reason("driver-failed", describe(error))


def _text(value: str | bytes) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _optional(query: Callable[[], Any]) -> Any:
    try:
        return query()
    except Exception:
        return None


def _import_binding() -> Any:
    """None if it is not installed."""
    # Touching the filters makes the user's warnings show again, so no retry may do it.
    if "pynvml" in sys.modules or importlib.util.find_spec("pynvml") is None:
        return sys.modules.get("pynvml") and importlib.import_module("pynvml")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the old `pynvml` package warns on import
        return importlib.import_module("pynvml")


class Nvml:
    """Never shuts NVML down: the count is shared with the user's other libraries."""

    def __init__(self) -> None:
        self.failure: Reason | None = None
        # Why some cards are missing, while others can be read.
        self.unopened: Reason | None = None
        self._binding: Any = None
        self._cards: list[Card] = []
        self._by_uuid: dict[str, Card] = {}
        self._pid: int | None = None
        self._retry_at = 0.0
        self._has_v3_process_list = self._has_v2_memory = True

    @property
    def is_open(self) -> bool:
        return self._pid == os.getpid()

    def load_binding(self) -> Reason | None:
        """Opens nothing yet. Says why it failed, if it did."""
        if not has_nvidia_driver():
            return reason("no-driver")
        try:
            self._binding = _import_binding()
        except Exception as error:
            return reason("no-nvml", describe(error))
        return None if self._binding else reason("no-nvml")

    def cards(self) -> list[Card]:
        """The cards that this user may read. If there are none, `failure` may say why.

        The first call opens the driver, which wakes a card that sleeps.
        """
        if not self.is_open and time.monotonic() >= self._retry_at:
            self._cards = []
            self.failure = self._connect()
            self._by_uuid = {card.bare_uuid: card for card in self._cards}
            if self.failure is None:
                self._pid = os.getpid()
            else:
                self._retry_at = time.monotonic() + RETRY_SECONDS
        return self._cards

    def cards_by_uuid(self) -> dict[str, Card]:
        """The same, by their bare UUIDs."""
        self.cards()
        return self._by_uuid

    def _connect(self) -> Reason | None:
        if failure := self.load_binding():
            return failure
        try:
            self._binding.nvmlInit()
            count = self._binding.nvmlDeviceGetCount()
        except Exception as error:
            return explain(error)
        cards, failure = [], None
        for position in range(count):
            try:
                cards += self._open(position)
            except Exception as error:  # one lost or forbidden card does not hide the others
                failure = explain(error)
        self._cards, self.unopened = cards, failure if cards else None
        return None if cards else failure

    def _open(self, position: int) -> list[Card]:
        nvml = self._binding
        handle = nvml.nvmlDeviceGetHandleByIndex(position)
        # On WSL the name may not be text. Cards with no name must not pass for alike.
        name = _optional(lambda: nvml.nvmlDeviceGetName(handle)) or f"NVIDIA GPU {position}"
        card = Card(_text(nvml.nvmlDeviceGetUUID(handle)), _text(name), handle, position)
        if not _optional(lambda: nvml.nvmlDeviceGetMigMode(handle)[0]):
            return [card]
        slots = range(nvml.nvmlDeviceGetMaxMigDeviceCount(handle))
        return [mig for slot in slots if (mig := self._open_instance(card, slot))] or [card]

    def _open_instance(self, card: Card, slot: int) -> Card | None:
        nvml = self._binding
        handle = _optional(lambda: nvml.nvmlDeviceGetMigDeviceHandleByIndex(card.handle, slot))
        if handle is None:
            return None
        alias = _optional(
            lambda: (
                f"MIG-{card.uuid}/{nvml.nvmlDeviceGetGpuInstanceId(handle)}"
                f"/{nvml.nvmlDeviceGetComputeInstanceId(handle)}"
            )
        )
        name = _text(_optional(lambda: nvml.nvmlDeviceGetName(handle)) or card.name)
        uuid = _text(nvml.nvmlDeviceGetUUID(handle))
        return Card(uuid, name, handle, card.position, card.uuid, alias)

    def read(self, card: Card) -> CardReading:
        total = used = free = reserved = why = None
        processes: dict[int, int | None] | None
        try:
            memory = self._memory(card)
            total, used, free = memory.total, memory.used, memory.free
            reserved = getattr(memory, "reserved", None)
        except Exception as error:
            why = explain(error, "unified-memory")
            if type(error).__name__ == "NVMLError_Uninitialized":
                self._pid = None  # other code shut it down once too often: connect again
        try:
            processes = {}
            for process in self._processes(card):
                size = process.usedGpuMemory
                # Some drivers scramble the field, and some give 0 for a process in a container.
                is_plausible = size and size <= (total or size)
                processes[process.pid] = size if is_plausible else None
        except Exception as error:
            processes = None
            why = why or explain(error, "no-process-figures")
        return CardReading(total, used, free, processes, why, reserved)

    def _memory(self, card: Card) -> Any:
        nvml = self._binding
        if self._has_v2_memory:
            try:
                return nvml.nvmlDeviceGetMemoryInfo(card.handle, nvml.nvmlMemory_v2)
            except Exception as error:
                if type(error).__name__ not in TOO_OLD:
                    raise
                self._has_v2_memory = False
        return nvml.nvmlDeviceGetMemoryInfo(card.handle)

    def _processes(self, card: Card) -> Any:
        if self._has_v3_process_list:
            try:
                return self._binding.nvmlDeviceGetComputeRunningProcesses(card.handle)
            except Exception as error:
                if type(error).__name__ not in TOO_OLD:
                    raise
                self._has_v3_process_list = False
        return self._binding.nvmlDeviceGetComputeRunningProcesses_v2(card.handle)

    def utilization(self, card: Card) -> int | None:
        """In percent, over the driver's last sample period. MIG instances have none."""
        percent: int | None = _optional(
            lambda: self._binding.nvmlDeviceGetUtilizationRates(card.handle).gpu
        )
        return percent

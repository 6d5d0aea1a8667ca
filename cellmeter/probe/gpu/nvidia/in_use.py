"""Which cards some processes may be using, found without the driver, which would wake them."""

from __future__ import annotations

import functools
import os
from collections.abc import Collection, Iterable, Mapping
from typing import Optional

from ...system import files, process
from .holders import shares_ids_with_host
from .nvml import Card, Nvml
from .visible import visible_cards

VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")
SMALLEST_CONTEXT = 64 * 2**20
Environ = Mapping[str, str]
# What a process looked like, and its environment if it had started CUDA.
Sighting = tuple[object, Optional[bytes]]


def cuda_variables(environ: Environ) -> dict[str, str]:
    return {name: environ[name] for name in VARIABLES if name in environ}


def cards_in_use(nvml: Nvml, uuids: Collection[str], environs: list[Environ]) -> list[Card]:
    """Those with these bare UUIDs, and those that a process with such an environment can see."""
    if not uuids and not environs:
        return []
    cards, seen = nvml.cards(), []
    for environ in environs:
        visible = visible_cards(cards, environ)
        seen += visible.cards if visible.is_certain else cards
    return [card for uuid, card in nvml.cards_by_uuid().items() if uuid in uuids or card in seen]


def may_hold_unlisted_child(used: int | None, cards_read: int) -> bool:
    """In a container the driver lists a child under another id, so only a sole card is certain."""
    return cards_read == 1 and (used or 0) >= SMALLEST_CONTEXT and not shares_ids_with_host()


@functools.cache
def _sign_of_cuda() -> bytes:
    """Loading the library is no use of it yet, but WSL has no device files to go by."""
    return b"/libcuda.so" if os.path.exists("/dev/dxg") else b"/dev/nvidia"


def _read(pid: int, name: str) -> bytes:
    try:
        return files.read_file(f"{process.PROC}/{pid}/{name}", takes_long=name == "maps")
    except OSError:  # it has ended, or this is not Linux
        return b""


class CudaUsers:
    """Finds the processes that have started CUDA among the relatives of one kernel."""

    def __init__(self, kernel: int) -> None:
        self._kernel = kernel
        self._sightings: dict[int, Sighting] = {}

    def environs(self, pids: Iterable[int], of_kernel: Environ | None) -> list[Environ]:
        """One for each of them. The kernel's own is given, where it is known."""
        self._sightings = {pid: self._look_at(pid) for pid in pids}
        found = {environ for _, environ in self._sightings.values() if environ is not None}
        # Linux shows what a process began with, so a fork lacks what the kernel has set since.
        inherited = _read(self._kernel, "environ") if found and of_kernel is not None else None
        return [(of_kernel or {}) if each == inherited else _parsed(each) for each in found]

    def _look_at(self, pid: int) -> Sighting:
        shape_before, environ = self._sightings.get(pid, (None, None))
        if environ is not None:
            return shape_before, environ
        # The list of mappings is slow to read. CUDA loads libraries, and reserves gigabytes.
        status = _read(pid, "status")
        shape = process.field(status, b"VmLib:"), (process.field(status, b"VmSize:") or 0) >> 20
        has_started = shape != shape_before and _sign_of_cuda() in _read(pid, "maps")
        return shape, _read(pid, "environ") if has_started and not self._is_heir(pid) else None

    def _is_heir(self, pid: int) -> bool:
        """A fork, such as a loader's worker, has the kernel's mappings but cannot use its CUDA."""
        kernel = self._kernel
        is_fork = pid != kernel and _read(pid, "cmdline") == _read(kernel, "cmdline")
        return is_fork and _sign_of_cuda() in _read(kernel, "maps")


def _parsed(environ: bytes) -> Environ:
    entries = (entry.partition("=") for entry in environ.decode(errors="replace").split("\0"))
    return {name: value for name, _, value in entries}

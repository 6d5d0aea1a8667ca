"""`cellmeter.best_device()`."""

from __future__ import annotations

import os
import platform
import sys
import warnings

from ..probe.gpu.listing import CardState, list_cards
from ..probe.gpu.nvidia.cuda_start import devices_under
from ..probe.gpu.nvidia.driver import has_nvidia_driver
from ..probe.record.reasons import reason, sentence
from .candidates import is_lost, room
from .device_setting import device_setting
from .gpu_state import GpuState, gpu_state


def best_device() -> str:
    """The idlest card that nobody else has locked, else "mps", else "cpu", for `tensor.to()`.

    It takes no lock, waits for nothing and changes no variable. A kernel with a lease gets the
    lease's device. `CELLMETER_DEVICE` overrides all that.
    """
    return device_setting() or _cuda_device(gpu_state()) or ("mps" if _has_mps() else "cpu")


def _cuda_device(state: GpuState) -> str | None:
    torch = sys.modules.get("torch")
    if torch and not hasattr(torch._C, "_cuda_getDeviceCount"):  # a build without CUDA
        return None
    if torch and torch.version.hip:  # ROCm, whose cards NVML does not list
        return "cuda:0" if torch.cuda.device_count() else None
    if state.lease:
        return str(state.lease.device)
    cards = list_cards(state.nvml, state.cuda)
    if state.nvml.failure:  # CUDA can work where NVML does not
        devices = state.cuda.devices()
        found = devices_under(os.environ) if devices is None and has_nvidia_driver() else devices
        if found:
            _warn(
                f"The cards cannot be compared, so cuda:0 is used. {sentence(state.nvml.failure)}"
            )
        return "cuda:0" if found else None
    if any(card.number is None for card in cards):
        _warn(f"No GPU was chosen. {sentence(reason('unmatched-card'))}")
        return None
    usable = [card for card in cards if not is_lost(card)]
    unlocked = [card for card in usable if not _is_someone_elses(card)]
    if usable and not unlocked:
        holders = dict.fromkeys(card.holder.describe() for card in usable if card.holder)
        _warn(f"Every GPU is locked, by {', '.join(holders)}. cellmeter.pick_gpu() waits for one.")
    return f"cuda:{min(unlocked, key=_busyness).number}" if unlocked else None


def _warn(text: str) -> None:
    warnings.warn(text, stacklevel=4)


def _busyness(card: CardState) -> tuple[int, int]:
    """By the scarcer of time and memory, in tenths, so that noise does not outweigh size."""
    free = room(card)
    taken = 100 - 100 * free // card.total if free is not None and card.total else 100
    return max(taken, card.utilization or 0) // 10, -(free or 0)


def _is_someone_elses(card: CardState) -> bool:
    """A worker or a script may use what the kernel that started it has locked."""
    holder = card.holder
    return holder is not None and not holder.problem and holder.local_pid not in _lineage()


def _lineage() -> list[int]:
    pids = [os.getpid(), os.getppid()]
    try:
        while pids[-1] > 1:
            with open(f"/proc/{pids[-1]}/stat", "rb") as file:
                pids.append(int(file.read().rpartition(b")")[2].split()[1]))
    except OSError:
        pass
    return pids


def _has_mps() -> bool:
    torch = sys.modules.get("torch")
    if torch is None:
        return platform.system() == "Darwin" and platform.machine() == "arm64"
    mps = getattr(torch.backends, "mps", None)
    return bool(mps and mps.is_available())

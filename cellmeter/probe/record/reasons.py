"""Why a figure is missing. Records carry a code, which each front end words for itself."""

from __future__ import annotations

import logging
from typing import Any

from .types import ReasonJson

Reason = ReasonJson

SENTENCES = {
    "cpu-unreadable": "The kernel's memory cannot be read.",
    "shared-pages-twice": (
        "This system does not tell which pages the kernel and its children share, "
        "so those may count twice."
    ),
    "children-unread": "Child processes that could not be listed or read are not counted.",
    "no-nvml": "Run `%pip install nvidia-ml-py` in a cell to get the driver's figures.",
    "no-driver": "No NVIDIA driver was found, so there are no driver figures.",
    "driver-mismatch": "The NVIDIA driver does not match its library. A reboot usually mends that.",
    "driver-failed": "The NVIDIA driver did not answer.",
    "card-lost": "The driver has lost this card. It needs a reset or a reboot.",
    "no-permission": "The driver does not let this user read the card or its MIG instance.",
    "unified-memory": "This GPU shares the machine's memory, and the driver has no figure for it.",
    "no-process-figures": "The driver has no figures for single processes, as on WSL and Windows.",
    "foreign-pids": ("The driver lists other process ids than the kernel's, as in a container."),
    "unmatched-card": (
        "It is not certain which card this is. Set CUDA_DEVICE_ORDER=PCI_BUS_ID before CUDA starts."
    ),
    "amd-gpu": "AMD's driver is not read, so the figures are the framework's own.",
    "apple-gpu": "Apple's GPU shares the machine's memory. The figures are the framework's own.",
    "gpu-work-failed": "Work that was queued on the GPU failed after the cell's code had ended.",
    "determinism-failed": "One of PyTorch's deterministic modes could not be switched.",
    "allocator-failed": "The framework's memory counters cannot be read.",
    "peak-unshared": (
        "The peak is a lower bound, because this PyTorch's peak counter cannot be shared."
    ),
    "seed-failed": "A random generator could not be reseeded.",
    "guard-polars": (
        "Allocations are not guarded once Polars is imported, since a refusal would end the kernel."
    ),
    "guard-failed": "Allocations could not be guarded.",
    "remote-kernel": (
        "The kernel runs where the server cannot see it, so there are no live figures and no guard."
    ),
    "worker-silent": "A Dask worker did not answer in time. It is busy, dead or unreachable.",
    "scheduler-silent": "Dask's scheduler did not answer in time. It is busy, dead or unreachable.",
    "workers-late": "The Dask workers were not read when the cell began. Run it again.",
    "workers-lagging": (
        "Some Dask workers' figures come from heartbeats, which lag by seconds. "
        "They can miss a spike, or include an earlier cell's work."
    ),
    "workers-in-kernel": "Dask workers that are threads of the kernel count in the CPU row.",
    "workers-unreadable": "The Dask workers' memory cannot be read.",
    "client-closed": "The Dask client was closed during the cell.",
    "client-asynchronous": "An asynchronous local cluster cannot be asked. Use a blocking client.",
    "watched-late": "The cell had begun before the first reading. Run it again.",
}

_logged: set[str] = set()


def reason(code: str, detail: str = "") -> Reason:
    return {"code": code, "detail": detail}


def sentence(why: Reason) -> str:
    text = SENTENCES.get(why["code"], why["code"])
    return f"{text} ({why['detail']})" if why["detail"] else text


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:300]


def log_once(shell: Any, error: Exception) -> None:
    """Report a fault that no record can carry, in the kernel's log and not in the cell."""
    text = describe(error)
    if text not in _logged and len(_logged) < 100:
        _logged.add(text)
        log = getattr(getattr(shell, "kernel", None), "log", None) or logging.getLogger("cellmeter")
        log.warning("cellmeter could not measure a cell: %s", text, exc_info=error)

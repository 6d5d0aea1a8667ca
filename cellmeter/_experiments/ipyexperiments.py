"""The two classes of ipyexperiments, over cellmeter's probe."""

from __future__ import annotations

import operator
import os
import sys
import traceback
from typing import Any, NamedTuple, TypeVar

from .._probe_client import call
from ..probe.gpu.nvidia.nvml import Nvml
from ..probe.options import MAX_SEED, OptionValues
from ..probe.record.text import write
from ..probe.record.units import megabytes
from .cell_logger import CellLogger
from .scope import UNREACHABLE, Balance, Owner, Scope, report

Self = TypeVar("Self", bound="IPyExperimentsCPU")
_nvml = Nvml()  # opened only once a card is in use


class IPyExperimentMemory(NamedTuple):
    consumed: int
    reclaimed: int
    available: int


class IPyExperimentData(NamedTuple):
    cpu: IPyExperimentMemory
    gpu: IPyExperimentMemory


class State(NamedTuple):
    used: int | None = None
    free: int | None = None
    total: int | None = None

    def line(self, label: str) -> str:
        sizes = " ".join(f"{megabytes(size):>7}" for size in self)
        if self.used is None or not self.total:
            return f"{label}: {sizes} MB"
        return f"{label}: {sizes} MB {self.used / self.total * 100:6.2f}%"


def _checked_seed(value: Any) -> int:
    seed = operator.index(value or 0) if hasattr(value or 0, "__index__") else -1
    if not 0 <= seed <= MAX_SEED:
        raise ValueError(f"cl_set_seed must be a whole number up to {MAX_SEED}, not {value!r}.")
    return int(seed)


def _free_on(uuid: str | None) -> int | None:
    """Less than the capacity without what is used, since the driver keeps some for itself."""
    return next((_nvml.read(card).free for card in _nvml.cards() if card.uuid == uuid), None)


def _is_resetting() -> bool:
    """Whether IPython is going through the names to delete them, and would miss any we took."""
    return any(
        frame.f_code.co_name in ("reset", "reset_selective")
        and frame.f_globals.get("__name__", "").startswith("IPython.")
        for frame, _ in traceback.walk_stack(sys._getframe())
    )


class IPyExperimentsCPU(Owner):
    """Logs each cell, and deletes the variables defined since its start when it ends.

    It ends on `finish()`, at the end of its `with` block, or when its name is deleted.
    """

    cl: CellLogger | None = None
    _scope: Scope | None = None
    _is_running = False
    _gpu_index: int | None = None
    _uses_torch = False

    def __init__(
        self,
        exp_enable: bool = True,
        cl_enable: bool = True,
        cl_compact: bool = False,
        cl_gc_collect: bool = True,
        cl_set_seed: int = 0,
    ) -> None:
        seed = _checked_seed(cl_set_seed)
        banner = self._start_backend()
        self._final: IPyExperimentData | None = None
        self._pid = os.getpid()
        write(f"\n{banner}\n")
        if exp_enable:
            self._scope = Scope()
            write(f"\n{self._state_text()}\n")
        if cl_enable:
            options: OptionValues = {
                "enabled": True,
                "text": "on",
                "layout": "compact" if cl_compact else "full",
                "collectGarbage": bool(cl_gc_collect),
            }
            if seed:
                options.update(seed=seed, seedMode="same", deterministicCudnn=self._uses_torch)
            self.cl = CellLogger(options, self._gpu_index)
        self._is_running = True

    def _start_backend(self) -> str:
        return "*** Experiment started with the CPU-only backend"

    def keep_var_names(self, *names: str) -> None:
        """Spare these variables when the experiment ends."""
        if self._scope:
            self._scope.keep(names)

    @property
    def data(self) -> IPyExperimentData:
        """In bytes: so far, or as it was at the finish."""
        if self._final:
            return self._final
        consumed = self._scope.consumed() if self._scope else {}
        return self._data(*(Balance(consumed.get(device) or 0, 0) for device in ("cpu", "gpu")))

    def finish(self) -> IPyExperimentData:
        """End the experiment and its logger. A second call changes nothing."""
        if self._is_running:
            self._is_running = False
            if self.cl:
                self.cl.stop()
            write(f"\n{type(self).__name__}: Finishing")
            if self._scope:
                self._close(self._scope)
        return self.data

    def _close(self, scope: Scope) -> None:
        outcome = scope.close(spare_private=True, steps=UNREACHABLE)
        self._final = self._data(outcome.cpu, outcome.gpu)
        text = report(outcome, scope.gpu_parts, with_gpu=self._gpu_index is not None)
        write(f"\n{text}\n\n{self._state_text()}\n")

    def _data(self, cpu: Balance | None, gpu: Balance | None) -> IPyExperimentData:
        cpu_state, gpu_state = self._states()
        gpu = None if self._gpu_index is None else gpu
        return IPyExperimentData(
            IPyExperimentMemory(*(cpu or Balance(0, 0)), cpu_state.free or 0),
            IPyExperimentMemory(*(gpu or Balance(0, 0)), gpu_state.free or 0),
        )

    def _states(self) -> tuple[State, State]:
        now = call("now")
        cpu = State(now["cpu"]["end"], now["available"], now["cpu"]["limit"])
        for gpu in now["gpus"]:
            if self._gpu_index is not None and gpu["index"] == self._gpu_index:
                return cpu, State(gpu["driver"]["end"], _free_on(gpu["uuid"]), gpu["capacity"])
        return cpu, State()

    def _state_text(self) -> str:
        cpu, gpu = self._states()
        lines = ["*** Current state:", "RAM:    Used    Free   Total       Util", cpu.line("CPU")]
        return "\n".join(lines if self._gpu_index is None else [*lines, gpu.line("GPU")])

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()

    def __del__(self) -> None:
        # A forked worker has a copy, and must not print or lose its variables.
        if self._is_running and not sys.is_finalizing() and self._pid == os.getpid():
            if not _is_resetting():
                self.finish()
            elif self.cl:
                self.cl.stop()


class IPyExperimentsPytorch(IPyExperimentsCPU):
    """The same, with PyTorch's current GPU. Without one it measures the CPU."""

    _uses_torch = True

    def _start_backend(self) -> str:
        try:
            import torch
        except ImportError as error:
            raise ImportError(
                "IPyExperimentsPytorch needs PyTorch: install it, or use IPyExperimentsCPU."
            ) from error
        banner = "*** Experiment started with the Pytorch backend"
        if not torch.cuda.is_available():
            return f"{banner}\nNo GPU is available, so only the CPU is measured."
        self._gpu_index = index = torch.cuda.current_device()
        # This creates the context, which would otherwise count as the experiment's.
        torch.cuda.synchronize(index)
        call("claim_gpu", index=index)
        card = torch.cuda.get_device_properties(index)
        memory = megabytes(card.total_memory, grouped=False)
        return f"{banner}\nDevice: ID {index}, {card.name} ({memory} RAM)"

"""TensorFlow's use of the pool that it takes up front, whose size it does not tell."""

from __future__ import annotations

import sys
from typing import Any

from .allocators import Allocator, Counters, OnReset

DEVICE_TYPE = "GPU"


def _started_context() -> Any:
    """None until the runtime has started, which most of the context's methods would do."""
    find = getattr(sys.modules.get("tensorflow.python.eager.context"), "context_safe", None)
    context = find() if find else None
    return context if getattr(context, "_initialized", False) else None


def cuda_numbers() -> list[int]:
    """The CUDA number behind `GPU:0`, `GPU:1` and so on. Cards may be hidden, or split."""
    context = _started_context()
    if context is None:
        return []
    visible = context.get_visible_devices(DEVICE_TYPE)
    return [
        number
        for number, card in enumerate(context.list_physical_devices(DEVICE_TYPE))
        if card in visible
        for _ in context.get_logical_device_configuration(card) or [card]
    ]


def _backend() -> str:
    build = getattr(sys.modules.get("tensorflow.python.platform.build_info"), "build_info", {})
    platform: str = sys.platform
    return "mps" if platform == "darwin" else "rocm" if build.get("is_rocm_build") else "cuda"


class TensorFlowPool(Allocator):
    framework = "TensorFlow"
    can_reset_peak = True

    def __init__(self, on_reset: OnReset) -> None:
        super().__init__(on_reset)
        # TensorFlow's names for each card, which are fixed once the runtime has started.
        self._names: dict[int, list[str]] | None = None
        # A reset of the peak would make an empty card look unused.
        self._used: set[int] = set()

    def read(self) -> dict[int, Counters]:
        context = _started_context()
        if context is None:
            return {}
        if self._names is None:
            self.backend = _backend()
            self._names = self._find_names()
        readings = {}
        for index, names in self._names.items():
            parts = [context.get_memory_info(name) for name in names]
            if any(part["peak"] for part in parts) or index in self._used:
                self._used.add(index)
                # The peaks of a split card's parts need not coincide.
                peak = parts[0]["peak"] if len(parts) == 1 else None
                readings[index] = Counters(sum(part["current"] for part in parts), peak)
        return readings

    @staticmethod
    def _find_names() -> dict[int, list[str]]:
        names: dict[int, list[str]] = {}
        for logical, number in enumerate(cuda_numbers()):
            names.setdefault(number, []).append(f"{DEVICE_TYPE}:{logical}")
        return names

    def reset_peak(self, index: int) -> None:
        self._on_reset(self, index, self.read()[index])
        for name in (self._names or {})[index]:
            _started_context().reset_memory_stats(name)

    def synchronize(self, index: int) -> None:
        tensorflow = sys.modules["tensorflow"]
        if hasattr(tensorflow.raw_ops, "SyncDevice"):  # older releases lack it
            for name in (self._names or {})[index]:
                with tensorflow.device(name):
                    tensorflow.raw_ops.SyncDevice()
        _started_context().sync_executors()

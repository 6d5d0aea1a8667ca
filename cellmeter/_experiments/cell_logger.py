"""The cell logger of ipyexperiments, as options that the probe applies for a while."""

from __future__ import annotations

import os
from typing import NamedTuple

from .._probe_client import call
from .._records import Memory, from_json
from ..probe.options import OptionValues


class CellLoggerMemory(NamedTuple):
    used_delta: int
    peaked_delta: int
    used_total: int


class CellLoggerTime(NamedTuple):
    time_delta: float


class CellLoggerData(NamedTuple):
    cpu: CellLoggerMemory
    gpu: CellLoggerMemory
    time: CellLoggerTime


def _sizes(memory: Memory | None) -> CellLoggerMemory:
    """Old notebooks compute with these, so unknown is 0 here."""
    if memory is None:
        return CellLoggerMemory(0, 0, 0)
    return CellLoggerMemory(memory.consumed or 0, memory.peaked or 0, memory.total or 0)


class CellLogger:
    """Prints the figures of each cell, from the one that makes it to the one that stops it."""

    def __init__(self, options: OptionValues, gpu_index: int | None) -> None:
        self._name = os.urandom(8).hex()
        self._gpu_index = gpu_index
        self._first_run = call("start_logger", name=self._name, options=options)["first_run"]
        self._last_run: int | None = None

    @property
    def data(self) -> CellLoggerData:
        """Of the last cell that it logged, in bytes and seconds."""
        found = call("last", first_run=self._first_run, last_run=self._last_run)["record"]
        if found is None:
            return CellLoggerData(_sizes(None), _sizes(None), CellLoggerTime(0.0))
        record = from_json(found)
        gpu = next((gpu for gpu in record.gpus if self._gpu_index in (gpu.index, None)), None)
        return CellLoggerData(_sizes(record.cpu), _sizes(gpu), CellLoggerTime(record.seconds))

    def stop(self) -> None:
        """After this cell, what applied before the logger applies again."""
        if self._last_run is None:
            self._last_run = call("stop_logger", name=self._name)["last_run"]

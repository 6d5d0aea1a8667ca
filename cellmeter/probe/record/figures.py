"""The figures that people read, derived from a record's readings."""

from __future__ import annotations

from typing import NamedTuple

from .types import GpuJson, MemoryJson


class Figures(NamedTuple):
    """In bytes; None is unknown."""

    consumed: int | None
    peaked: int | None
    needed: int | None
    total: int | None
    peak: int | None
    exact: bool
    total_is_bound: bool = False


def _derive(change: MemoryJson, held: MemoryJson, *, is_bound: bool = False) -> Figures:
    start, end, peak = change["start"], change["end"], change["peak"]
    consumed = None if start is None or end is None else end - start
    peaked = (
        None if start is None or end is None or peak is None else max(peak - max(start, end), 0)
    )
    needed = None
    if consumed is not None and peaked is not None:
        needed = max(max(consumed, 0) + peaked, change.get("rise", 0))
    return Figures(consumed, peaked, needed, held["end"], held["peak"], change["exact"], is_bound)


def cpu_figures(memory: MemoryJson) -> Figures:
    """Of a record's `cpu` or `workers`."""
    return _derive(memory, memory)


def gpu_figures(gpu: GpuJson) -> Figures:
    """The change comes from the allocator where there is one, the total from the driver."""
    driver = gpu["driver"]
    return _derive(gpu["allocator"] or driver, driver, is_bound=driver["scope"] == "reserved")


def gpu_total(gpus: list[GpuJson]) -> int | None:
    """What the kernel holds on all cards. None without a card."""
    return known_sum([gpu["driver"]["end"] for gpu in gpus])


def known_sum(sizes: list[int | None]) -> int | None:
    """None if there is nothing to add, or if a part is unknown."""
    return sum(filter(None, sizes)) if sizes and None not in sizes else None


def gpu_label(gpu: GpuJson, count: int) -> str:
    if count == 1 and not gpu["index"]:
        return "GPU"
    return f"GPU{'?' if gpu['index'] is None else gpu['index']}"

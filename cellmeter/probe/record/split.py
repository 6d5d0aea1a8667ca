"""What a kernel's memory on a card is made of. `src/core/gpu-split.ts` is its twin."""

from __future__ import annotations

from typing import NamedTuple

from .types import GpuJson
from .units import MB

# Less than this comes and goes as CUDA loads code and a framework rounds up its blocks.
REMARKABLE = 64 * MB
LARGEST_CONTEXT = 1024 * MB


class Split(NamedTuple):
    """In bytes; None is unknown. "Other" is the context, other libraries and child processes."""

    tensors: int | None = None
    tensors_peak: int | None = None
    cache: int | None = None
    other: int | None = None
    other_consumed: int | None = None
    # A lower bound.
    other_needed: int | None = None


def beyond(whole: int | None, part: int | None) -> int | None:
    return None if whole is None or part is None else max(whole - part, 0)


def split_of(gpu: GpuJson) -> Split:
    allocator, driver = gpu["allocator"], gpu["driver"]
    if allocator is None:
        return Split()
    reserved = allocator["reserved"]
    split = Split(allocator["end"], allocator["peak"], beyond(reserved, allocator["end"]))
    if driver["scope"] != "process":
        return split
    before = beyond(driver["start"], allocator.get("reserved_start"))
    other = beyond(driver["end"], reserved)
    if before is None or other is None:
        return split._replace(other=other)
    reserved_peak = max(allocator.get("reserved_peak") or 0, reserved or 0, allocator["peak"] or 0)
    # A peak of the framework's that was missed would pass for another library's.
    highest = beyond(driver["peak"], reserved_peak) if allocator["exact"] else None
    needed = beyond(max(other, highest or 0), before)
    return split._replace(other=other, other_consumed=other - before, other_needed=needed)


def is_first_use(gpu: GpuJson) -> bool:
    """Whether the run brought the kernel onto the card, and so made the context."""
    return gpu["driver"]["start"] == 0


def moved_outside(gpu: GpuJson) -> bool:
    """Whether the run took or freed more outside the framework than is CUDA's own doing."""
    split = split_of(gpu)
    least = LARGEST_CONTEXT if is_first_use(gpu) else REMARKABLE
    return max(split.other_needed or 0, -(split.other_consumed or 0)) >= least

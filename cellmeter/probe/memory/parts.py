"""Splits the kernel's total, and its total on each card, into parts that add up."""

from __future__ import annotations

from typing import Any

from ..record.split import split_of
from ..record.types import CpuJson, GpuJson
from .regions import Region, free_pages
from .sizes.holders import FIRST_VARIABLE, OUTPUTS, TRACEBACK, HeldBy


def _held(shares: dict[HeldBy, int], *devices: str) -> dict[str, int]:
    """What a variable holds is the variable's, whatever else holds it too."""
    sizes = dict.fromkeys(("variables", "outputs", "traceback"), 0)
    for (holders, device, _), size in shares.items():
        if device in devices and holders >= FIRST_VARIABLE:
            sizes["variables"] += size
        elif device in devices and holders & (OUTPUTS | TRACEBACK):
            sizes["outputs" if holders & OUTPUTS else "traceback"] += size
    return sizes


def _fitted(total: int, claims: dict[str, int], last: str) -> dict[str, int]:
    """Estimates may come to more than there is. Then the later claims give way."""
    parts = {}
    for name, size in claims.items():
        parts[name] = min(size, total)
        total -= parts[name]
    return {**parts, last: total}


def cpu_account(cpu: CpuJson, shares: dict[HeldBy, int], regions: list[Region]) -> dict[str, Any]:
    if cpu["end"] is None:
        return {"total": None, "parts": {}}
    files = [each for each in regions if each.mapping.path[:1] == b"/" and each.mapping.is_on_disk]
    measured = {
        "children": (cpu["children"]["used"] if "children" in cpu else 0) or 0,
        # Not the reading's own figure, which includes the children's.
        "mapped": sum(each.backed for each in files),
    }
    held = _held(shares, "cpu")
    parts = _fitted(cpu["end"], {**measured, **held, "free": free_pages(regions)}, "rest")
    return {"total": cpu["end"], "parts": {**held, **parts}}


def gpu_account(gpu: GpuJson, shares: dict[HeldBy, int]) -> dict[str, Any]:
    split, driver, index = split_of(gpu), gpu["driver"], gpu["index"]
    reserved = gpu["allocator"]["reserved"] if gpu["allocator"] else None
    is_whole = driver["scope"] == "process" and driver["end"] is not None
    total = driver["end"] if is_whole else reserved
    if total is None:
        return {"index": index, "total": None, "parts": {}}
    claims = _held(shares, f"cuda:{index}", f"mps:{index}")
    claims["other_tensors"] = max((split.tensors or 0) - sum(claims.values()), 0)
    if is_whole:
        parts = _fitted(total, {**claims, "cache": split.cache or 0}, "context")
    else:
        parts = _fitted(total, claims, "cache")
    return {"index": index, "total": total, "parts": parts}

"""Recognises a GPU's out-of-memory error, and works out which card it was."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from ..tracebacks import related_errors
from .frameworks.tensorflow_pool import cuda_numbers

# A card with less room may have had none for a context.
ROOM_FOR_A_CONTEXT = 2**30

FROM_AN_ALLOCATOR = re.compile(
    r"(CUDA|HIP) out of memory|would exceed allowed memory|CU[A-Z]+_STATUS_ALLOC_FAILED"
)
FROM_THE_DRIVER = re.compile(
    r"(CUDA|HIP)( driver)? error: out of memory"
    r"|(cuda|hip)Error(MemoryAllocation|OutOfMemory)|CUDA_ERROR_OUT_OF_MEMORY"
)
# On the CPU it says "Out of memory allocating".
FROM_JAX = re.compile(r"RESOURCE_EXHAUSTED.*(while trying|[Ff]ailed) to allocate")
FROM_TENSORFLOW = re.compile(r"OOM when|[Ff]ailed to allocate|Out of memory|Dst tensor is not init")
NUMBER = re.compile(r"\b(?:GPU|on device(?: ordinal)?) ([0-9]{1,3})\b")


class Shortage(NamedTuple):
    backend: str = "cuda"
    # The card's CUDA number, if the error tells.
    number: int | None = None
    may_lack_context: bool = False


def find_shortage(error: BaseException) -> Shortage | None:
    """In the error or among its causes. One that names its card is preferred."""
    found = [shortage for shortage in map(_recognise, related_errors(error)) if shortage]
    return min(found, key=lambda shortage: shortage.number is None, default=None)


def _recognise(error: BaseException) -> Shortage | None:
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(error).__mro__}
    if ("cupy", "OutOfMemoryError") in kinds:
        return Shortage()
    is_tensorflows = ("tensorflow", "OpError") in kinds
    if not (is_tensorflows or isinstance(error, (RuntimeError, ValueError))):
        return None
    try:
        text = str(error)
    except Exception:
        return None
    return _from_tensorflow(text) if is_tensorflows else _from_text(text)


def _from_text(text: str) -> Shortage | None:
    if "MPS backend out of memory" in text:
        return Shortage("mps", 0)
    named = NUMBER.search(text)
    index = int(named[1]) if named else None
    match = FROM_AN_ALLOCATOR.search(text) or FROM_JAX.search(text) or FROM_THE_DRIVER.search(text)
    if match is None:
        return None
    backend = "rocm" if match[0].lower().startswith("hip") else "cuda"
    return Shortage(backend, index, may_lack_context=match.re is FROM_THE_DRIVER)


def _from_tensorflow(text: str) -> Shortage | None:
    numbers = cuda_numbers()
    if not numbers or not FROM_TENSORFLOW.search(text):
        return None
    # A copy names its source first, and an operation the device that ran out last.
    devices = re.findall(r"device:([A-Z]+):([0-9]{1,3})", text)
    if not devices:
        return Shortage()
    kind, logical = devices[-1]
    is_known = kind == "GPU" and int(logical) < len(numbers)
    return Shortage(number=numbers[int(logical)]) if is_known else None


def likeliest_card(shortage: Shortage, in_use: Collection[int], free: dict[int, int]) -> int:
    """The CUDA number of the card that ran out, given the free bytes of those that tell."""
    if shortage.number is not None:
        return shortage.number
    crowded = [index for index, size in free.items() if size < ROOM_FOR_A_CONTEXT]
    if not in_use:
        return min(crowded, default=0)
    suspects = [*in_use, *crowded] if shortage.may_lack_context else in_use
    return min(suspects, key=lambda index: free.get(index, 0))

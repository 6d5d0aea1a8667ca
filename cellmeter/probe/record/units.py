"""Sizes and times, as people type and read them."""

from __future__ import annotations

import contextlib
import math
import numbers
import re

MB = 2**20
UNKNOWN = "\N{EN DASH}"
NUMBER = r"[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?|[0-9]+(?:\.[0-9]*)?|\.[0-9]+"
UNIT = r"[kmgt](?:i?b|i)?|bytes?|b"


def bytes_in(text: str, plain_unit: int = 1) -> float | None:
    """Units are binary, with or without the `i`. `plain_unit` is for a number that has none."""
    match = re.fullmatch(rf"({NUMBER})\s*({UNIT})?", text.strip().lower())
    if match is None:
        return None
    unit: int = 1024 ** "bkmgt".index(match[2][0]) if match[2] else plain_unit
    size = float(match[1].replace(",", "")) * unit
    return size if size < math.inf else None


def parse_size(value: object, name: str) -> int:
    """An argument in bytes. `name` is for the error."""
    size = bytes_in(value) if isinstance(value, str) else None
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        with contextlib.suppress(OverflowError):
            size = float(value)
    if size is None or not 0 <= size < math.inf:
        raise ValueError(
            f'{name} must be a number of bytes or a size such as "8GB" or "512 MiB", not {value!r}.'
        )
    return math.ceil(size)


def megabytes(size: int | None, *, bound: bool = False, grouped: bool = True) -> str:
    if size is None:
        return UNKNOWN
    whole = (abs(size) + MB // 2) // MB * (-1 if size < 0 else 1)
    return ("≥" if bound else "") + (f"{whole:,}" if grouped else str(whole))


def duration(seconds: float) -> str:
    whole, milliseconds = divmod(int(seconds * 1000 + 0.5), 1000)
    return f"{whole // 3600}:{whole // 60 % 60:02}:{whole % 60:02}.{milliseconds:03}"

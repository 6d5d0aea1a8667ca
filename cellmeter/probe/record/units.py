"""Sizes as people type them."""

from __future__ import annotations

import contextlib
import math
import numbers
import re

SIZE = re.compile(
    r"(?P<number>[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?|[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
    r"\s*(?:(?P<prefix>[kmgt])(?:i?b|i)?|b|bytes?)?"
)


def parse_size(value: object, name: str) -> int:
    """In bytes. Units are binary, with or without the `i`. `name` is for the error."""
    size = math.nan
    if isinstance(value, str):
        if match := SIZE.fullmatch(value.strip().lower()):
            power = " kmgt".index(match["prefix"] or " ")
            size = float(match["number"].replace(",", "")) * 1024**power
    elif isinstance(value, numbers.Real) and not isinstance(value, bool):
        with contextlib.suppress(OverflowError):
            size = float(value)
    if not 0 <= size < math.inf:
        raise ValueError(
            f'{name} must be a number of bytes or a size such as "8GB" or "512 MiB", not {value!r}.'
        )
    return math.ceil(size)

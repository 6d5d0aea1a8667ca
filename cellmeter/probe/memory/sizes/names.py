"""Finds the user's variables, and in a huge namespace those that are likeliest to be large."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import compress, islice
from typing import Any

from .budget import Budget

STRETCH = 10_000
# A class with no more instances than this in a stretch of names is not what floods it.
RARE = 10
HAVE_LENGTHS = {id(kind) for kind in (str, bytes, bytearray, list, tuple, dict, set, frozenset)}


def _standing_out(values: list[Any]) -> Iterator[int]:
    """The positions of the values of rare classes, and of the longest of each other class."""
    classes = list(map(id, map(type, values)))
    for kind, count in Counter(classes).most_common()[-(RARE**2) :]:
        if count <= RARE:
            at = -1
            for _ in range(count):
                yield (at := classes.index(kind, at + 1))
        elif kind in HAVE_LENGTHS:
            positions = list(compress(range(len(values)), map(kind.__eq__, classes)))
            lengths = list(map(len, map(values.__getitem__, positions)))
            yield positions[lengths.index(max(lengths))]


def candidates(namespace: dict[Any, Any], most: int, budget: Budget) -> list[tuple[Any, Any]]:
    """Names and values in the order of their making: all, if there are no more than `most`."""
    if dict.__len__(namespace) <= most:
        return list(dict.items(namespace))
    ends = most // 4
    oldest = list(islice(dict.items(namespace), ends))
    chosen = list(islice(reversed(dict.items(namespace)), ends))
    between = (ends, dict.__len__(namespace) - ends)
    names = islice(reversed(dict.keys(namespace)), *between)
    values = islice(reversed(dict.values(namespace)), *between)
    try:
        while budget.seconds > 0 and (stretch := list(islice(values, STRETCH))):
            keys = list(islice(names, STRETCH))
            found = sorted(islice(_standing_out(stretch), most - ends - len(chosen)))
            chosen += [(keys[at], stretch[at]) for at in found]
    except RuntimeError:  # another thread has added a name
        pass
    return oldest + chosen[::-1]

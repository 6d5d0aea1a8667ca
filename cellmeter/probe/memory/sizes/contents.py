"""What a reader finds in one object."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Callable, NamedTuple


class Children(NamedTuple):
    """Objects that another keeps alive, fetched only as far as the budget goes."""

    length: int
    # Takes ascending positions, and returns a new list.
    fetch: Callable[[Sequence[int]], list[Any]]
    # The most that are worth fetching.
    most: int = sys.maxsize


class Block(NamedTuple):
    """Bytes that other objects may hold too. Blocks overlap only within one space."""

    # A device, or any other key for memory whose address is not known.
    space: Hashable
    address: int
    size: int


class Contents(NamedTuple):
    children: Sequence[Children] = ()
    blocks: Sequence[Block] = ()
    # Of its data. Plain Python objects name none, so a model on a GPU is not also on the CPU.
    device: str | None = None
    is_estimate: bool = False
    # It may hold any amount that cannot be seen.
    is_opaque: bool = False
    # Where its buffers' owners are counted out of Python's sight. If opaque, it may hold any.
    library: str | None = None
    # The last node of its autograd graph.
    graph: Any = None


class ContentsReader(NamedTuple):
    """Each function takes the library's class, whose methods no subclass has replaced."""

    read: Callable[[Any, Any], Contents] | None
    shape: Callable[[Any, Any], str | None] | None = None
    # Of two variables that share memory, the one with the lower rank is credited.
    rank: Callable[[Any, Any], tuple[int, int]] | None = None


OWNER, TABLE, COLUMN, VIEW, HOLDER = range(5)


def _hand_over(items: list[Any], positions: Sequence[int]) -> list[Any]:
    chosen = [items[at] for at in positions]
    items.clear()  # or they would seem to have one more owner
    return chosen


def listed(items: Iterable[Any]) -> Children:
    items = list(items)
    return Children(len(items), functools.partial(_hand_over, items))


def indexed(length: int, item_at: Callable[[int], Any]) -> Children:
    return Children(length, lambda positions: list(map(item_at, positions)))


def wrapped(length: int, item_at: Callable[[int], Any]) -> Children:
    """Columns or chunks, for each of which a library has to make a Python object first."""
    return indexed(length, item_at)._replace(most=500)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dimensions(shape: Iterable[int], element: str = "") -> str:
    return f"{' × '.join(map(str, shape)) or 'scalar'} {element}".strip()


def table_reader(
    read: Callable[[Any, Any], Contents] | None, lengths: Callable[[Any, Any], Sequence[int]]
) -> ContentsReader:
    """`lengths` gives the numbers of rows and of columns."""
    return ContentsReader(
        read,
        lambda base, table: dimensions(lengths(base, table)),
        lambda base, table: (TABLE, -math.prod(lengths(base, table))),
    )


def column_reader(
    read: Callable[[Any, Any], Contents] | None, length: Callable[[Any, Any], int], noun: str
) -> ContentsReader:
    return ContentsReader(
        read,
        lambda base, column: counted(length(base, column), noun),
        lambda base, column: (COLUMN, -length(base, column)),
    )

"""Readers for pandas. Its data is in NumPy's or Arrow's arrays, found as any attribute is."""

from __future__ import annotations

from typing import Any

from .classes import attribute, package_name, stored
from .contents import Block, Contents, ContentsReader, column_reader, counted, table_reader

LIBRARIES = ("builtins", "numpy", "pandas")


def _length(index: Any) -> int:
    data = attribute(index, "_data")
    if package_name(type(index)) != "pandas" or package_name(type(data)) not in LIBRARIES:
        raise TypeError("Its length is known only to the user's code.")
    return len(index)


def _lengths(table: Any) -> list[int]:
    """Rows first."""
    return [_length(axis) for axis in reversed(stored(attribute(table, "_mgr"), "axes"))]


def _read_lookup(base: Any, table: Any) -> Contents:
    """The hash table that an index builds at its first look-up."""
    size = table.sizeof() if package_name(type(table)) == "pandas" else 0
    return Contents(blocks=[Block(id(table), 0, size)])


READERS = {
    "pandas.DataFrame": table_reader(None, lambda _, frame: _lengths(frame)),
    "pandas.Series": column_reader(None, lambda _, series: _lengths(series)[0], "row"),
    "pandas.Index": ContentsReader(None, lambda _, index: counted(_length(index), "item")),
    "pandas.HashTable": ContentsReader(_read_lookup),
}

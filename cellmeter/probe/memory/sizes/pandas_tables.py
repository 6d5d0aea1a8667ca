"""Readers for pandas. Its data is in NumPy's or Arrow's arrays, found as any attribute is."""

from __future__ import annotations

from typing import Any

from .classes import attribute, package_name, short_path, stored
from .contents import Block, Contents, ContentsReader, column_reader, counted, listed, table_reader
from .python_objects import attributes

LIBRARIES = ("builtins", "numpy", "pandas")


def _length(index: Any) -> int:
    data = attribute(index, "_data")
    if package_name(type(index)) != "pandas" or package_name(type(data)) not in LIBRARIES:
        raise TypeError("Its length is known only to the user's code.")
    return len(index)


def _lengths(table: Any) -> list[int]:
    """Rows first."""
    return [_length(axis) for axis in reversed(stored(attribute(table, "_mgr"), "axes"))]


def _own(value: Any, *passed_over: str) -> list[Any]:
    found = dict.items(stored(value, "__dict__"))
    return [each for name, each in found if name not in passed_over]


def _read_table(base: Any, table: Any) -> Contents:
    """Straight to its arrays, since the objects in between are many, small and its own."""
    manager = attribute(table, "_mgr")
    if type(table) is not base or not short_path(type(manager)).endswith("BlockManager"):
        return Contents([attributes(table)])
    arrays = [block.values for block in manager.blocks]
    return Contents([listed([*arrays, *manager.axes, *_own(table, "_mgr", "_flags")])])


def _read_wrapper(_: Any, array: Any) -> Contents:
    if package_name(type(array)) != "pandas":
        return Contents([attributes(array)])
    return Contents([listed(_own(array, "_dtype"))])


def _read_lookup(base: Any, table: Any) -> Contents:
    """The hash table that an index builds at its first look-up."""
    size = table.sizeof() if package_name(type(table)) == "pandas" else 0
    return Contents(blocks=[Block(id(table), 0, size)])


READERS = {
    "pandas.DataFrame": table_reader(_read_table, lambda _, frame: _lengths(frame)),
    "pandas.Series": column_reader(_read_table, lambda _, series: _lengths(series)[0], "row"),
    "pandas.Index": ContentsReader(None, lambda _, index: counted(_length(index), "item")),
    "pandas.ArrowExtensionArray": ContentsReader(_read_wrapper),
    **dict.fromkeys(
        ("pandas.BlockValuesRefs", "pandas.StringDtype"), ContentsReader(lambda *_: Contents())
    ),
    "pandas.HashTable": ContentsReader(_read_lookup),
}

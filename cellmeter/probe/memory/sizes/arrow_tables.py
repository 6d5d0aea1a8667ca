"""Readers for Arrow's tables, arrays and buffers."""

from __future__ import annotations

import sys
from typing import Any

from .classes import package_name
from .contents import Block, Contents, ContentsReader, column_reader, listed, table_reader, wrapped

# So many are read at once, which is quicker than visiting each.
FEW_CHUNKS = 64


def _block(buffer: Any) -> Block:
    """A slice keeps the whole of its parent alive."""
    while (parent := buffer.parent) is not None:
        buffer = parent
    return Block("cpu" if buffer.is_cpu else "arrow device", buffer.address, buffer.size)


def _user_has_extension_type() -> bool:
    """Even asking for a column's type may then call that class, so nothing is taken apart."""
    kinds: list[type] = type.__subclasses__(sys.modules["pyarrow.lib"].ExtensionType)
    return any(package_name(kind) not in ("pyarrow", "pandas") for kind in kinds)


def _whole(base: Any, value: Any) -> Contents:
    block = Block(id(value), 0, base.get_total_buffer_size(value))
    return Contents(blocks=[block], device="cpu", is_estimate=True)


def _read_array(base: Any, array: Any) -> Contents:
    blocks = [_block(buffer) for buffer in base.buffers(array) if buffer is not None]
    return Contents(blocks=blocks, device="cpu", library="pyarrow")


def _read_dictionary(base: Any, array: Any) -> Contents:
    if _user_has_extension_type():
        return _whole(base, array)
    return _read_array(base, array)._replace(children=[listed([base.dictionary.__get__(array)])])


def _read_chunks(base: Any, column: Any) -> Contents:
    if _user_has_extension_type():
        return _whole(base, column)
    count = base.num_chunks.__get__(column)
    if count <= FEW_CHUNKS and not hasattr(base.type.__get__(column), "index_type"):
        chunks = (
            _read_array(sys.modules["pyarrow.lib"].Array, each) for each in base.iterchunks(column)
        )
        blocks = [block for each in chunks for block in each.blocks]
        return Contents(blocks=blocks, device="cpu", library="pyarrow")
    return Contents([wrapped(count, lambda at: base.chunk(column, at))])


def _read_table(base: Any, table: Any) -> Contents:
    if _user_has_extension_type():
        if hasattr(base, "to_batches"):  # a table's own total looks at its columns' types
            return Contents([listed(base.to_batches(table))])
        return _whole(base, table)
    return Contents([wrapped(base.num_columns.__get__(table), lambda at: base._column(table, at))])


def _lengths(base: Any, table: Any) -> tuple[int, int]:
    return base.num_rows.__get__(table), base.num_columns.__get__(table)


def _column(read: Any) -> ContentsReader:
    return column_reader(read, lambda base, column: base.__len__(column), "item")


_TABLE = table_reader(_read_table, _lengths)

READERS = {
    "pyarrow.Table": _TABLE,
    "pyarrow.RecordBatch": _TABLE,
    "pyarrow.ChunkedArray": _column(_read_chunks),
    "pyarrow.DictionaryArray": _column(_read_dictionary),
    "pyarrow.Array": _column(_read_array),
    "pyarrow.Buffer": ContentsReader(
        lambda _, buffer: Contents(blocks=[_block(buffer)], device="cpu")
    ),
    **dict.fromkeys(
        ("pyarrow.DataType", "pyarrow.Field", "pyarrow.Schema"),
        ContentsReader(lambda *_: Contents()),
    ),
}

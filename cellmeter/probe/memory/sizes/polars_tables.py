"""Readers for Polars, through the compiled objects inside its frames and series."""

from __future__ import annotations

from typing import Any

from .classes import attribute, short_path
from .contents import Block, Contents, ContentsReader, column_reader, table_reader, wrapped

MOST_CHUNKS = 200


def _buffers(column: Any) -> list[Block] | None:
    from .arrow_stream import stream_blocks

    try:
        return stream_blocks(column.__arrow_c_stream__())
    except KeyboardInterrupt:
        raise
    except BaseException:  # an older Polars, or a panic, which is not an `Exception`
        return None


def read_column(_: Any, column: Any) -> Contents:
    blocks = _buffers(column) if column.n_chunks() <= MOST_CHUNKS else None
    if blocks is not None:
        return Contents(blocks=blocks, device="cpu", library="polars")
    # Without addresses, columns that are alike in name, length and size are taken to be one.
    size = column.estimated_size()
    block = Block(("polars", column.name(), column.len(), size), 0, size)
    return Contents(blocks=[block], device="cpu", is_estimate=True)


def _compiled(value: Any, name: str, path: str) -> Any:
    inner = attribute(value, name)
    if short_path(type(inner)) != path:
        raise TypeError("It is not what Polars put there.")
    return inner


def _lengths(_: Any, frame: Any) -> tuple[int, int]:
    rows, columns = _compiled(frame, "_df", "builtins.PyDataFrame").shape()
    return rows, columns


def _length(_: Any, series: Any) -> int:
    return int(_compiled(series, "_s", "builtins.PySeries").len())


READERS = {
    "builtins.PySeries": ContentsReader(read_column),
    "builtins.PyDataFrame": ContentsReader(
        lambda _, frame: Contents([wrapped(frame.width(), frame.to_series)])
    ),
    **dict.fromkeys(
        ("builtins.PyLazyFrame", "builtins.PyLazyGroupBy"),
        ContentsReader(lambda *_: Contents(is_estimate=True, is_opaque=True, library="polars")),
    ),
    "polars.DataFrame": table_reader(None, _lengths),
    "polars.Series": column_reader(None, _length, "row"),
}

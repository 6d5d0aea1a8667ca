"""The reader for NumPy's arrays."""

from __future__ import annotations

from typing import Any

from .classes import lineage, short_path
from .contents import OWNER, VIEW, Block, Children, Contents, ContentsReader, dimensions, listed
from .python_objects import attributes

# An array on top of one of these leaves the counting to it.
COUNT_THEMSELVES = {"numpy.ndarray", "builtins.bytes", "builtins.bytearray", "array.array"}


def _plain(ndarray: Any, array: Any) -> Any:
    return array if type(array) is ndarray else ndarray.view(array, type=ndarray)


def _extent(array: Any) -> Block:
    reaches = [stride * (length - 1) for stride, length in zip(array.strides, array.shape)]
    start = array.__array_interface__["data"][0] + sum(min(reach, 0) for reach in reaches)
    return Block("cpu", start, sum(map(abs, reaches)) + array.itemsize if array.size else 0)


def _is_foreign(ndarray: Any, base: Any) -> bool:
    if type(base) is ndarray:
        return False
    source = base.obj if type(base) is memoryview else base
    return COUNT_THEMSELVES.isdisjoint(map(short_path, lineage(type(source))))


def _read(ndarray: Any, array: Any) -> Contents:
    base, plain = ndarray.base.__get__(array), _plain(ndarray, array)
    children = [] if plain is array else [attributes(array)]
    if base is not None:
        children.append(listed([base]))
        if not _is_foreign(ndarray, base):
            return Contents(children, device="cpu")
    if plain.dtype.hasobject:
        children.append(Children(plain.size, lambda at: plain.flat[list(at)].tolist()))
    # Records and variable-width strings can only be read as copies.
    is_estimate = plain.dtype.hasobject and plain.dtype.kind != "O"
    return Contents(children, [_extent(plain)], "cpu", is_estimate)


def _read_memmap(memmap: Any, array: Any) -> Contents:
    ndarray = memmap.__base__
    if short_path(type(ndarray.base.__get__(array))) == "mmap.mmap":
        return Contents(device="cpu")
    return _read(ndarray, array)  # a view of one, or a copy in memory


def _shape(ndarray: Any, array: Any) -> str:
    plain = _plain(ndarray, array)
    return dimensions(plain.shape, "records" if plain.dtype.names else str(plain.dtype))


def _rank(ndarray: Any, array: Any) -> tuple[int, int]:
    return OWNER if ndarray.base.__get__(array) is None else VIEW, -ndarray.size.__get__(array)


READERS = {
    "numpy.ndarray": ContentsReader(_read, _shape, _rank),
    "numpy.memmap": ContentsReader(
        _read_memmap,
        lambda memmap, array: _shape(memmap.__base__, array),
        lambda memmap, array: _rank(memmap.__base__, array),
    ),
}

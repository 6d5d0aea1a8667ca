"""Decides, once for each class, how its instances are read."""

from __future__ import annotations

from types import MethodDescriptorType
from typing import Any, Callable

from . import arrow_tables, numpy_arrays, pandas_tables, polars_tables, torch_tensors
from .classes import (
    has_flag,
    is_native,
    is_static,
    lineage,
    members,
    module_name,
    package_name,
    short_path,
)
from .contents import HOLDER, OWNER, Contents, ContentsReader
from .python_objects import READERS as PYTHON_READERS
from .python_objects import attributes

READERS = {
    **PYTHON_READERS,
    **numpy_arrays.READERS,
    **pandas_tables.READERS,
    **arrow_tables.READERS,
    **polars_tables.READERS,
    **torch_tensors.READERS,
}
# Part of the program, not of its data.
PROGRAM = {"builtins.type", "builtins.module", "builtins.code"}
LEAVES = {id(kind) for kind in (str, bytes, bytearray, int, float, complex, bool, type(None))}
# Their compiled classes report their own sizes without asking a subclass.
SELF_MEASURING = {"builtins", "collections", "array", "_io", "decimal", "re"}
# Their compiled classes hold nothing large but through other objects.
TRANSPARENT = {
    *SELF_MEASURING,
    *("_abc", "_collections", "_contextvars", "_csv", "_json", "_random", "_struct", "_thread"),
    *("datetime", "functools", "itertools", "operator", "os", "posix", "time", "types", "typing"),
    *("weakref", "zoneinfo", "numpy", "pandas"),
}
LASTING = {"numpy", "pandas", "pyarrow", "polars", "torch"}
HAS_COLLECTOR_HEADER, COLLECTOR_HEADER = 1 << 14, 16


def _is_transparent(base: type) -> bool:
    if module_name(base) == "builtins":  # also claimed by extensions that name no module
        return is_static(base) or issubclass(base, BaseException)
    return package_name(base) in TRANSPARENT or module_name(base) == "torch"


def _own_size(bases: tuple[Any, ...]) -> Callable[[Any], int]:
    methods = [
        members(base).get("__sizeof__") for base in bases if module_name(base) in SELF_MEASURING
    ]
    return next(method for method in methods if type(method) is MethodDescriptorType)


class Kind:
    def __init__(self, kind: type) -> None:
        bases = lineage(kind)
        self.paths = [short_path(base) for base in bases]
        self.is_program = not PROGRAM.isdisjoint(self.paths)
        self.is_leaf = id(kind) in LEAVES
        self.own_size = _own_size(bases)
        self.header = COLLECTOR_HEADER if has_flag(kind, HAS_COLLECTOR_HEADER) else 0
        known = [(READERS[path], base) for path, base in zip(self.paths, bases) if path in READERS]
        self._base: Any
        self._reader, self._base = known[0] if known else (ContentsReader(None), object)
        self._is_opaque = any(is_native(base) and not _is_transparent(base) for base in bases)

    def read(self, value: object) -> Contents:
        if self._reader.read:
            return self._reader.read(self._base, value)
        return Contents([attributes(value)], (), None, self._is_opaque, self._is_opaque)

    def shape(self, value: object) -> str | None:
        try:
            return self._reader.shape(self._base, value) if self._reader.shape else None
        except Exception:
            return None

    def rank(self, value: object) -> tuple[int, int]:
        try:
            if self._reader.rank:
                return self._reader.rank(self._base, value)
        except Exception:
            pass
        return OWNER if self.is_leaf else HOLDER, 0


_lasting: dict[int, tuple[type, Kind]] = {}


def kind_for(kind: type) -> Kind:
    """Remembered for the libraries' classes. A class of the user's must not be kept alive."""
    if id(kind) in _lasting:
        return _lasting[id(kind)][1]
    found = Kind(kind)
    if is_static(kind) or package_name(kind) in LASTING:
        _lasting[id(kind)] = kind, found
    return found

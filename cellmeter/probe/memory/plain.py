"""Tells data from what does something when it is deleted, such as a file, a pool or a lease."""

from __future__ import annotations

import gc
import sys
import weakref
from collections.abc import Iterable
from itertools import chain, compress, islice
from typing import Any

from .sizes.classes import is_static, lineage, members, module_name, package_name, short_path
from .sizes.torch_tensors import no_overrides

ATOMS = {
    *(f"builtins.{name}" for name in ("str", "bytes", "bytearray", "int", "float", "complex")),
    *(f"builtins.{name}" for name in ("bool", "NoneType", "range", "ellipsis", "type")),
    *(
        "array.array",
        "decimal.Decimal",
        "zoneinfo.ZoneInfo",
        "builtins.PyCapsule",
        "builtins.object",
    ),
}
# These libraries' classes that derive from one of these hold no Python object.
LIBRARY_ATOMS = {
    *("numpy.number", "numpy.bool", "numpy.bool_", "numpy.character", "numpy.datetime64"),
    *("numpy.dtype", "datetime.tzinfo", "datetime.date", "datetime.time", "datetime.timedelta"),
    *(f"pyarrow.{name}" for name in ("Table", "RecordBatch", "ChunkedArray", "Array", "Buffer")),
    *(f"pyarrow.{name}" for name in ("DataType", "Schema", "Scalar")),
}
LIBRARIES = {"numpy", "pandas", "pyarrow", "polars", "scipy", "datetime", "pytz", "dateutil"}
CONTAINERS = {
    *(f"builtins.{name}" for name in ("list", "tuple", "set", "frozenset", "dict", "slice")),
    *(f"collections.{name}" for name in ("deque", "OrderedDict", "defaultdict", "Counter")),
    *("builtins.memoryview", "builtins.managedbuffer", "builtins.weakref", "weakref.ReferenceType"),
    "pandas.Flags",
}
# Where the parts of frames and matrices are defined.
DATA_MODULES = (
    *("pandas.core.", "pandas._libs.", "pandas.plotting.", "scipy.sparse."),
    *("polars.dataframe.frame", "polars.series.series"),
)

# By the id of each class that was found to be plain, none of which is the user's.
_readers: dict[int, tuple[type, Any]] = {}


class _NotPlainError(Exception):
    pass


def _require(condition: object) -> tuple[()]:
    if not condition:
        raise _NotPlainError
    return ()


def _of_array(array: Any) -> Iterable[Any]:
    ndarray = sys.modules["numpy"].ndarray
    plain = ndarray.view(array, type=ndarray)
    _require(plain.dtype.kind in "OT" or not plain.dtype.hasobject)
    items = plain.flat if plain.dtype.kind == "O" else ()
    return chain([ndarray.base.__get__(array)], gc.get_referents(array), items)


def _of_tensor(tensor: Any) -> Iterable[Any]:
    with no_overrides():
        # A graph may hold anything, and another process may wait for shared memory.
        _require(
            tensor.is_leaf and not (tensor.is_cpu and not tensor.is_sparse and tensor.is_shared())
        )
        return [tensor.grad, tensor._backward_hooks, *vars(tensor).values()]


def _of_map(mapped: Any) -> Iterable[Any]:
    with memoryview(mapped) as view:
        return _require(view.readonly)


def _of_dict(value: Any) -> Iterable[Any]:
    return chain.from_iterable(dict.items(value))


PARTS = {
    "builtins.dict": _of_dict,
    **dict.fromkeys(("builtins.list", "builtins.tuple", "builtins.set"), iter),
    "mmap.mmap": _of_map,
    "torch.Tensor": _of_tensor,
    "torch.Parameter": _of_tensor,
    "builtins.PySeries": lambda column: _require("Object" not in str(column.dtype())),
    "builtins.PyDataFrame": lambda frame: _require("Object" not in str(frame.dtypes())),
}


def _parts_reader(kind: type) -> Any:
    """What lists the objects in an instance. None if there are none."""
    path, bases = short_path(kind), lineage(kind)
    _require(path == "builtins.type" or not any("__del__" in members(base) for base in bases))
    if path in ATOMS:
        return None
    if path in PARTS or path in CONTAINERS:
        return PARTS.get(path, gc.get_referents)
    _require(package_name(kind) in LIBRARIES)
    paths = set(map(short_path, bases))
    if not LIBRARY_ATOMS.isdisjoint(paths):
        return None
    if "numpy.ndarray" in paths:
        return _of_array
    _require(any(module_name(base).startswith(DATA_MODULES) for base in bases))
    _require(module_name(kind) != "pandas._libs.parsers")
    return gc.get_referents


def _is_watched(value: object) -> bool:
    """pandas keeps weak references to its own objects, but none that calls back."""
    is_pandas = package_name(type(value)) == "pandas"
    return any(
        not is_pandas or type(each) is not weakref.ref or each.__callback__ is not None
        for each in weakref.getweakrefs(value)
    )


def _check(value: object, sample: int | None) -> None:
    seen: dict[int, object] = {}
    waiting = [iter([value])]
    while waiting and (sample is None or len(seen) < sample):
        batch = list(islice(waiting[-1], sample or 10_000))
        if sample or not batch:
            waiting.pop()
        kinds = list(map(type, batch))
        keys = list(map(id, kinds))
        for key, kind in dict(zip(keys, kinds)).items():
            if key not in _readers:
                _readers[key] = kind, _parts_reader(kind)
            read = _readers[key][1]
            if read is None and (kind is type or (is_static(kind) and not kind.__weakrefoffset__)):
                continue
            for each in compress(batch, map(key.__eq__, keys)):
                _require(not (weakref.getweakrefcount(each) and _is_watched(each)))
                if read and id(each) not in seen:
                    seen[id(each)] = each
                    parts = read(each)
                    # An instance refers to its class, whose metaclass may be any.
                    if read is gc.get_referents:
                        parts = [part for part in parts if part is not kind]
                    waiting.append(iter(parts))


def is_plain(value: object, sample: int | None = None) -> bool:
    """Whether deleting it does nothing but free memory. Runs no code of the user's.

    It looks at every object, or with `sample` at about so many, and so many of each container.
    """
    try:
        _check(value, sample)
    except Exception:
        return False
    return True

"""Finds frames whose deletion would change what a write to another frame does.

pandas copies before it writes to what two frames share. With one of them gone, it writes in place.
That fails if the data is read-only, and otherwise changes whatever else looks at it: an array from
`to_numpy()`, a tensor, a model, or an Arrow or Polars table.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from .sizes.classes import package_name

STEPS = 4000
ITEMS = 100


def _blocks_in(values: Iterable[Any]) -> Iterator[Any]:
    """Of the tables among the values, and at the start of the lists, tuples and dictionaries."""
    pandas = sys.modules.get("pandas")
    tables = [getattr(pandas, name, None) for name in ("DataFrame", "Series")]
    waiting, steps = list(values) if pandas else [], STEPS
    for value in waiting:
        if type(value) is tables[0] or type(value) is tables[1]:
            yield from getattr(vars(value).get("_mgr"), "blocks", ())
        elif type(value) is list or type(value) is tuple or type(value) is dict:
            items = value.values() if type(value) is dict else value
            waiting += islice(items, min(steps, ITEMS))
            steps = max(steps - min(len(value), ITEMS), 0)


def _owner_of(block: Any) -> tuple[Any, Any] | None:
    """The array that owns the data of a block or an index, and what refers to that for it."""
    ndarray = sys.modules["numpy"].ndarray
    holder = block
    while package_name(type(holder)) == "pandas":
        if hasattr(type(holder), "mgr_locs"):
            inner = holder.values
        else:  # not a property, such as an index's `values`, which may build an array
            inner = vars(holder).get("_data", getattr(holder, "_ndarray", None))
        if type(inner) is ndarray:
            return (inner.base, inner) if type(inner.base) is ndarray else (inner, holder)
        holder = inner
    return None


def _owners(values: Iterable[Any]) -> tuple[dict[int, Any], dict[int, set[int]]]:
    """By their ids, with the ids of pandas' own objects that refer to each."""
    families = {id(refs): refs for b in _blocks_in(values) if (refs := getattr(b, "refs", None))}
    owners, holders = {}, defaultdict(set)
    for refs in families.values():
        for reference in list(refs.referenced_blocks):
            if found := _owner_of(reference()):
                owners[id(found[0])] = found[0]
                holders[id(found[0])].add(id(found[1]))
    return owners, holders


class Shields:
    """Every view refers to the owner of its data, so a count finds views wherever they are kept.

    Make it before a walk of the variables, which has references of its own.
    """

    def __init__(self, shell: Any) -> None:
        outputs = shell.history_manager.output_hist
        owners, holders = _owners([*shell.user_ns.values(), *outputs.values()])
        owners[0] = object()
        counts = {key: sys.getrefcount(owners[key]) for key in owners}
        self._exposed = {
            key
            for key, known in holders.items()
            if counts[key] - counts[0] > len(known) or not owners[key].flags.writeable
        }

    def include(self, value: object) -> bool:
        return bool(self._exposed) and any(
            (found := _owner_of(block)) and id(found[0]) in self._exposed
            for block in _blocks_in([value])
            if block.refs.has_reference()
        )

"""Readers for the builtin containers, frames and plain instances."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Sequence
from itertools import islice
from types import FrameType
from typing import Any

from .classes import stored
from .contents import Children, Contents, ContentsReader, counted, indexed, listed

# A sample of what cannot be indexed passes over at most so many items for each that it takes.
LONGEST_STRIDE = 100
# Listing a subclass's attributes lists its items too, which is only cheap up to here.
FEW_ITEMS = 1000


def attributes(value: object) -> Children:
    """As the garbage collector finds them: slots and compiled fields too, and through no hook."""
    return listed([each for each in gc.get_referents(value) if type(each) is not type])


def _strided(length: int, items: Iterable[Any]) -> Children:
    def fetch(positions: Sequence[int]) -> list[Any]:
        stride = min(length // len(positions), LONGEST_STRIDE)
        start = positions[0] % stride
        return list(islice(items, start, start + stride * len(positions), stride))

    return Children(length, fetch)


def _container(base: Any, value: Any, *items: Children) -> Contents:
    if type(value) is base:
        return Contents(items)
    if base.__len__(value) <= FEW_ITEMS:
        # The collector passes over the keys of a dictionary, if all are strings.
        return Contents([attributes(value), *items[1:]])
    return Contents([*items, listed([stored(value, "__dict__")])])


def _read_sequence(base: Any, value: Any) -> Contents:
    return _container(base, value, indexed(base.__len__(value), base.__getitem__.__get__(value)))


def _read_iterable(base: Any, value: Any) -> Contents:
    return _container(base, value, _strided(base.__len__(value), base.__iter__(value)))


def _read_dict(base: Any, value: Any) -> Contents:
    length = base.__len__(value)
    values, keys = _strided(length, base.values(value)), _strided(length, base.keys(value))
    return _container(base, value, values, keys)


def _read_frame(_: Any, frame: FrameType) -> Contents:
    module = dict.get(frame.f_globals, "__name__")
    if type(module) is str and module.startswith("IPython."):
        return Contents()
    # Not `f_locals`, which leaves a copy on the frame. The callers are not this frame's.
    return Contents([listed([v for v in gc.get_referents(frame) if type(v) is not FrameType])])


def _read_function(_: Any, function: Any) -> Contents:
    return Contents([listed([function.__closure__, function.__defaults__])])


def _length_in(noun: str) -> Any:
    return lambda base, value: counted(base.__len__(value), noun)


READERS = {
    "builtins.list": ContentsReader(_read_sequence, _length_in("item")),
    "builtins.tuple": ContentsReader(_read_sequence, _length_in("item")),
    "builtins.set": ContentsReader(_read_iterable, _length_in("item")),
    "builtins.frozenset": ContentsReader(_read_iterable, _length_in("item")),
    "collections.deque": ContentsReader(_read_iterable, _length_in("item")),
    "builtins.dict": ContentsReader(_read_dict, _length_in("item")),
    "builtins.str": ContentsReader(None, _length_in("character")),
    "builtins.bytes": ContentsReader(None, _length_in("byte")),
    "builtins.bytearray": ContentsReader(None, _length_in("byte")),
    "array.array": ContentsReader(None, _length_in("item")),
    "builtins.frame": ContentsReader(_read_frame),
    "builtins.function": ContentsReader(_read_function),
}

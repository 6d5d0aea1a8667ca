"""Reads classes and attributes past every hook that a user's class or metaclass may have.

`isinstance`, `getattr`, `len` and hashing a class can all run such hooks, so the sizer uses them
only on objects whose exact class it knows.
"""

from __future__ import annotations

from types import BuiltinFunctionType, GetSetDescriptorType, MemberDescriptorType
from typing import Any, Callable

HEAP_TYPE = 1 << 9

lineage: Callable[[type], tuple[Any, ...]] = vars(type)["__mro__"].__get__
members: Callable[[type], Any] = vars(type)["__dict__"].__get__
_name, _module, _flags = (vars(type)[f"__{each}__"].__get__ for each in ("name", "module", "flags"))


def class_name(kind: type) -> str:
    return str.__str__(_name(kind))


def module_name(kind: type) -> str:
    try:
        name = _module(kind)
    except AttributeError:
        return ""
    return name if type(name) is str else ""


def package_name(kind: type) -> str:
    return module_name(kind).partition(".")[0]


def short_path(kind: type) -> str:
    """Such as "pandas.DataFrame": libraries move their classes between private modules."""
    return f"{package_name(kind)}.{class_name(kind)}"


def has_flag(kind: type, flag: int) -> bool:
    return bool(_flags(kind) & flag)


def is_static(kind: type) -> bool:
    return not has_flag(kind, HEAP_TYPE)


def is_native(kind: type) -> bool:
    """Whether it is compiled, and so may hold memory that Python cannot see."""
    own = members(kind)
    if is_static(kind) or type(own.get("__new__")) is BuiltinFunctionType:
        return True
    return len(lineage(kind)) == 2 and "__dict__" not in own and "__slots__" not in own


def stored(value: object, name: str) -> Any:
    """What a compiled class or a slot keeps under this name, or None."""
    for base in lineage(type(value)):
        field = members(base).get(name)
        if type(field) is GetSetDescriptorType or type(field) is MemberDescriptorType:
            return field.__get__(value)
    return None


def attribute(value: object, name: str) -> Any:
    """From the instance's own dictionary, or None."""
    own = stored(value, "__dict__")
    return dict.get(own, name) if issubclass(type(own), dict) else None

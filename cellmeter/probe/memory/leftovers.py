"""IPython's second references to variables that the user has deleted or assigned anew."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

# Code that uses one of these can reach a global without naming it.
BY_ANY_NAME = {"globals", "eval", "exec", "__globals__", "f_globals"}

# Whether the globals of some `%run` script may still be alive outside IPython's cache.
_has_scripts = False
# By id. `%run -m` leaves its functions other globals than IPython caches, with the same spec.
_module_specs: dict[int, object] = {}


def drop_leftovers(shell: Any) -> None:
    """Drops nothing that a variable, or a function of a script, can still reach."""
    global _has_scripts
    if shell is None:
        return
    # What start-up files defined, and results that have left `Out`.
    _drop_stale(shell.user_ns_hidden, shell.user_ns, set())
    scripts = shell._main_mod_cache
    for path in [path for path in scripts if _is_finished_script(vars(scripts[path]))]:
        # Its functions keep its globals alive by themselves.
        if spec := vars(scripts.pop(path)).get("__spec__"):
            _module_specs[id(spec)] = spec
        _has_scripts = True
    while _has_scripts:
        gc.collect()
        dropped = [_drop_stale(own, shell.user_ns, used) for own, used in _scripts_in_use(shell)]
        _has_scripts = bool(dropped)
        if not any(dropped):  # otherwise a function may have gone, and its need for more
            break


def _is_finished_script(namespace: dict[str, Any]) -> bool:
    """IPython gives a script's module a `__nonzero__`, and takes its name away when it ends."""
    if "__name__" not in namespace:
        return "__nonzero__" in namespace
    return id(namespace.get("__spec__")) in _module_specs and namespace["__name__"] == "__main__"


def _scripts_in_use(shell: Any) -> list[tuple[dict[str, Any], set[str]]]:
    """The globals of each script, with the names that what is left of its code uses."""
    found: dict[int, tuple[dict[str, Any], set[str]]] = {}
    for each in gc.get_objects():
        if type(each) is FunctionType:
            namespace, code = each.__globals__, each.__code__
        elif type(each) is FrameType:
            namespace, code = each.f_globals, each.f_code
        else:
            continue
        if namespace is shell.user_global_ns or type(namespace) is not dict:
            continue
        if _is_finished_script(namespace):
            found.setdefault(id(namespace), (namespace, set()))[1].update(_names_in(code))
    return list(found.values())


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _drop_stale(copies: dict[str, Any], variables: dict[str, Any], used: set[str]) -> bool:
    if used & BY_ANY_NAME:
        return False
    stale = [
        name
        for name, value in list(copies.items())
        if name not in used
        and variables.get(name, copies) is not value
        and type(value) is not ModuleType
        and not (str(name).startswith("__") and str(name).strip("_"))
    ]
    for name in stale:
        copies.pop(name, None)
    return bool(stale)

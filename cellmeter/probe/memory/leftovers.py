"""IPython's second references to variables that the user has deleted or assigned anew."""

from __future__ import annotations

import dis
import gc
import re
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

# Code that uses one of these can reach a global without naming it.
GLOBALS_ATTRIBUTES = {"__globals__", "f_globals"}
BY_ANY_NAME = {"globals", "eval", "exec", *GLOBALS_ATTRIBUTES}
# pandas and numexpr look up the words of a string among their caller's globals.
EVALUATORS = {"query", "eval", "evaluate"}
LONGEST_EXPRESSION = 10_000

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
            namespace, code, doc = each.__globals__, each.__code__, each.__doc__
        elif type(each) is FrameType:
            namespace, code, doc = each.f_globals, each.f_code, None
        else:
            continue
        if namespace is shell.user_global_ns or type(namespace) is not dict:
            continue
        if _is_finished_script(namespace):
            used = found.setdefault(id(namespace), (namespace, set()))[1]
            used.update(_globals_of(code, namespace, doc))
    return list(found.values())


def _globals_of(code: CodeType, namespace: dict[str, Any], doc: object) -> Iterator[str]:
    """Attributes do not count, or `model.eval()` would keep all that a script has made."""
    names = [
        step.argval
        for step in dis.get_instructions(code)
        if step.opcode in dis.hasname
        and (re.search("GLOBAL|NAME", step.opname) or step.argval in GLOBALS_ATTRIBUTES)
    ]
    yield from names
    evaluates = not EVALUATORS.isdisjoint(code.co_names)
    for value in (*code.co_consts, *map(namespace.get, names)):
        # A model's formula, as in `y ~ scaled(x)`, is evaluated in the same way.
        if type(value) is str and value is not doc and (evaluates or "~" in value):
            yield from re.findall(r"\w+", value[:LONGEST_EXPRESSION])
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_of(constant, namespace, None)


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

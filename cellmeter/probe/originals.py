"""The standard library as it was before the user's code patched it.

Every other module of a running probe has `BUILTINS` as its builtins. There `import os` gives a
copy of the module, so a mock of `os.open`, `len` or `time.monotonic` is never called.
"""

from __future__ import annotations

import builtins
import importlib.util
import os
import sys
from types import BuiltinFunctionType, ModuleType
from typing import Any

# Loaded anew, since a patch may be older than the probe, and since freezegun replaces the real
# clocks under whatever name it finds them. The others call functions, and must get our copies.
RELOADED = (os.name, "time", "genericpath", os.path.__name__, "functools", "contextlib")
COPIED = (
    "_signal _thread ast bisect collections ctypes errno gc inspect itertools "
    "json math mmap operator random re resource threading traceback weakref zlib"
)

_import = builtins.__import__


class _Sys:
    """Its variables, such as `stdout` and `last_value`, must stay the live ones."""

    __slots__ = ()
    modules, platform = sys.modules, sys.platform
    exc_info, getsizeof, getrefcount = sys.exc_info, sys.getsizeof, sys.getrefcount
    __getattr__ = staticmethod(sys.__getattribute__)  # type: ignore[misc]
    __setattr__ = staticmethod(sys.__setattr__)  # type: ignore[misc]
    __dict__ = property(lambda _: vars(sys))


def _copy(module: ModuleType) -> ModuleType:
    copy = ModuleType(module.__name__)
    vars(copy).update(vars(module))
    return copy


def _import_original(
    name: str, scope: Any = None, local: Any = None, names: Any = (), level: int = 0
) -> Any:
    return (not level and _modules.get(name)) or _import(name, scope, local, names, level)


# `_` is the last result of a plain Python prompt.
BUILTINS = {**vars(builtins), "__import__": _import_original, "_": None}

_modules: dict[str, Any] = {
    "sys": _Sys(),
    **{name: _copy(sys.modules[name]) for name in ["os", *COPIED.split()] if name in sys.modules},
}


def _reload(name: str) -> None:
    spec: Any = importlib.import_module(name).__spec__
    module = _modules[name] = importlib.util.module_from_spec(spec)
    vars(module)["__builtins__"] = BUILTINS
    spec.loader.exec_module(module)


for _name in RELOADED:
    _reload(_name)
vars(_modules["os"]).update(
    {
        name: function
        for name, function in vars(_modules[os.name]).items()
        if isinstance(function, BuiltinFunctionType)
    },
    path=_modules[os.path.__name__],
    getenv=os.environ.get,
)

"""Acts on a module as soon as the user's code has imported it."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterable
from typing import Any, Callable


class ImportHook:
    """An import finder, from `begin` to `end`, for those of the modules that are not there yet."""

    def __init__(self, names: Iterable[str], on_import: Callable[[str], None]) -> None:
        self._on_import = on_import
        self._awaited = {name for name in names if sys.modules.get(name) is None}
        self._searching: set[str] = set()

    def begin(self) -> None:
        if self._awaited:
            sys.meta_path.insert(0, self)

    def end(self) -> None:
        self._awaited.clear()
        with contextlib.suppress(ValueError):
            sys.meta_path.remove(self)

    def execute(self, loader: Any, module: Any) -> None:
        name = module.__name__
        self._searching.add(name)  # OpenCV imports a second module under its own name
        try:
            loader.exec_module(module)
        finally:
            self._searching.discard(name)
        if name in self._awaited:
            self._awaited.discard(name)
            self._on_import(name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._awaited or name in self._searching:
            return None
        self._searching.add(name)  # other import hooks ask every finder too, this one included
        try:
            for finder in sys.meta_path:
                spec = (
                    finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                )
                if spec is not None:
                    if hasattr(spec.loader, "exec_module"):
                        loader: Any = HookedLoader(spec.loader, self)
                        spec.loader = loader
                    return spec
            return None
        finally:
            self._searching.discard(name)


class HookedLoader:
    """Stands in for a module's loader until the module runs, and leaves no trace in it."""

    def __init__(self, loader: Any, hook: ImportHook) -> None:
        self._loader = loader
        self._hook = hook

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__spec__.loader = module.__loader__ = self._loader
        self._hook.execute(self._loader, module)

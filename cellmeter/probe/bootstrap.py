"""Loads the probe, from the sources that a front end delivers or from the installed package.

A front end executes this file in a namespace of its own. Its `answer` never raises: an exception
would replace the traceback that `%debug` reads.
"""

from __future__ import annotations

import base64
import importlib
import importlib.machinery
import json
import os
import sys
import zlib
from builtins import compile, exec  # noqa: A004  # bound now, before a cell can patch them
from typing import Any

PACKAGE = "_cellmeter_probe"


def _installed_package() -> str | None:
    """Its folder, found without importing it. The notebook's own folder is left out."""
    try:
        places = [place for place in sys.path if os.path.abspath(place) != os.getcwd()]
        package = importlib.machinery.PathFinder.find_spec("cellmeter", places)
    except Exception:  # such as a working folder that was deleted
        return None
    return os.path.dirname(package.origin) if package and package.origin else None


class Importer:
    """Imports delivered sources, so that each module is compiled only on first use."""

    def __init__(self, sources: dict[str, str], installed: str | None) -> None:
        self._sources = sources
        self._installed = installed
        self.builtins: dict[str, Any] | None = None

    def _path(self, name: str) -> str | None:
        stem = "probe" + name[len(PACKAGE) :].replace(".", "/")
        return next((p for p in (f"{stem}.py", f"{stem}/__init__.py") if p in self._sources), None)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        file = self._path(name) if name.partition(".")[0] == PACKAGE else None
        if file is None:
            return None
        loader: Any = self
        return importlib.machinery.ModuleSpec(name, loader, is_package="__init__" in file)

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        file = self._path(module.__name__) or ""
        code = self._bytecode(module.__name__, file)
        if self.builtins:
            module.__builtins__ = self.builtins
        exec(code or compile(self._sources[file], f"<cellmeter/{file}>", "exec"), vars(module))

    def _bytecode(self, name: str, file: str) -> Any:
        """An installed copy of the same source spares compiling, which is half of a delivery."""
        if not self._installed:
            return None
        loader = importlib.machinery.SourceFileLoader(name, f"{self._installed}/{file}")
        try:
            is_same = loader.get_data(loader.path) == self._sources[file].encode()
            return loader.get_code(name) if is_same else None
        except Exception:  # another version has other files
            return None

    def get_source(self, name: str) -> str:
        """For the modules that are sent on to Dask's workers."""
        return self._sources[self._path(name) or ""]


class Reply:
    """Carries JSON through `user_expressions`, whatever the user did to text formatting."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return {"application/vnd.cellmeter+json": self._data, "text/plain": ""}


def start(shell: Any, sources: dict[str, str], installed: str | None, *, delivered: bool) -> Any:
    """The first probe of a shell stays until the kernel restarts, and may be of any version."""
    importer = Importer(sources, installed)
    sys.meta_path.append(importer)
    try:
        importer.builtins = importlib.import_module(f"{PACKAGE}.originals").BUILTINS
        probe = importlib.import_module(f"{PACKAGE}.entry").Probe(shell, delivered=delivered)
    except BaseException:
        # What is left of this attempt would be used in place of the next one's sources.
        sys.meta_path.remove(importer)
        for name in list(sys.modules):
            if name.partition(".")[0] == PACKAGE:
                del sys.modules[name]
        raise
    if shell is not None:
        shell._cellmeter_probe = probe
    return probe


def deliver(shell: Any, bundle: str) -> Any:
    sources = json.loads(zlib.decompress(base64.b64decode(bundle)))
    return start(shell, sources, _installed_package(), delivered=True)


def answer(request: str, bundle: str) -> Reply:
    """Both arguments are base64: a JSON request, and the probe's sources as deflated JSON."""
    try:
        ipython = sys.modules.get("IPython")
        shell = ipython.get_ipython() if ipython else None
        if shell is None:
            return Reply({"error": "This kernel does not run IPython."})
        probe = getattr(shell, "_cellmeter_probe", None) or deliver(shell, bundle)
        return Reply(probe.call(json.loads(base64.b64decode(request))))
    except BaseException as error:
        return Reply({"error": f"{type(error).__name__}: {error}"})

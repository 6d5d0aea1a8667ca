"""What can be named within the parts of the account, beyond the variables."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

from ..record.units import MB
from .regions import Region
from .sizes.budget import Budget
from .sizes.classes import attribute, class_name, members
from .sizes.survey import LONGEST_TEXT, Holding, Survey

LEAST = 4 * MB
MOST_NAMED = 20
CACHE = "functools._lru_cache_wrapper"
LIBRARY = re.compile(rb"\.so(\.[\d.]+)?$|/python[\d.]*$")
# Asking for the default connection would make one.
USES_DEFAULT_CONNECTION = re.compile(r"\bduckdb\.(sql|query|execute|register|read_|from_)")


class Named(NamedTuple):
    part: str
    kind: str
    name: str | None
    size: int | None
    number: int = 1


def _anonymous(pid: int) -> int | None:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/status", "rb") as status:
        if found := re.search(rb"RssAnon:\s+(\d+)", status.read()):
            return int(found[1]) * 1024
    return None


def _joblib_workers() -> Iterator[Named]:
    executor = sys.modules["joblib.externals.loky.reusable_executor"]._executor
    if sizes := list(map(_anonymous, list(executor._processes))):
        yield Named("children", "joblib", None, sum(filter(None, sizes)) or None, len(sizes))


def _duckdb(shell: Any, held: list[Holding]) -> Iterator[Named]:
    duckdb = sys.modules["duckdb"]
    connections: list[tuple[str | None, Any]] = [
        (each.variable.names[0], each.variable.value)
        for each in held
        if type(each.variable.value) is duckdb.DuckDBPyConnection
    ]
    if any(map(USES_DEFAULT_CONNECTION.search, shell.history_manager.input_hist_raw)):
        default = duckdb.default_connection
        connections.append((None, default() if callable(default) else default))
    sizes = set()
    for name, connection in connections:
        # A cursor of our own, so that a result which waits to be fetched stays.
        with contextlib.suppress(Exception), connection.cursor() as cursor:
            query = "select sum(memory_usage_bytes) from duckdb_memory()"
            size = int(cursor.execute(query).fetchall()[0][0])
            if size not in sizes:  # or it is another connection to the same database
                sizes.add(size)
                yield Named("rest", "duckdb", name, size)


def _figures(survey: Survey, budget: Budget) -> Iterator[Named]:
    managers = list(sys.modules["matplotlib._pylab_helpers"].Gcf.figs.values())
    canvases = [attribute(manager, "canvas") for manager in managers]
    size = survey.beyond([attribute(canvas, "figure") for canvas in canvases], budget)
    for renderer in filter(None, (attribute(canvas, "renderer") for canvas in canvases)):
        size += int(4 * renderer.width * renderer.height)
    if managers:
        yield Named("rest", "figures", None, size, len(managers))


def _own_namespaces(shell: Any) -> Iterator[tuple[str, Any]]:
    """Of the notebook's classes, and of the modules that are not installed and their classes."""
    scopes = [("", shell.user_ns)]
    for name, module in list(sys.modules.items()):
        path = vars(module).get("__file__") if type(module) is ModuleType else None
        installed = (sys.prefix, sys.base_prefix)
        if type(path) is str and not path.startswith(installed) and "-packages" not in path:
            scopes.append((f"{name}.", vars(module)))
    yield from scopes[1:]
    for prefix, scope in scopes:
        for value in list(dict.values(scope)):
            if issubclass(type(value), type):
                yield f"{prefix}{class_name(value)}.", members(value)


def _caches(shell: Any, survey: Survey, held: list[Holding], budget: Budget) -> Iterator[Named]:
    for each in held:
        if CACHE in each.variable.kind.paths:
            yield Named("variables", "cache", each.variable.names[0], each.size)
    wrapper = sys.modules["functools"]._lru_cache_wrapper
    for prefix, scope in _own_namespaces(shell):
        for name, value in list(scope.items()):
            if type(value) is wrapper:
                yield Named("rest", "cache", f"{prefix}{name}", survey.beyond([value], budget))


def _regions(regions: list[Region], survey: Survey) -> Iterator[Named]:
    sizes: Counter[tuple[str, str, str | None]] = Counter()
    for mapping, _, size in regions:
        if not size or not mapping.path.startswith(b"/"):
            continue
        path = os.fsdecode(mapping.path).encode(errors="replace").decode()
        if LIBRARY.search(mapping.path):
            sizes["mapped", "libraries", None] += size
        elif mapping.is_on_disk:
            sizes["mapped", "file", path] += size
        elif not path.startswith("/dev/") or path.startswith(("/dev/shm/", "/dev/zero")):
            apart = min(survey.uncounted(mapping.start, mapping.end), size)
            name = path if path.startswith("/dev/shm/") and "(deleted)" not in path else None
            sizes["rest", "shared-memory", name] += apart
            sizes["variables", "shared-memory", name] += size - apart
    return (Named(*key, size) for key, size in sizes.items())


def find_named(
    shell: Any, survey: Survey, held: list[Holding], regions: list[Region], budget: Budget
) -> list[dict[str, Any]]:
    found: list[Named] = []
    for finder in (
        _joblib_workers(),
        _duckdb(shell, held),
        _caches(shell, survey, held, budget),
        _figures(survey, budget),
        _regions(regions, survey),
    ):
        with contextlib.suppress(Exception):  # as when its library is not in use
            found += finder
    found = [each for each in found if each.size is None or each.size >= LEAST]
    return [
        {
            "part": part,
            "kind": kind,
            "name": name and name[-LONGEST_TEXT:],
            "size": size,
            "count": n,
        }
        for part, kind, name, size, n in sorted(found, key=lambda e: -(e.size or 0))[:MOST_NAMED]
    ]

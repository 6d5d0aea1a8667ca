"""The probe's readers as source, since a cluster lacks cellmeter and may run another Python."""

from __future__ import annotations

import functools
import importlib.util
import json
import pickle
import zlib
from typing import Any, NamedTuple

PREFIX = "_cellmeter_dask_"
PICKLE_PROTOCOL = 4
# What the scheduler and the workers run, with all that it imports, by folder.
MODULES = {
    "record": "course protocol reasons types units",
    "system": "clocks descendants family files kills limit macos pressure process readers tree "
    "tree_linux tree_reading tree_summed windows",
    "cpu": "mapped meter sampler tracker",
    "dask": "heartbeats place relay shipment summary unpack worker",
}


class Shipment(NamedTuple):
    # Of the handler. It follows from the sources, so that two versions can share a cluster.
    name: str
    # The arguments of Dask's `run` message.
    message: dict[str, bytes]


class _Installer:
    """Unpickles as `install_cellmeter`, compiled by whoever receives it."""

    def __reduce__(self) -> tuple[Any, ...]:
        expression = "exec(source, scope) or scope['install_cellmeter']"
        return eval, (expression, {"source": _source_of("dask.unpack"), "scope": {}})


def _source_of(module: str) -> str:
    name = f"{__name__.rsplit('.', 2)[0]}.{module}"
    spec: Any = importlib.util.find_spec(name)
    return str(spec.loader.get_source(name))


@functools.cache
def shipment() -> Shipment:
    names = [f"{folder}.{name}" for folder, text in MODULES.items() for name in text.split()]
    names.append("originals")
    sources = dict.fromkeys(["", *(f".{folder}" for folder in MODULES)], "")
    sources.update({f".{name}": _source_of(name) for name in names})
    text = json.dumps(sources).encode()
    name = f"{PREFIX}{zlib.crc32(text):08x}"
    parts = {"function": _Installer(), "args": (name, zlib.compress(text, 1))}
    return Shipment(name, {key: pickle.dumps(part, PICKLE_PROTOCOL) for key, part in parts.items()})

"""Shows what each notebook cell cost: CPU and GPU memory, and time."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._extension import load_ipython_extension, unload_ipython_extension

try:
    from ._version import __version__
except ImportError:  # a checkout that has not been built
    __version__ = "dev"

__all__ = [
    "IPyExperimentsCPU",
    "IPyExperimentsPytorch",
    "__version__",
    "best_device",
    "dataframe",
    "experiment",
    "gpus",
    "history",
    "last",
    "load_ipython_extension",
    "measure",
    "pick_gpu",
    "reclaim",
    "unload_ipython_extension",
    "variables",
]

# Loaded on first use, to keep `import cellmeter` quick.
_LAZY = {
    "IPyExperimentsCPU": "._experiments.ipyexperiments",
    "IPyExperimentsPytorch": "._experiments.ipyexperiments",
    "best_device": "._picking.best_device",
    "dataframe": "._dataframe",
    "experiment": "._experiments.experiment",
    "gpus": "._picking.gpus",
    "history": "._records",
    "last": "._records",
    "measure": "._measure",
    "pick_gpu": "._picking.pick",
    "reclaim": "._reclaim",
    "variables": "._variables",
}

if TYPE_CHECKING:
    from ._dataframe import dataframe
    from ._experiments.experiment import experiment
    from ._experiments.ipyexperiments import IPyExperimentsCPU, IPyExperimentsPytorch
    from ._measure import measure
    from ._picking.best_device import best_device
    from ._picking.gpus import gpus
    from ._picking.pick import pick_gpu
    from ._reclaim import reclaim
    from ._records import history, last
    from ._variables import variables
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(_LAZY[name], __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})


def _jupyter_labextension_paths() -> list[dict[str, str]]:
    return [{"src": "labextension", "dest": "cellmeter"}]


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": "cellmeter.server"}]

"""The harness and the stand-ins. Kernels under test import this package too."""

import os
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
ROOT = TESTS.parent
MB = 2**20
# Only a failing test waits this long.
TIMEOUT = 120


def environment(extra=None, *, with_package=True):
    """The variables for a process under test. None in `extra` removes one."""
    # Under pytest, ipykernel stops capturing what child processes print.
    unwanted = dict.fromkeys(("MEM_LIMIT", "PYTHONPATH", "PYTHONSTARTUP", "PYTEST_CURRENT_TEST"))
    variables = {**os.environ, **unwanted, **(extra or {})}
    path = [variables["PYTHONPATH"], str(TESTS), str(ROOT) if with_package else None]
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, path))
    return {name: value for name, value in variables.items() if value is not None}


def python_of(name):
    """The interpreter of one of the environments that the test commands make."""
    python = ROOT / ".venvs" / name / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    suite = "cuda" if name == "cuda" else "integrations"
    assert python.exists(), f"There is no .venvs/{name}: run `npm run test:{suite}`."
    return str(python)

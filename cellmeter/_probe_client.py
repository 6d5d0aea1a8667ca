"""How the package reaches the kernel's one probe, which may be of another version."""

from __future__ import annotations

import functools
import sys
from typing import Any

from .probe.record.protocol import Json


def running_shell() -> Any:
    """The IPython shell of this process, or None. Never imports IPython."""
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


@functools.cache
def _own_probe(shell: Any) -> Any:
    from pathlib import Path

    from .probe.bootstrap import start

    package = Path(__file__).parent
    sources = {
        path.relative_to(package).as_posix(): path.read_bytes().decode()
        for path in package.glob("probe/**/*.py")
    }
    return start(shell, sources, str(package), delivered=False)


def call(op: str, *, shell: Any = None, **arguments: Any) -> Json:
    """Ask the probe, starting one if there is none, and raise what it refuses."""
    shell = shell or running_shell()
    probe = getattr(shell, "_cellmeter_probe", None) or _own_probe(shell)
    reply: Json = probe.call({"op": op, **arguments})
    if op not in reply["features"]:
        where = (
            "the Jupyter server's environment, which delivered the running probe"
            if reply["delivered"]
            else "this kernel's environment"
        )
        raise RuntimeError(
            f"The cellmeter probe in this kernel is too old for {op!r}. "
            f"Upgrade cellmeter in {where}, then restart the kernel."
        )
    if "error" in reply:
        raise (ValueError if reply.get("refused") else RuntimeError)(reply["error"])
    return reply

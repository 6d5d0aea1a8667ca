"""The `cellmeter` script, which hands over to the Node program that the package carries."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

PROGRAM = Path(__file__).parent / "cli" / "cellmeter.mjs"
OLDEST_NODE = 20
ADVICE = "Install it from https://nodejs.org, or with `conda install -c conda-forge nodejs`."


class _UnusableError(Exception):
    pass


def main() -> int:
    try:
        command = [_find_node(), _find_program(), *sys.argv[1:]]
    except _UnusableError as error:
        print(f"cellmeter: {error}", file=sys.stderr)
        return 2
    # This environment has Jupyter, whether or not it is activated.
    variables = {"CELLMETER_PYTHON": sys.executable, **os.environ}
    if sys.platform != "win32":
        os.execve(command[0], command, variables)
    # Windows has no exec. Its console sends Ctrl-C to Node too, which decides when to end.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command, env={**variables, "CELLMETER_LAUNCHER": str(os.getpid())})


def _find_program() -> str:
    if not PROGRAM.is_file():
        raise _UnusableError("The command is not built. Run `npm run build` in the checkout.")
    return str(PROGRAM)


def _find_node() -> str:
    # conda puts Node beside Python.
    places = [os.environ.get("PATH", os.defpath), os.path.dirname(sys.executable)]
    found = "none is on PATH"
    for node in filter(None, (shutil.which("node", path=place) for place in places)):
        version = _version_of(node)
        if version is not None and version >= OLDEST_NODE:
            return node
        found = f"{node} does not run" if version is None else f"{node} is Node {version}"
    raise _UnusableError(f"This command needs Node {OLDEST_NODE} or newer, and {found}. {ADVICE}")


def _version_of(node: str) -> int | None:
    try:
        answer = subprocess.run([node, "--version"], stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return None
    major = re.match(rb"v(\d+)\.", answer.stdout)
    return int(major[1]) if major else None


if __name__ == "__main__":
    sys.exit(main())

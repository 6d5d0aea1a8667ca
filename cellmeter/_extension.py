"""`%load_ext cellmeter` and `%unload_ext cellmeter`."""

from __future__ import annotations

from typing import Any

from ._probe_client import call


def load_ipython_extension(shell: Any) -> None:
    """Print each cell's figures, for clients that draw no strips."""
    call("load", shell=shell)


def unload_ipython_extension(shell: Any) -> None:
    """Stop printing. Clients that draw strips keep them."""
    call("unload", shell=shell)

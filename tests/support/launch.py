"""Starts a Jupyter program under test: `python launch.py MODULE` is `python -m MODULE`, but
quicker, and safe beside other tests. It runs in any environment that has jupyter_client.
"""

import os
import runpy
import socket
import sys

_holders = {}


def _reserve(_, ip):
    holder = socket.socket()
    # On Linux, ZeroMQ can still bind a port that is held so, since nothing listens on it.
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((ip, 0))
    port = holder.getsockname()[1]
    _holders[port] = holder
    return port


def _release(_, port):
    if port in _holders:
        _holders.pop(port).close()


def hold_ports():
    """jupyter_client picks free ports, which a kernel binds a second later, and again after a
    restart. Meanwhile the system may give one to a parallel test, and the kernel cannot start.
    """
    from jupyter_client.connect import LocalPortCache

    LocalPortCache.find_available_port, LocalPortCache.return_port = _reserve, _release


if __name__ == "__main__":
    sys.path[0] = os.getcwd()
    # jsonschema does without it, and its import takes longer than the rest of a server's start.
    sys.modules["rfc3987_syntax"] = None
    if sys.platform == "linux":
        hold_ports()
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)

"""A Jupyter server for one command. It reads its settings from standard input, and prints its port.

No variable is changed to shut out the user's configuration, so that kernels get the user's own
environment and kernelspecs are found as usual.
"""

from __future__ import annotations

import json
import os
import socket
import sys
from importlib.util import find_spec
from typing import Any

try:
    # jsonschema wants it only to check IRIs, and its import is most of the time that a start takes.
    sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]
    from jupyter_server.serverapp import ServerApp
    from jupyter_server.services.kernels.connection.channels import ZMQChannelsWebsocketConnection
except ImportError:
    print(json.dumps({"port": None}))
    sys.exit(1)
from jupyter_client.connect import LocalPortCache
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from traitlets.config import Config


class PrivateServer(ServerApp):
    def load_config_file(self, *_: Any, **__: Any) -> None:
        """None of the user's."""

    def migrate_config(self) -> None:
        """It would write to the user's folders."""


class PromptConnection(ZMQChannelsWebsocketConnection):
    def connect(self) -> Any:
        # Or TCP holds small messages back, for up to 40 ms in each cell.
        self.websocket_handler.set_nodelay(True)
        return super().connect()


class HeldPorts(LocalPortCache):
    """A kernel binds its ports a second after they are picked. If they were left free meanwhile,
    the system could give one to a parallel run, and the kernel would not start.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._holders: dict[int, socket.socket] = {}

    def find_available_port(self, ip: str) -> int:
        holder = socket.socket()
        # On Linux, the kernel can still bind a port that is held so, since nothing listens on it.
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((ip, 0))
        port: int = holder.getsockname()[1]
        self._holders[port] = holder
        return port

    def return_port(self, port: int) -> None:
        if port in self._holders:
            self._holders.pop(port).close()


def hold_ports() -> None:
    if sys.platform == "linux":
        HeldPorts.instance()


def has_watcher() -> bool:
    try:
        return find_spec("cellmeter.server") is not None
    except ImportError:
        return False


def configuration(token: str, root: str, port: int) -> Config:
    config = Config()
    config.ServerApp.ip = "127.0.0.1"
    config.ServerApp.port = port
    config.ServerApp.root_dir = root
    config.ServerApp.log_level = "ERROR"
    config.ServerApp.cookie_secret = os.urandom(32)
    config.ServerApp.jpserver_extensions = {"cellmeter": True} if has_watcher() else {}
    config.ServerApp.kernel_websocket_connection_class = PromptConnection
    config.ServerApp.tornado_settings = {"websocket_max_message_size": 2**30}
    config.IdentityProvider.token = token
    config.GatewayClient.url = ""  # else taken from the environment
    config.ZMQChannelsWebsocketConnection.limit_rate = False
    config.KernelRestarter.time_to_dead = 0.25
    return config


def main() -> None:
    settings = json.loads(sys.stdin.buffer.readline())
    # Bound here and now, since the server's own search for a port can lose it to another process.
    sockets = bind_sockets(0, "127.0.0.1")
    port = sockets[0].getsockname()[1]
    hold_ports()
    config = configuration(settings["token"], settings["root"], port)
    server = PrivateServer.instance(config=config, runtime_dir=sys.argv[1])
    server.initialize([], find_extensions=False, new_httpserver=False)
    server.io_loop.add_callback(HTTPServer(server.web_app).add_sockets, sockets)
    print(json.dumps({"port": port}), flush=True)
    os.dup2(2, 1)  # what kernels write to it goes to the log
    # Unlike `start`, this writes the token to no file and no log.
    server.io_loop.start()


if __name__ == "__main__":
    main()

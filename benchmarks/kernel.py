"""A real kernel, and the time that a cell takes as a front end sees it."""

import json
import os
import select
import tempfile
import time
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import websocket
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from jupyter_client.session import Session
from jupyter_server.services.kernels.connection.base import (
    deserialize_msg_from_ws_v1,
    serialize_msg_to_ws_v1,
)

TIMEOUT_SECONDS = 120
# As a page asks the watcher for the live figures.
POLL_SECONDS = 0.333


class Outcome(NamedTuple):
    # From the request until both the reply and the idle status have come.
    seconds: float
    probe_messages: list
    stdout: str


class Kernel:
    """Its clients check nothing on the way, unlike the tests', since that would count as cost."""

    def run(self, code, *, silent=False, **content):
        start = time.perf_counter()
        probe_messages, stdout, reply = [], "", {}
        for kind, body in self._execute(
            code=code, silent=silent, store_history=not silent, **content
        ):
            if kind == "comm_msg" and body["comm_id"] == "cellmeter":
                probe_messages.append(body["data"])
            elif kind == "stream" and body["name"] == "stdout":
                stdout += body["text"]
            elif kind == "execute_reply":
                reply = body
        seconds = time.perf_counter() - start
        if reply["status"] != "ok":
            raise RuntimeError(f"{code!r} failed: {reply.get('ename')}: {reply.get('evalue')}")
        return Outcome(seconds, probe_messages, stdout)


class DirectKernel(Kernel):
    """Reached over ZeroMQ, with no server between."""

    def __init__(self, client, pid):
        self._client = client
        self.session = client.session.session
        self.pids = [pid]

    def _execute(self, **content):
        request = self._client.execute(**content)
        for channel in (self._client.iopub_channel, self._client.shell_channel):
            while True:
                message = channel.get_msg(timeout=TIMEOUT_SECONDS)
                if message["parent_header"].get("msg_id") == request:
                    yield message["msg_type"], message["content"]
                    if _is_last_on_its_channel(message["msg_type"], message["content"]):
                        break


class ServedKernel(Kernel):
    """Reached as a page reaches it, over a server's websocket."""

    def __init__(self, server, name, *, polls):
        self._session = Session()
        self.session = self._session.session
        kernel = server.start_kernel(name)
        self.polls = polls
        self._poll = lambda: self.polls and server.ask("GET", f"{kernel.path}/runs?after={2**31}")
        path = f"api/kernels/{kernel.id}/channels?session_id={self.session}"
        self._socket = websocket.create_connection(
            f"ws{server.url[4:]}{path}",
            header={"Authorization": f"token {server.token}"},
            http_no_proxy=["127.0.0.1"],
            subprotocols=["v1.kernel.websocket.jupyter.org"],
            timeout=TIMEOUT_SECONDS,
        )
        self.pids = [int(self.run("import os; print(os.getpid())").stdout), server.process.pid]

    def _execute(self, **content):
        request = self._session.msg("execute_request", content)
        self._socket.send_binary(serialize_msg_to_ws_v1(request, "shell", self._session.pack))
        open_channels = 2
        while open_channels:
            while not select.select([self._socket], [], [], POLL_SECONDS)[0]:
                self._poll()
            _, parts = deserialize_msg_from_ws_v1(self._socket.recv())
            header, parent, _, content = map(json.loads, parts[:4])
            if parent.get("msg_id") == request["msg_id"]:
                yield header["msg_type"], content
                open_channels -= _is_last_on_its_channel(header["msg_type"], content)


def _is_last_on_its_channel(kind, content):
    return kind == "execute_reply" or content.get("execution_state") == "idle"


@contextmanager
def started_kernel(variables=os.environ, python=None):
    """By default of this Python. It has none of the user's kernelspecs, profile or history."""
    with ExitStack() as stack:
        profile = stack.enter_context(tempfile.TemporaryDirectory())
        manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        if python:
            manager.kernel_spec.argv[0] = str(python)
        manager.start_kernel(
            cwd=profile,
            extra_arguments=["--log-level=ERROR"],
            env={**variables, "IPYTHONDIR": profile},
        )
        stack.callback(manager.shutdown_kernel, now=True)
        client = manager.blocking_client()
        client.start_channels(hb=False)
        stack.callback(client.stop_channels)
        client.wait_for_ready(timeout=TIMEOUT_SECONDS)
        yield DirectKernel(client, manager.provisioner.pid)

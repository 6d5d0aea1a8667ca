"""A real kernel, and the time that a cell takes as a front end sees it."""

import http.client
import json
import os
import select
import socket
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
# As in src/kernel/live-poll.ts.
POLL_SECONDS = 0.333
TICKS_WHEN_STILL = 3
WORTH_A_CURVE_SECONDS = 0.25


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


class LivePoll:
    """Asks the watcher when and as a page does, with a browser's open connection and cookie."""

    def __init__(self, kernel):
        self._path = f"/{kernel.path}/runs"
        self._connection = http.client.HTTPConnection(kernel.server.origin.removeprefix("http://"))
        self._headers = {"Authorization": f"token {kernel.server.token}"}
        self._reply = {}
        self.begin_run()

    def begin_run(self):
        self._ticks_left, self._due = 0, time.monotonic() + POLL_SECONDS

    @property
    def seconds_to_tick(self):
        return max(self._due - time.monotonic(), 0)

    def tick(self):
        self._ticks_left, self._due = self._ticks_left - 1, time.monotonic() + POLL_SECONDS
        if self._ticks_left <= 0 or not self._reply["still"]:
            self._ticks_left = TICKS_WHEN_STILL
            self.ask()

    def ask(self):
        path = f"{self._path}?after={self._reply.get('cursor', 0)}"
        self._connection.request("GET", path, headers=self._headers)
        response = self._connection.getresponse()
        if cookie := response.getheader("Set-Cookie"):
            self._headers["Cookie"] = cookie.partition(";")[0]
        self._reply = json.load(response)
        if response.status != 200:
            raise RuntimeError(f"The watcher answered {response.status}: {self._reply}")

    def close(self):
        self._connection.close()


class ServedKernel(Kernel):
    """Reached as a page reaches it, over a server's websocket."""

    def __init__(self, server, name, *, polls):
        self._session = Session()
        self.session = self._session.session
        self._kernel = kernel = server.start_kernel(name)
        self.polls = polls
        self._poll = LivePoll(kernel)
        path = f"api/kernels/{kernel.id}/channels?session_id={self.session}"
        self._socket = websocket.create_connection(
            f"ws{server.url[4:]}{path}",
            header={"Authorization": f"token {server.token}"},
            http_no_proxy=["127.0.0.1"],
            subprotocols=["v1.kernel.websocket.jupyter.org"],
            timeout=TIMEOUT_SECONDS,
        )
        self.pids = [int(self.run("import os; print(os.getpid())").stdout), server.process.pid]

    def run(self, code, **content):
        outcome = super().run(code, **content)
        if self.polls and outcome.seconds >= WORTH_A_CURVE_SECONDS:
            self._poll.ask()
        return outcome

    def close(self):
        self._socket.close(timeout=0)
        self._poll.close()
        self._kernel.close()

    def _has_message_before_tick(self):
        return select.select([self._socket], [], [], self._poll.seconds_to_tick)[0]

    def _receive(self):
        """Jupyter holds a message until the last is acknowledged, which Linux delays by 40 ms."""
        message = self._socket.recv()
        if hasattr(socket, "TCP_QUICKACK"):
            self._socket.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        return message

    def _execute(self, **content):
        request = self._session.msg("execute_request", content)
        self._socket.send_binary(serialize_msg_to_ws_v1(request, "shell", self._session.pack))
        self._poll.begin_run()
        open_channels = 2
        while open_channels:
            while self.polls and not self._has_message_before_tick():
                self._poll.tick()
            _, parts = deserialize_msg_from_ws_v1(self._receive())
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

"""Real kernels, and clients that talk to them as front ends do."""

import ast
import os
import queue
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from jupyter_client import BlockingKernelClient, KernelManager
from jupyter_client.kernelspec import KernelSpec

from . import TIMEOUT, delivery, environment
from .records import validate

# For a kernel that tests share. Left alone, glibc raises this as blocks are freed. A test's block
# would then come from the heap, and its figures would depend on what earlier tests left there.
STEADY_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(2**17)}


class Kernel:
    """Runs in an empty folder, with an IPython profile of its own, and without the probe."""

    def __init__(self, python=sys.executable, env=None, with_package=True, cgroup=None):
        # Not pytest's folder, whose path can be too long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="kernel-"))
        self._clients = []
        self._log = self.folder / "kernel.log"
        self.manager = KernelManager(connection_file=str(self.folder / "connection.json"))
        if os.name != "nt":  # parallel workers would race for ports
            self.manager.transport, self.manager.ip = "ipc", str(self.folder / "socket")
        argv = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        if cgroup:
            from .cgroup import joining  # which imports this module

            argv = joining(cgroup, argv)
        self.manager._kernel_spec = KernelSpec(argv=argv, language="python")
        variables = {"IPYTHONDIR": str(self.folder / "ipython"), **(env or {})}
        with self._log.open("wb") as log:
            self.manager.start_kernel(
                cwd=str(self.folder),
                env=environment(variables, with_package=with_package),
                stdout=log,
                stderr=log,
            )

    @property
    def log(self):
        return self._log.read_text("utf-8", "replace")

    def connect(self):
        """A client that has told the probe nothing, like VS Code or nbclient."""
        self._clients.append(Client(self))
        return self._clients[-1]

    def front_end(self, notebook="notebook", **options):
        """A client that has delivered the probe and draws strips."""
        client = self.connect()
        client.configure(notebook, **options)
        return client

    def interrupt(self):
        self.manager.interrupt_kernel()

    def disconnect_all(self):
        """Returns the clients' sessions."""
        clients, self._clients = self._clients, []
        for client in clients:
            client.close()
        return [client.session for client in clients]

    def close(self):
        self.disconnect_all()
        self.manager.shutdown_kernel(now=True)
        shutil.rmtree(self.folder, ignore_errors=True)


class Result:
    """What came of one request, so far."""

    def __init__(self):
        self.id = None
        self.reply = None
        self.is_idle = False
        # All on IOPub but the probe's messages and the kernel's bookkeeping, as (type, content).
        self.outputs = []
        self.probe_messages = []

    def add(self, kind, content):
        if kind == "status":
            self.is_idle = content["execution_state"] == "idle"
        elif kind == "comm_msg" and content["comm_id"] == "cellmeter":
            data = content["data"]
            if data["type"] in ("start", "record"):
                validate(data["type"], data[data["type"]])
            self.probe_messages.append(data)
        elif kind != "execute_input":
            self.outputs.append((kind, content))

    @property
    def kinds(self):
        return [message["type"] for message in self.probe_messages]

    @property
    def start(self):
        return self._only("start")

    @property
    def record(self):
        """Fails unless there is exactly one, after exactly one start message."""
        assert [kind for kind in self.kinds if kind != "options"] == ["start", "record"]
        return self._only("record")

    def _only(self, kind):
        (body,) = [message[kind] for message in self.probe_messages if message["type"] == kind]
        return body

    @property
    def stdout(self):
        return self._stream("stdout")

    @property
    def stderr(self):
        return self._stream("stderr")

    def _stream(self, name):
        return "".join(c["text"] for k, c in self.outputs if k == "stream" and c["name"] == name)

    @property
    def value(self):
        """Of the cell's last expression, which must print as a literal."""
        (content,) = [content for kind, content in self.outputs if kind == "execute_result"]
        return ast.literal_eval(content["data"]["text/plain"])


class Client:
    def __init__(self, kernel):
        self.kernel = kernel
        self._client = BlockingKernelClient()
        self._client.load_connection_info(kernel.manager.get_connection_info())
        self._client.start_channels(stdin=False, hb=False)
        self.session = self._client.session.session
        self._results = defaultdict(Result)
        self._subscribe()

    def _subscribe(self):
        """What is published before a subscription takes effect is lost."""
        deadline = time.monotonic() + TIMEOUT
        while True:
            assert self.kernel.manager.is_alive(), self.kernel.log
            assert time.monotonic() < deadline, self.kernel.log
            self._client.kernel_info()
            try:
                self._client.get_shell_msg(timeout=5)
                self._client.get_iopub_msg(timeout=0.1)
            except queue.Empty:
                continue
            return

    def close(self):
        self._client.stop_channels()

    def send_message(self, kind, content, *, metadata=None, subshell=None):
        message = self._client.session.msg(kind, content, metadata=metadata)
        if subshell:
            message["header"]["subshell_id"] = subshell
        self._client.shell_channel.send(message)
        return self.result_of(message["header"]["msg_id"])

    def result_of(self, request_id):
        """Also for another client's request, of which this one sees what is on IOPub."""
        result = self._results[request_id]
        result.id = request_id
        return result

    def send(self, code, *, cell_id="cell", subshell=None, **content):
        """Starts a cell without waiting. `content` overrides fields of the execute_request."""
        defaults = {"silent": False, "store_history": True, "stop_on_error": False}
        return self.send_message(
            "execute_request",
            {"code": code, "allow_stdin": False, **defaults, **content},
            metadata={} if cell_id is None else {"cellId": cell_id},
            subshell=subshell,
        )

    def wait_until(self, condition):
        """Reads IOPub until `condition()` holds."""
        while not condition():
            message = self._client.get_iopub_msg(timeout=TIMEOUT)
            result = self.result_of(message["parent_header"].get("msg_id"))
            result.add(message["msg_type"], message["content"])

    def finish(self, result):
        self.wait_until(lambda: result.is_idle)
        while result.reply is None:
            message = self._client.get_shell_msg(timeout=TIMEOUT)
            self.result_of(message["parent_header"]["msg_id"]).reply = message["content"]
        return result

    def run(self, code, *, status="ok", **arguments):
        """Runs a cell, and fails unless the kernel's reply has this status."""
        result = self.finish(self.send(code, **arguments))
        assert result.reply["status"] == status, (result.reply, result.outputs)
        return result

    def run_silently(self, code, **arguments):
        return self.run(code, cell_id=None, silent=True, store_history=False, **arguments)

    def interrupt(self, code):
        """Runs a cell, and interrupts it once it has printed something."""
        result = self.send(code)
        self.wait_until(lambda: result.stdout)
        self.kernel.interrupt()
        return self.finish(result)

    def evaluate(self, expression):
        """The value of an expression that prints as a literal, taken outside any run."""
        return ast.literal_eval(self._evaluate(expression)["text/plain"])

    def _evaluate(self, expression):
        result = self.run_silently("", user_expressions={"value": expression})
        value = result.reply["user_expressions"]["value"]
        assert value["status"] == "ok", value
        assert result.outputs == []
        return value["data"]

    def call(self, op, *, bundle=delivery.BUNDLE, **arguments):
        """The probe's reply to an operation. Delivers the probe if the kernel has none."""
        request = {"op": op, **arguments}
        return self._evaluate(delivery.expression(request, bundle))[delivery.MIME_TYPE]

    def configure(self, notebook="notebook", **options):
        reply = self.call("configure", client=self.session, notebook=notebook, options=options)
        assert "error" not in reply, reply
        return reply

    def create_subshell(self):
        self._client.control_channel.send(self._client.session.msg("create_subshell_request", {}))
        return self._client.get_control_msg(timeout=TIMEOUT)["content"]["subshell_id"]

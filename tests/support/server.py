"""A real Jupyter server on loopback, and clients that reach its kernels as a page does."""

import json
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
import uuid
from pathlib import Path

import psutil
import websocket

from . import MB, ROOT, TESTS, TIMEOUT, delivery, environment
from .kernel import Result
from .records import validate

IPYKERNEL = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
OTHER_EXTENSIONS = (
    "jupyterlab",
    "jupyter_lsp",
    "jupyter_server_terminals",
    "notebook",
    "notebook_shim",
)


def wait_for(condition):
    """Returns the first true value."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.02)
    return value


class Server:
    """Has the watcher enabled by the file that the wheel installs."""

    def __init__(self, config=None, env=None, base_url="/", extensions=None):
        self.folder = Path(tempfile.mkdtemp(prefix="server-"))
        self.token = secrets.token_hex(16)
        self._log = self.folder / "server.log"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self._write_config(config or {}, base_url, extensions or {})
        self.add_kernelspec("python3", IPYKERNEL)
        folders = {"CONFIG_DIR": "config", "DATA_DIR": "data", "RUNTIME_DIR": "runtime"}
        variables = {f"JUPYTER_{name}": str(self.folder / path) for name, path in folders.items()}
        variables.update(IPYTHONDIR=str(self.folder / "ipython"), JUPYTER_PREFER_ENV_PATH="0")
        variables["JUPYTER_PATH"] = variables["JUPYTER_DATA_DIR"]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, TESTS / "support/launch.py", "jupyter_server"],
                cwd=self.folder,
                env=environment({**variables, **(env or {})}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self.origin = f"http://127.0.0.1:{wait_for(self._port)}"
            self.url = self.origin + base_url
            self.ask("GET", "api")
        except BaseException:
            self.close()
            raise

    def _write_config(self, config, base_url, extensions):
        shutil.copytree(ROOT / "jupyter-config", self.folder / "config")
        settings = {
            "ServerApp": {
                "ip": "127.0.0.1",
                "port": 0,
                "base_url": base_url,
                "allow_root": True,
                "jpserver_extensions": {**dict.fromkeys(OTHER_EXTENSIONS, False), **extensions},
            },
            "IdentityProvider": {"token": self.token},
            "FileContentsManager": {"delete_to_trash": False},
            # A client that connects during a restart would be left on the old ports.
            "KernelRestarter": {"time_to_dead": 0.2, "random_ports_until_alive": False},
        }
        for name, values in config.items():
            settings.setdefault(name, {}).update(values)
        (self.folder / "config/jupyter_server_config.json").write_text(json.dumps(settings))

    def _port(self):
        """The system picks it, and older servers do not say which it picked."""
        assert self.process.poll() is None, self.log
        # Until it has written this file, it may be listening only to try a port.
        if not any(self.folder.glob("runtime/jpserver-*.json")):
            return None
        sockets = psutil.Process(self.process.pid).net_connections("tcp")
        return next((each.laddr.port for each in sockets if each.status == "LISTEN"), None)

    @property
    def log(self):
        return self._log.read_text("utf-8", "replace")

    def add_kernelspec(self, name, argv, language="python", env=None):
        folder = self.folder / "data/kernels" / name
        folder.mkdir(parents=True, exist_ok=True)
        spec = {"argv": argv, "display_name": name, "language": language, "env": env or {}}
        (folder / "kernel.json").write_text(json.dumps(spec))
        return name

    def request(self, method, path, body=None, headers=None):
        """Returns the status and the JSON. A relative `path` is under the base URL."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(
            (self.origin if path.startswith("/") else self.url) + path,
            data,
            {"Authorization": f"token {self.token}"} if headers is None else headers,
            method=method,
        )
        try:
            response = self._opener.open(request, timeout=TIMEOUT)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            text = response.read()
        return response.status, json.loads(text) if text.startswith((b"{", b"[")) else None

    def ask(self, method, path, body=None):
        status, reply = self.request(method, path, body)
        assert status < 300, (status, reply, self.log)
        return reply

    def start_kernel(self, name="python3"):
        return ServedKernel(self, self.ask("POST", "api/kernels", {"name": name})["id"])

    def spy(self):
        """What `support.spy` has seen, if it is among the extensions."""
        return self.ask("GET", "spy")

    def close(self):
        self.process.terminate()
        self.process.wait(TIMEOUT)
        shutil.rmtree(self.folder, ignore_errors=True)


class ServedKernel:
    def __init__(self, server, kernel_id):
        self.server = server
        self.id = kernel_id
        self.path = f"cellmeter/kernels/{kernel_id}"
        self._pages = []

    def connect(self):
        self._pages.append(Page(self))
        return self._pages[-1]

    def front_end(self, notebook="notebook", **options):
        """A page that has delivered the probe."""
        page = self.connect()
        request = {"op": "configure", "client": page.session, "notebook": notebook}
        expression = delivery.expression({**request, "options": options})
        page.run("", silent=True, store_history=False, user_expressions={"reply": expression})
        return page

    def report(self, after=None):
        reply = self.server.ask("GET", f"{self.path}/runs" + (f"?after={after}" if after else ""))
        for run in reply["runs"]:
            validate("record", run["record"])
        return reply

    def run_of(self, result):
        runs = [run for run in self.report()["runs"] if run["request"] == result.id]
        assert len(runs) <= 1
        return runs[0] if runs else None

    def wait_for_run(self, result, condition):
        """Returns the run once its record meets the condition."""
        return wait_for(lambda: (run := self.run_of(result)) and condition(run["record"]) and run)

    def finished(self, result):
        return wait_for(lambda: (run := self.run_of(result)) and not run["running"] and run)

    def wait_until_sampled(self, result):
        """From then on, the watcher keeps the run when it ends."""
        self.wait_for_run(result, lambda record: "curve" in record["cpu"])

    def wait_for_samples(self, pid, count):
        """Until that many more readings of the process have reached its run."""
        target = self.server.spy()["readings"].get(str(pid), 0) + count + 1
        wait_for(lambda: self.server.spy()["readings"].get(str(pid), 0) >= target)

    def act(self, action):
        self.server.ask("POST", f"api/kernels/{self.id}/{action}", {})

    def disconnect_all(self):
        pages, self._pages = self._pages, []
        for page in pages:
            page.close()

    def close(self):
        self.disconnect_all()
        self.server.request("DELETE", f"api/kernels/{self.id}")


class Page:
    def __init__(self, kernel):
        self.kernel = kernel
        self.session = uuid.uuid4().hex
        server = kernel.server
        self._socket = websocket.create_connection(
            f"ws{server.url[4:]}api/kernels/{kernel.id}/channels?session_id={self.session}",
            header={"Authorization": f"token {server.token}"},
            http_no_proxy=["127.0.0.1"],
            timeout=TIMEOUT,
            skip_utf8_validation=True,  # which takes longer than a cell
        )
        self._results = {}
        # After a death the server thinks the kernel busy, and does not wait for IOPub to connect.
        asked = []
        while not any(result.is_idle for result in asked):
            asked.append(self._send("kernel_info_request", {}))
            self.wait_until(lambda: asked[-1].reply)

    def close(self):
        self._socket.close(timeout=0)

    def forget_results(self):
        self._results.clear()

    def register(self, notebook="notebook", **options):
        """As a page does that has no probe in the kernel."""
        body = {"client": self.session, "notebook": notebook, "options": options}
        self.kernel.server.ask("POST", f"{self.kernel.path}/clients", body)
        return self

    def _send(self, kind, content, metadata=None):
        result = Result()
        result.id = uuid.uuid4().hex
        self._results[result.id] = result
        header = {"msg_id": result.id, "msg_type": kind, "session": self.session}
        message = {
            "channel": "shell",
            "header": {**header, "username": "", "version": "5.3"},
            "parent_header": {},
            "metadata": metadata or {},
            "content": content,
        }
        self._socket.send(json.dumps(message))
        return result

    def send(self, code, *, cell_id="cell", **content):
        defaults = {"silent": False, "store_history": True, "stop_on_error": False}
        content = {
            "code": code,
            "allow_stdin": False,
            "user_expressions": {},
            **defaults,
            **content,
        }
        return self._send("execute_request", content, {"cellId": cell_id})

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            # Unlike `recv`, this returns for the server's pings, which outrun its timeout.
            kind, data = self._socket.recv_data(control_frame=True)
            assert time.monotonic() < deadline, "The kernel did not answer."
            assert kind != websocket.ABNF.OPCODE_CLOSE, "The server closed the connection."
            if kind != websocket.ABNF.OPCODE_TEXT:
                continue
            message = json.loads(data)
            result = self._results.get(message["parent_header"].get("msg_id"))
            if result and message["channel"] == "iopub":
                result.add(message["header"]["msg_type"], message["content"])
            elif result:
                result.reply = message["content"]

    @property
    def kernel_pid(self):
        asked = {"pid": "__import__('os').getpid()"}
        reply = self.run("", silent=True, store_history=False, user_expressions=asked).reply
        return int(reply["user_expressions"]["pid"]["data"]["text/plain"])

    def finish(self, result):
        self.wait_until(lambda: result.is_idle and result.reply)
        return result

    def run(self, code, *, status="ok", **arguments):
        result = self.finish(self.send(code, **arguments))
        assert result.reply["status"] == status, (result.reply, result.outputs)
        return result


class Gate:
    """Keeps a cell running until the test has seen enough."""

    def __init__(self, server):
        self.path = server.folder / uuid.uuid4().hex
        # Polls, since an interrupt that lands just before a blocking call would go unnoticed.
        self.code = (
            f"import os, time\nwhile not os.path.exists({str(self.path)!r}): time.sleep(0.01)"
        )

    def open(self):
        self.path.touch()


def grown(record):
    """In MB."""
    return ((record["cpu"]["end"] or 0) - record["cpu"]["start"]) / MB


def take(megabytes):
    """An expression for that much resident memory."""
    return f"(b'x' * {megabytes * MB})"

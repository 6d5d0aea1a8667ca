"""The built `cellmeter` command, started through its script as a user does."""

import json
import subprocess
import sys

import nbformat
import psutil

from . import ROOT, TIMEOUT, environment
from .records import validate
from .server import IPYKERNEL, wait_for

SCRIPT = [sys.executable, "-m", "cellmeter._cli"]
FOREVER = "import time\nwhile True: time.sleep(0.05)"


def code(source, *tags, **fields):
    cell = nbformat.v4.new_code_cell(source, **fields)
    if tags:
        cell.metadata.tags = list(tags)
    return cell


def record_of(cell):
    record = cell.metadata.get("cellmeter", {}).get("record")
    if record:
        validate("record", record)
    return record


def text_of(cell):
    return "".join(output.text for output in cell.outputs if output.output_type == "stream")


class Workspace:
    """A user's folders. With a `server`, runs go to it through --url."""

    def __init__(self, home, server=None):
        assert (ROOT / "cellmeter/cli/cellmeter.mjs").exists(), "Run `node scripts/build-cli.mjs`."
        self.home = home
        self.folder = home / "mes données"
        self.temporary = home / "tmp"
        for folder in (self.folder, self.temporary, home / "config"):
            folder.mkdir()
        self.input = self.folder / "été 1.ipynb"
        self.output = home / "résultat 1.ipynb"
        self.url = ["--url", server.url] if server else []
        self.variables = {
            "CELLMETER_PYTHON": None,
            "IPYTHONDIR": str(home / "ipython"),
            "JUPYTER_CONFIG_DIR": str(home / "config"),
            "JUPYTER_DATA_DIR": str(home / "data"),
            "JUPYTER_PATH": str(home / "data"),
            "JUPYTER_PREFER_ENV_PATH": "0",
            "JUPYTER_TOKEN": server and server.token,
            "TMPDIR": str(self.temporary),
        }
        self.add_kernelspec("python3", IPYKERNEL)
        self.script = SCRIPT
        self._started = []

    def add_kernelspec(self, name, argv, language="python"):
        folder = self.home / "data/kernels" / name
        folder.mkdir(parents=True)
        spec = {"argv": argv, "display_name": name, "language": language}
        (folder / "kernel.json").write_text(json.dumps(spec))

    def write(self, *cells, **metadata):
        cells = [code(cell) if isinstance(cell, str) else cell for cell in cells]
        notebook = nbformat.v4.new_notebook(cells=cells, metadata=metadata)
        nbformat.write(notebook, self.input)
        return notebook

    def limit_files(self, kilobytes):
        """To the command, this is a disk that fills in the middle of a write."""
        self.script = ["bash", "-c", f'ulimit -f {kilobytes}; exec "$@"', "-", *SCRIPT]

    def start(self, *arguments, **variables):
        self._started.append(Command(self, arguments, {**self.variables, **variables}))
        return self._started[-1]

    def start_run(self, *options, **variables):
        return self.start("run", self.input, "-o", self.output, *self.url, *options, **variables)

    def run(self, *options, status=0, **variables):
        return self.start_run(*options, **variables).finish(status)

    def read(self):
        """The output, which must be valid as it is: nbformat would mend its ids."""
        text = self.output.read_text("utf-8")
        assert list(nbformat.validator.iter_validate(json.loads(text))) == []
        ids = [cell["id"] for cell in json.loads(text)["cells"] if "id" in cell]
        assert len(set(ids)) == len(ids)
        return nbformat.reads(text, as_version=nbformat.NO_CONVERT)

    def close(self):
        for command in self._started:
            command.process.kill()
            command.process.wait()


class Command:
    def __init__(self, workspace, arguments, variables):
        self._out, self._err = (workspace.home / name for name in ("stdout", "stderr"))
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                [*workspace.script, *map(str, arguments)],
                cwd=workspace.home,
                env=environment(variables),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )

    @property
    def stdout(self):
        return self._out.read_text("utf-8")

    @property
    def stderr(self):
        return self._err.read_text("utf-8", "replace")

    @property
    def last_line(self):
        return self.stderr.splitlines()[-1]

    def wait_for(self, condition):
        wait_for(lambda: self.process.poll() is not None or condition())
        assert condition(), self.stderr

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def finish(self, status=0):
        assert self.process.wait(TIMEOUT) == status, self.stdout + self.stderr
        return self


def living(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if is_alive(process)]

"""A side is a tool in a kind of kernel. Each is compared with a bare kernel of the same kind."""

import compileall
import shutil
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

import common  # noqa: F401
from support import ROOT, environment, python_of
from support.compiler import build_stand_ins
from support.driver import Driver
from support.server import IPYKERNEL, Server
from tools import BARE, CELLMETER, PEERS

from kernel import ServedKernel, started_kernel

PLAIN, SERVED, CARD, POOL = "", "through a server", "with a GPU", "with a pool of 4"
# Elsewhere the kernel has the package, as it does in the server's own environment.
APART = "not installed"
CAN_STAND_IN = sys.platform == "linux" and shutil.which("cc") is not None

CONFIG = {
    # The tests' server would check for deaths 15 times as often as a user's does.
    "KernelRestarter": {"time_to_dead": 3.0},
    # A client that waits for its turn answers no ping, and would be cut off.
    "ServerApp": {"tornado_settings": {"ws_ping_interval": 0}},
}

SET_UP = {
    CARD: "from support.driver import use_gpu; use_gpu(500)",
    POOL: "import multiprocessing; pool = multiprocessing.Pool(4); pool.map(abs, range(99))",
}


class Side(NamedTuple):
    tool: object
    kind: str = PLAIN
    # The same as the baseline, so that its ratio is the noise.
    is_control: bool = False

    @property
    def name(self):
        name = f"{self.tool.name} again" if self.is_control else self.tool.name
        return f"{name}, {self.kind}" if self.kind else name

    @property
    def baseline(self):
        return Side(BARE, self.kind)

    def has_measured(self, outcome):
        if not self.tool.has_measured(outcome):
            return False
        record = outcome.probe_messages[1]["record"] if self.tool is CELLMETER else None
        if record and self.kind == CARD:
            return [gpu["driver"]["scope"] for gpu in record["gpus"]] == ["process"]
        return not record or self.kind != POOL or record["cpu"]["children"]["count"] >= 4


def sides_of(kinds):
    others = [kind for kind in kinds if kind != PLAIN and (kind != CARD or CAN_STAND_IN)]
    return [
        Side(BARE),
        Side(BARE, is_control=True),
        *(Side(tool) for tool in [CELLMETER, *PEERS]),
        *(Side(tool, kind) for kind in others for tool in (BARE, CELLMETER)),
    ]


class Launcher(ExitStack):
    """Starts the kernels of any side, and ends them all on leaving."""

    def __init__(self, environment_name="peers"):
        super().__init__()
        self._python = python_of(environment_name)
        compileall.compile_dir(ROOT / "cellmeter/probe", quiet=1)  # as pip does
        self._server = cache(self._start_server)
        self._stand_ins = cache(lambda: build_stand_ins(self._folder()))

    def start(self, side):
        """Its tool has not been started."""
        if side.kind == SERVED:
            kernel = ServedKernel(self._server(side.tool is CELLMETER), "measured", polls=False)
        else:
            card = self._card() if side.kind == CARD else {}
            variables = environment(card, with_package=side.kind != APART)
            kernel = self.enter_context(started_kernel(variables, self._python))
        if side.kind in SET_UP:
            kernel.run(SET_UP[side.kind], silent=True)
        return kernel

    def _folder(self):
        return Path(self.enter_context(tempfile.TemporaryDirectory()))

    def _card(self):
        """The tests' stand-in for NVIDIA's driver, under the real nvidia-ml-py."""
        driver = Driver.create(self._folder() / "driver", self._stand_ins())
        driver.add_card()
        return driver.env

    def _start_server(self, has_watcher):
        server = Server(CONFIG, extensions={"cellmeter": has_watcher})
        self.callback(server.close)
        server.add_kernelspec("measured", [self._python, *IPYKERNEL[1:]])
        return server

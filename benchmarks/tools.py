"""The tools that are compared, each with all of its defaults: how it starts, and what it says."""

import re

import common  # noqa: F401
from support import MB, delivery, python_of


def peers_python():
    """Every side runs on this one interpreter, which has the other tools."""
    return python_of("peers")


class Bare:
    name = "bare"

    def start(self, kernel):
        pass

    def stop(self, kernel):
        pass

    def has_measured(self, outcome):
        """Checked after every run, since a tool that has stopped would look cheap."""
        return not outcome.probe_messages and not outcome.stdout


class CellMeter:
    name = "cellmeter"

    def __init__(self, **options):
        self._settings = {"notebook": "bench", "options": options, "catch_up": True}

    def start(self, kernel):
        self._ask(kernel, {"op": "configure", **self._settings})

    def stop(self, kernel):
        self._ask(kernel, {"op": "leave"})

    def _ask(self, kernel, request):
        """Delivers the probe as a page does."""
        expression = delivery.expression({**request, "client": kernel.session})
        kernel.run("", silent=True, user_expressions={"cellmeter": expression})

    def has_measured(self, outcome):
        if [message["type"] for message in outcome.probe_messages] != ["start", "record"]:
            return False
        cpu = outcome.probe_messages[1]["record"]["cpu"]
        # Only a run whose lines were measured has a rise.
        wants_lines = self._settings["options"].get("measureLines", True)
        return None not in (cpu["start"], cpu["end"]) and ("rise" in cpu) == wants_lines

    def figures(self, outcome):
        """Consumed and Peaked, in MB."""
        cpu = outcome.probe_messages[1]["record"]["cpu"]
        start, end, peak = cpu["start"], cpu["end"], cpu["peak"]
        return (end - start) / MB, (peak - max(start, end)) / MB


class PrintingTool:
    def __init__(self, name, start, stop, report):
        self.name = name
        self._start, self._stop, self._report = start, stop, re.compile(report)

    def start(self, kernel):
        kernel.run(self._start)

    def stop(self, kernel):
        kernel.run(self._stop)

    def has_measured(self, outcome):
        return self._report.search(outcome.stdout) is not None

    def figures(self, outcome):
        sizes = self._report.search(outcome.stdout).groups()
        return tuple(float(size.replace(",", "")) for size in sizes)


class MemoryUsage(PrintingTool):
    def figures(self, outcome):
        """Its peak is above the end, also where the start was higher."""
        used, above_end = super().figures(outcome)
        return used, max(above_end + min(used, 0), 0)


BARE = Bare()
CELLMETER = CellMeter()
IPYEXPERIMENTS = PrintingTool(
    "ipyexperiments",
    "from ipyexperiments import IPyExperimentsCPU; experiment = IPyExperimentsCPU()",
    "experiment.cl.stop()",
    r"･ CPU: +(\S+) +(\S+) ",
)
MEMORY_USAGE = MemoryUsage(
    "ipython_memory_usage",
    "%load_ext ipython_memory_usage\n%imu_start",
    # By itself, it would leave its thread polling for good.
    """%imu_stop
import ipython_memory_usage, threading, time
while any("memory_sampler" in thread.name for thread in threading.enumerate()):
    ipython_memory_usage.imu.keep_watching = False
    time.sleep(0.001)""",
    r"used (\S+) MiB RAM.* peaked (\S+) MiB",
)
PEERS = [IPYEXPERIMENTS, MEMORY_USAGE]

"""Measures cells in a plain Python process, with no IPython: quick to start, and needs nothing."""

import json
import os
import subprocess
import sys
import traceback

from . import TESTS, environment


class Metered:
    def __init__(self, python=sys.executable, env=None, check=None):
        self._check = check
        self._process = subprocess.Popen(
            [python, "-m", __name__],
            cwd=TESTS,
            env=environment(env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, code, **options):
        """The figures of a cell, as in a record: `cpu`, `gpus`, `notes` and the times."""
        figures = self._ask("run", code, options)
        if self._check:
            self._check(figures)
        return figures

    def fail(self, code, **options):
        """Like `run`, for a cell that must raise."""
        figures = self._ask("fail", code, options)
        if self._check:
            self._check(figures)
        return figures

    def execute(self, code):
        """Runs code without the meter, which does not exist until the first `run`."""
        self._ask("execute", code, {})

    def evaluate(self, expression):
        return self._ask("evaluate", expression, {})

    def _ask(self, *request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        assert line, "The metered process died."
        reply = json.loads(line)
        assert "error" not in reply, reply["error"]
        return reply["value"]

    def close(self):
        self._process.kill()
        self._process.communicate()


class Server:
    """The other side of `Metered`."""

    meter = None

    def __init__(self):
        self._names = {}

    def _start(self, code, options):
        from cellmeter.probe.options import DEFAULTS
        from cellmeter.probe.runs.meter import Measurement, Meter

        Server.meter = Server.meter or Meter()
        measurement = Measurement(Server.meter, {**DEFAULTS, **options}, code)
        measurement.take_first_readings()
        measurement.start_clock()
        return measurement

    def run(self, code, options):
        measurement = self._start(code, options)
        try:
            exec(code, self._names)
        finally:
            figures = measurement.finish()
        return figures

    def fail(self, code, options):
        measurement = self._start(code, options)
        try:
            exec(code, self._names)
        except Exception as error:
            return measurement.finish(error)
        measurement.finish()
        raise AssertionError("The cell did not fail.")

    def execute(self, code, _):
        exec(code, self._names)

    def evaluate(self, expression, _):
        return eval(expression, self._names)

    def serve(self):
        replies = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # what a cell prints is not a reply
        for line in sys.stdin:
            action, code, options = json.loads(line)
            try:
                reply = json.dumps({"value": getattr(self, action)(code, options)})
            except Exception:
                reply = json.dumps({"error": traceback.format_exc()})
            print(reply, file=replies, flush=True)


if __name__ == "__main__":
    Server().serve()

"""What is sent to a cluster must load in another Python, which lacks cellmeter."""

import pickle
import subprocess

from support import environment, python_of

from cellmeter.probe.dask.shipment import shipment

RECEIVER = """
import pickle, sys, types
class Worker:
    handlers, data = {}, {}
sys.modules["distributed"] = types.SimpleNamespace(Worker=Worker)
message = pickle.load(sys.stdin.buffer)
install, arguments = pickle.loads(message["function"]), pickle.loads(message["args"])
install(*arguments, Worker())
(answer,) = Worker.handlers.values()
start = answer("start", ["run"], "run")["used"]
kept = b"x" * 100 * 2**20
print(round((answer("end", [], "run")["used"] - start) / 2**20, -1))
install(*arguments, types.SimpleNamespace(handlers={}))
assert "cellmeter" not in sys.modules
"""


def test_the_readers_run_on_the_oldest_python(tmp_path):
    done = subprocess.run(
        [python_of("oldest"), "-c", RECEIVER],
        input=pickle.dumps(shipment().message, 4),
        capture_output=True,
        cwd=tmp_path,
        env=environment(with_package=False),
    )
    assert (done.stderr, done.stdout.strip()) == (b"", b"100.0")

"""What reading Dask's workers adds to an empty cell. The method is in docs/dask.md."""

import argparse
import json
import os
import random
import tempfile
from pathlib import Path
from statistics import median, quantiles

from common import positive
from support import python_of

from kernel import started_kernel

WARM_UP_RUNS = 5
CLUSTER = """
import cellmeter, distributed
cellmeter.history()
probe = get_ipython()._cellmeter_probe
client = distributed.Client(
    n_workers={}, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
)
"""
COUNT = """
read = sum(bool(run.workers and run.workers.exact) for run in cellmeter.history()[-{runs}:])
open({path!r}, "w").write(str(read))
"""


def configure(kernel, is_on):
    request = {"op": "configure", "client": kernel.session, "options": {"daskWorkers": is_on}}
    kernel.run(f"probe.call({request!r})", silent=True)


def measure(workers, runs):
    """The seconds of each run, with the setting off and on, and how many read every worker."""
    seconds = {False: [], True: []}
    python = python_of("frameworks")
    with started_kernel(os.environ, python) as kernel, tempfile.TemporaryDirectory() as folder:
        kernel.run(CLUSTER.format(workers), silent=True)
        for _ in range(WARM_UP_RUNS + runs):
            for is_on in random.sample([False, True], 2):
                configure(kernel, is_on)
                kernel.run("pass")  # the first run after a switch counts the children anew
                seconds[is_on].append(kernel.run("pass").seconds)
        path = Path(folder, "count")
        kernel.run(COUNT.format(runs=runs * 4, path=str(path)), silent=True)
        kernel.run("client.close()", silent=True)
        read = json.loads(path.read_text()) / (runs * 2)
    return seconds[False][WARM_UP_RUNS:], seconds[True][WARM_UP_RUNS:], read


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=positive, nargs="+", default=[2, 4])
    parser.add_argument("--runs", type=positive, default=100, help="timed runs a side")
    args = parser.parse_args()
    print(f"{'workers':>7}{'off, ms':>10}{'on, ms':>10}{'added':>10}{'on, 95%':>10}{'read':>7}")
    for workers in args.workers:
        off, on, read = measure(workers, max(args.runs, 2))
        figures = median(off), median(on), median(on) - median(off), quantiles(on, n=20)[-1]
        print(f"{workers:>7}" + "".join(f"{s * 1000:>10.2f}" for s in figures) + f"{read:>7.0%}")


if __name__ == "__main__":
    main()

"""What reading Dask's workers adds to an empty cell. The method is in docs/performance.md."""

import argparse
import os
import random
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import mean, median

from common import positive, print_machine, verdict
from support import python_of
from support.cluster import LOCAL, Cluster

from cellmeter.probe.dask.sparing import DROP_SECONDS
from kernel import started_kernel

TARGET_MS = 5
IN_A_ROW = 20
# So that nothing is left of earlier cells, on the cluster or in the kernel.
PAUSE_SECONDS = DROP_SECONDS + 0.05
CONNECT = """
import cellmeter, distributed
cellmeter.history()
probe = get_ipython()._cellmeter_probe
client = distributed.Client({arguments})
client.wait_for_workers({workers})
"""


@contextmanager
def kernel_with_client(arguments, workers):
    with started_kernel(os.environ, python_of("frameworks")) as kernel:
        kernel.run(CONNECT.format(arguments=arguments, workers=workers), silent=True)
        yield kernel
        kernel.run("client.close()", silent=True)


def local(workers):
    return kernel_with_client(f"n_workers={workers}, {LOCAL}", workers)


@contextmanager
def simulated(workers):
    with tempfile.TemporaryDirectory() as folder, closing(Cluster(Path(folder))) as cluster:
        cluster.add_simulated_workers(workers)
        with kernel_with_client(repr(cluster.address), workers) as kernel:
            yield kernel


def take_turn(kernel, is_on):
    """The outcomes of a cell after a pause, and of those that follow it at once."""
    request = {"op": "configure", "client": kernel.session, "options": {"daskWorkers": is_on}}
    kernel.run(f"probe.call({request!r})", silent=True)
    kernel.run("pass")  # the first run after a switch counts the children anew
    time.sleep(PAUSE_SECONDS)
    return [kernel.run("pass") for _ in range(1 + IN_A_ROW)]


def has_row(outcome):
    workers = outcome.probe_messages[1]["record"]["workers"]
    return None not in (workers["start"], workers["end"])


def report(kernel, rounds, *, has_target):
    take_turn(kernel, True)  # sends the reader
    turns = {False: [], True: []}
    for _ in range(rounds):
        for is_on in random.sample([False, True], 2):
            turns[is_on].append(take_turn(kernel, is_on))
    # In a row, only some cells ask the cluster. A median over the cells would hide those.
    for case, cells in ("after a pause", slice(1)), ("in a row", slice(1, None)):
        off, on = (
            median(mean(cell.seconds for cell in turn[cells]) for turn in turns[is_on]) * 1000
            for is_on in (False, True)
        )
        known = mean(has_row(cell) for turn in turns[True] for cell in turn[cells])
        judged = verdict(on - off, TARGET_MS) if has_target else ""
        print(f"  {case:<14}{off:>9.1f}{on:>9.1f}{on - off:>9.1f}{known:>11.0%}  {judged}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=positive, nargs="*", default=[2, 4])
    parser.add_argument("--simulated", type=positive, nargs="*", default=[1000])
    parser.add_argument("--rounds", type=positive, default=20)
    args = parser.parse_args()
    print_machine()
    print(f"{'':<16}{'off, ms':>9}{'on, ms':>9}{'added':>9}{'row known':>11}  target")
    for cluster, sizes in (local, args.workers), (simulated, args.simulated):
        for workers in sizes:
            print(f"{workers:,} {cluster.__name__} workers")
            with cluster(workers) as kernel:
                report(kernel, args.rounds, has_target=cluster is local)


if __name__ == "__main__":
    main()

"""A real scheduler with 1,000 simulated workers."""

import json
import sys

import pytest
from support import MB, python_of
from support.cluster import Cluster, prepare
from support.records import change

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs thousands of descriptors.")

HELPERS = """
client.wait_for_workers(1000)
line = client.rpc(min(client.nthreads()))
def hold(megabytes): return client.sync(line.hold, megabytes=megabytes)["asked"]
def noted(dask_scheduler):
    (relay,) = (h.__self__ for name, h in dask_scheduler.handlers.items() if "cellmeter" in name)
    return max(run.heard_peaks.get("w700", 0) for run in relay._runs.values()) / 2**20
"""


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    cluster.add_simulated_workers(1000)
    yield cluster
    cluster.close()


def test_the_row_holds_and_says_what_lags(cluster, start_kernel):
    lab = prepare(start_kernel(python=python_of("frameworks")).front_end())
    lab.run_silently(f"client = distributed.Client({cluster.address!r})\n{HELPERS}")
    lab.run_silently("hold({900: 500})")
    workers = lab.run("""
hold({900: 950, 700: 800, **dict.fromkeys(range(200, 300), 110)})
until(lambda: client.run_on_scheduler(noted) == 800)
hold({900: 500, 700: 100})""").record["workers"]
    assert (workers["start"], workers["limit"]) == (100_400 * MB, 1_000_000 * MB)
    assert change(workers) == (1000, 450 + 700)
    assert (workers["exact"], workers["reason"]["code"]) == (False, "workers-lagging")
    assert workers["counts"] == {"present": 1000, "unknown": 0, "joined": 0, "left": 0, "died": 0}
    listed = [(each["name"], each["peak"] / MB, each["exact"]) for each in workers["listed"]]
    assert listed[:2] == [("900", 950, True), ("700", 800, False)]
    assert len(json.dumps(workers)) < 5000

    assert change(lab.run("pass").record["workers"]) == (0, 0)
    assert len(lab.evaluate("hold({})")) == 16

    workers = lab.run("""
hold({500: 2000})
until(lambda: client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.workers)) < 1000)
""").record["workers"]
    assert workers["counts"] == {"present": 999, "unknown": 0, "joined": 0, "left": 0, "died": 1}
    assert (workers["listed"][0]["name"], workers["listed"][0]["state"]) == ("500", "died")
    assert change(workers)[0] == -100

"""A LocalCluster, whose workers are the kernel's children or its threads."""

import sys

import pytest
from support import MB, python_of
from support.cluster import LOCAL, prepare
from support.records import change
from support.server import IPYKERNEL, Gate, Server

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs Linux's high-water mark.")

KEEP = "x = on(0, make, 300); distributed.wait(x)"


@pytest.fixture
def lab(start_kernel):
    return prepare(start_kernel(python=python_of("frameworks")).front_end())


def test_dask_is_not_imported_and_no_client_is_made(start_kernel):
    lab = start_kernel(python=python_of("frameworks")).front_end()
    assert "workers" not in lab.run("import sys").record
    loaded = "[name for name in sys.modules if 'dask' in name]"
    assert lab.evaluate(loaded) == []
    lab.run("import distributed")
    assert "workers" not in lab.run("pass").record
    assert lab.evaluate("len(distributed.Client._instances)") == 0


def test_children_count_as_workers_and_not_as_the_kernel(lab):
    cluster = f"distributed.LocalCluster(n_workers=2, memory_limit='2GiB', {LOCAL})"
    made = lab.run(f"cluster = {cluster}; client = distributed.Client(cluster); {KEEP}").record
    assert made["workers"]["counts"]["joined"] == 2
    assert made["workers"]["new_children"]
    assert change(made["workers"])[0] > 340
    assert made["cpu"]["peak"] - made["cpu"]["start"] < 100 * MB

    spiked = lab.run("on(1, spike, 300).result()").record
    assert change(spiked["workers"]) == pytest.approx((0, 300), abs=30)
    assert change(spiked["cpu"]) == pytest.approx((0, 0), abs=30)
    assert "new_children" not in spiked["workers"]
    lab.run_silently("import cellmeter")
    assert lab.evaluate("cellmeter.last().workers.peak") == spiked["workers"]["peak"]
    assert lab.evaluate("int(cellmeter.dataframe().workers_peaked.iloc[-1])") > 270 * MB

    lab.configure(daskWorkers=False)
    assert lab.run("pass").record["cpu"]["end"] > spiked["cpu"]["end"] + 340 * MB
    lab.configure()

    restarted = lab.run("""
before = set(client.nthreads())
os.kill(on(1, os.getpid).result(), signal.SIGKILL)
until(lambda: set(client.nthreads()) - before)
on(1, spike, 300).result()""").record
    workers = restarted["workers"]
    assert workers["counts"] == {"present": 2, "unknown": 0, "joined": 1, "left": 0, "died": 1}
    assert workers["limit"] == 4096 * MB
    assert max(change(worker)[1] for worker in workers["listed"]) == pytest.approx(300, abs=30)
    assert change(restarted["cpu"]) == pytest.approx((0, 0), abs=30)

    lab.run_silently("client.close()")
    late = lab.run("client = distributed.Client(cluster.scheduler_address)").record
    assert change(late["cpu"]) == pytest.approx((0, 0), abs=30)
    lab.run("client.close(); cluster.close()")


def test_an_earlier_cluster_counts_as_children_and_unasked_workers_do_not(lab):
    client = f"distributed.Client(n_workers=1, memory_limit='2GiB', {LOCAL})"
    first = lab.run(f"old = client = {client}; {KEEP}").record
    assert lab.run(f"client = {client}").record["workers"]["reason"]["code"] == "workers-late"
    after = lab.run("pass").record
    assert after["workers"]["end"] < 250 * MB
    assert after["cpu"]["end"] > first["cpu"]["end"] + 300 * MB

    relays = "[m for name, m in list(sys.modules.items()) if name.endswith('.relay')]"
    lab.run_silently(f"import sys\nfor relay in {relays}: relay.MAX_ASKED = relay.FEW = 1")
    lab.run("client.cluster.scale(2); client.wait_for_workers(2)")
    lab.run("client.run(lambda dask_worker: dask_worker.periodic_callbacks['heartbeat'].stop())")
    heard = lab.run("x = [on(w, make, 300) for w in (0, 1)]; distributed.wait(x); pass").record
    assert change(heard["workers"])[0] == pytest.approx(600, abs=60)
    assert heard["workers"]["reason"]["code"] == "workers-lagging"
    assert heard["cpu"]["children"]["count"] == after["cpu"]["children"]["count"]
    lab.run("client.close(); old.close()")


def test_threads_count_as_the_kernel_and_leave_its_mark_alone(lab):
    lab.run(f"client = distributed.Client(n_workers=2, processes=False, {LOCAL})")
    record = lab.run("on(0, spike, 300).result()").record
    assert change(record["cpu"])[1] == pytest.approx(300, abs=30)
    assert record["workers"]["reason"]["code"] == "workers-in-kernel"
    assert (record["workers"]["end"], record["workers"]["counts"]["present"]) == (None, 2)

    options = f"n_workers=0, asynchronous=True, {LOCAL}"
    lab.run(f"client.close(); client = await distributed.Client({options})")
    assert lab.run("pass").record["workers"]["reason"]["code"] == "client-asynchronous"


def test_the_watcher_leaves_workers_out_of_all_but_the_pressure():
    server = Server()
    try:
        argv = [python_of("frameworks"), *IPYKERNEL[1:]]
        spec = server.add_kernelspec("dask", argv, env={"MEM_LIMIT": str(250 * MB)})
        kernel = server.start_kernel(spec)
        page = kernel.front_end()
        page.run_silently = lambda code: page.run(code, silent=True, store_history=False)
        prepare(page).run(f"client = distributed.Client(n_workers=1, memory_limit=0, {LOCAL})")
        before = page.run("pass").record

        gate = Gate(server)
        running = page.send(f"{KEEP}\n{gate.code}")
        assert before["workers"]["end"]
        enough = 350 * MB
        live = kernel.wait_for_run(
            running, lambda record: _in_use(record) > enough or record["cpu"]["peak"] > enough
        )
        gate.open()
        assert live["record"]["cpu"]["peak"] < before["cpu"]["end"] + 50 * MB
        assert _in_use(page.finish(running).record) > enough
        page.run("client.close()")
        kernel.close()
    finally:
        server.close()


def _in_use(record):
    """Of MEM_LIMIT, which the worker overfills, so that no other limit is fuller."""
    pressure = record.get("pressure", {})
    return pressure["used"] if pressure.get("source") == "hub" else 0

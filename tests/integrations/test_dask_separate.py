"""A scheduler and workers that were started as programs of their own."""

import json
import signal
import sys
from contextlib import contextmanager

import pytest
from support import MB, TIMEOUT, python_of
from support.cluster import Cluster, prepare, set_budget
from support.kernel import Kernel
from support.records import change
from support.server import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs Linux's high-water mark.")

OPEN_WATCHES = """
def open_watches(dask_worker):
    handlers = [h for name, h in dask_worker.handlers.items() if "cellmeter" in name]
    return sum(len(handler.__self__._trackers) for handler in handlers)
"""
NOTE_REQUESTS = """
sparing = importlib.import_module(_package + ".dask.sparing")
real = sparing.FRESH_SECONDS, sparing.DROP_SECONDS
sparing.FRESH_SECONDS, sparing.DROP_SECONDS = 60, 2
link, requests = _watch._current_link(), []
def ask(*arguments, **request):
    requests.append(request["action"])
    return type(link).ask(link, *arguments, **request)
link.ask = ask
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    cluster.add_worker("a")
    cluster.add_worker("b", "1GiB")
    yield cluster
    cluster.close()


def connected(cluster):
    kernel = Kernel(python=python_of("frameworks"), with_package=False)
    lab = prepare(kernel.front_end())
    lab.run_silently(f"client = distributed.Client({cluster.address!r})\n{OPEN_WATCHES}")
    lab.run_silently("client.wait_for_workers(2); [on(w, spike, 1).result() for w in 'ab']")
    lab.run("pass")
    yield lab
    kernel.close()


shared = pytest.fixture(scope="module", name="shared")(connected)
other = pytest.fixture(scope="module", name="other")(connected)


@pytest.fixture
def lab(shared):
    yield shared
    shared.configure()
    set_budget(shared, TIMEOUT / 2)


@contextmanager
def frozen(program, lab):
    lab.run_silently("client.nthreads()")  # so that no earlier reading stands
    program.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        program.send_signal(signal.SIGCONT)


def by_name(workers):
    return {worker["name"]: worker for worker in workers["listed"]}


def watches_of(lab):
    return lab.evaluate("sum(client.run(open_watches).values())")


def test_a_spike_shows_on_its_worker_and_in_the_sum(lab):
    record = lab.run("on('b', spike, 300).result()").record
    workers, listed = record["workers"], by_name(record["workers"])
    assert change(workers) == pytest.approx((0, 300), abs=30)
    assert change(listed["b"]) == pytest.approx((0, 300), abs=30)
    assert change(listed["a"]) == pytest.approx((0, 0), abs=30)
    assert change(record["cpu"]) == pytest.approx((0, 0), abs=30)
    assert workers["exact"]
    assert [worker["limit"] / MB for worker in (workers, *listed.values())] == [3072, 1024, 2048]
    assert change(lab.run("pass").record["workers"]) == pytest.approx((0, 0), abs=30)
    wait_for(lambda: watches_of(lab) == 0)


@pytest.fixture
def sharing(lab):
    """Readings do not age. It runs a cell just after one that has left its run open."""

    def run(code):
        wait_for(lambda: lab.run("requests.clear()") and lab.evaluate("requests") == [])
        return lab.run(code).record["workers"], lab.evaluate("requests")

    lab.run_silently(NOTE_REQUESTS)
    yield run
    lab.run_silently("del link.ask; sparing.FRESH_SECONDS, sparing.DROP_SECONDS = real")


def test_cells_that_send_nothing_share_a_reading(lab, sharing):
    # The client's own heartbeat may come in between.
    workers, _ = wait_for(lambda: (ran := sharing("pass"))[1] == [] and ran)
    assert (workers["exact"], change(workers)) == (True, (0, 0))
    wait_for(lambda: watches_of(lab) == 0)


@pytest.mark.parametrize(
    "code",
    [
        "on('a', spike, 100).result()",
        "client.run(spike, 100, workers=[address])",
        "second.submit(spike, 100, pure=False).result()",
    ],
)
def test_a_shared_reading_hides_no_spike_and_passes_none_on(lab, sharing, code):
    lab.run_silently("second = distributed.Client(client.scheduler.address, set_as_default=False)")
    lab.run_silently("address = min(client.nthreads())")
    workers, _ = sharing(code)
    assert change(workers)[1] == pytest.approx(100, abs=30)
    assert change(lab.run("pass").record["workers"])[1] < 30
    lab.run_silently("second.close()")


def test_no_reading_is_shared_past_a_del_or_while_a_task_runs(lab, sharing):
    lab.run_silently("x = on('a', make, 1); distributed.wait(x); pass")
    assert sharing("del x")[1][-1:] == ["end"]

    lab.run("gate = distributed.Event(); x = on('a', lambda it: it.wait(), gate)")
    lab.run("until(lambda: any(client.processing().values())); time.sleep(0.05)")
    lab.run("requests.clear()")
    lab.run("pass")
    assert lab.evaluate("requests") == ["end", "start", "end"]
    lab.run("gate.set(); x.result(); del x")


def test_what_is_kept_and_what_is_spilled(lab):
    kept = lab.run("x = on('a', make, 100); distributed.wait(x); pass").record["workers"]
    assert change(kept)[0] == pytest.approx(100, abs=10)
    assert kept["spilled"] == 0
    lab.run_silently("y = on('b', os.urandom, 20 * 2**20); distributed.wait(y); pass")
    spill = "client.run(lambda dask_worker: dask_worker.name == 'b' and dask_worker.data.evict())"
    workers = lab.run(f"{spill}; pass").record["workers"]
    assert by_name(workers)["b"]["spilled"] / MB == pytest.approx(20, abs=1)
    later = lab.run("pass").record["workers"]
    assert (later["spilled"], later["on_disk"]) == (0, workers["spilled"])
    lab.run("del x, y; until(lambda: not any(client.has_what().values()))")


def test_cells_add_nothing_to_the_logs(lab, other, cluster):
    before = [cluster.log(name) for name in ("a", "b", "scheduler")]
    for client in (lab, other) * 3:
        assert client.run("pass").record["workers"]["exact"]
    assert [cluster.log(name) for name in ("a", "b", "scheduler")] == before
    assert before[0].count("install_cellmeter") == 1


def test_another_kernels_cell_does_not_wipe_a_peak(lab, other, tmp_path):
    gate = tmp_path / "gate"
    code = "on('a', spike, 300).result(); print('spiked', flush=True)"
    running = lab.send(f"{code}; until(lambda: os.path.exists({str(gate)!r}))")
    lab.wait_until(lambda: running.stdout)
    assert change(other.run("pass").record["workers"])[1] < 30
    gate.touch()
    assert change(lab.finish(running).record["workers"])[1] == pytest.approx(300, abs=30)


def test_the_workers_marks_are_left_alone_if_asked(lab):
    lab.run("on('a', spike, 300).result()")
    lab.configure(resetHighWaterMark=False)
    assert not lab.run("pass").record["workers"]["exact"]
    status = lab.evaluate("on('a', lambda: open('/proc/self/status').read()).result()")
    assert int(status.split("VmHWM:")[1].split()[0]) > 300 * 1024


def test_the_setting_turns_it_off(lab):
    lab.configure(daskWorkers=False)
    assert "workers" not in lab.run("pass").record


def test_a_frozen_worker_is_unknown_and_the_other_is_not(lab, cluster):
    set_budget(lab, 1)

    def read_while_frozen():
        workers = lab.run("pass").record["workers"]
        return workers["listed"] and by_name(workers)["a"]["exact"] and workers

    with frozen(cluster.programs["b"], lab):
        workers = wait_for(read_while_frozen)
    assert (workers["end"], workers["reason"]["code"]) == (None, "worker-silent")
    assert by_name(workers)["b"]["peak"] is None
    assert workers["counts"]["unknown"] == 1
    wait_for(lambda: watches_of(lab) == 0)
    wait_for(lambda: lab.run("pass").record["workers"]["exact"])


def test_a_frozen_scheduler_is_unknown_until_it_thaws(lab, cluster):
    set_budget(lab, None)
    with frozen(cluster.programs["scheduler"], lab):
        for _ in range(3):
            workers = lab.run("pass").record["workers"]
            assert (workers["end"], workers["reason"]["code"]) == (None, "scheduler-silent")
    set_budget(lab, TIMEOUT / 2)
    assert lab.run("pass").record["workers"]["exact"]
    wait_for(lambda: watches_of(lab) == 0)


def test_workers_that_join_leave_and_die(lab, cluster):
    joining = lab.send("print('begun', flush=True); client.wait_for_workers(4)")
    lab.wait_until(lambda: joining.stdout)
    cluster.add_worker("c")
    cluster.add_worker("d")
    workers = lab.finish(joining).record["workers"]
    assert workers["counts"] == {"present": 4, "unknown": 0, "joined": 2, "left": 0, "died": 0}
    assert (by_name(workers)["c"]["state"], by_name(workers)["c"]["start"]) == ("joined", 0)

    lab.run_silently("get_ipython().run_line_magic('cellmeter', 'text on')")
    result = lab.run(f"""
os.kill({cluster.programs["c"].pid}, signal.SIGKILL)
client.sync(client.scheduler.retire_workers, names=['d'], close_workers=True)
until(lambda: len(client.nthreads()) == 2)""")
    lab.run_silently("get_ipython().run_line_magic('cellmeter', 'reset')")
    workers = result.record["workers"]
    states = {name: worker["state"] for name, worker in by_name(workers).items()}
    assert states == {"a": "stayed", "b": "stayed", "c": "died", "d": "left"}
    assert change(workers)[0] < -40
    assert not workers["exact"]
    assert "･ Workers:" in result.stdout
    assert "1 Dask worker died" in result.stdout


def test_clients_that_close_open_and_are_asynchronous(lab, other, cluster):
    closed = other.run("client.close()").record["workers"]
    assert closed["reason"]["code"] == "client-closed"
    assert "workers" not in other.run("pass").record
    wait_for(lambda: watches_of(lab) == 0)

    connect = f"distributed.Client({cluster.address!r}"
    sampled = "max(client.run(lambda dask_worker: dask_worker.monitor.recent()['memory']).values())"
    late = other.run(f"""client = {connect})
x = on('a', make, 300)
until(lambda: {sampled} > 300 * 2**20)
del x
until(lambda: {sampled} < 300 * 2**20)""").record["workers"]
    assert (late["start"], late["reason"]["code"]) == (None, "workers-late")
    assert late["peak"] - late["end"] > 200 * MB
    assert "127.0.0.1" not in json.dumps(late)

    other.run(f"client.close(); client = await {connect}, asynchronous=True)")
    awaited = other.run("await on('a', spike, 300)").record["workers"]
    assert change(awaited)[1] == pytest.approx(300, abs=30)

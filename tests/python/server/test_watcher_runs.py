"""What the watcher sees of running cells."""

import os
import signal
import sys

import pytest
from support import MB
from support.records import change
from support.server import IPYKERNEL, Gate, grown, take, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Uses Linux's high-water mark.")


def test_a_running_cell_is_reported_so_far(served):
    gate = Gate(served.server)
    page = served.front_end("book")
    result = page.send(f"x = {take(64)}\n{gate.code}", cell_id="first")
    run = served.wait_for_run(result, lambda record: grown(record) > 60)
    record = run.pop("record")
    assert run == {
        "type": "record",
        "request": result.id,
        "notebook": "book",
        "running": True,
        "by_probe": True,
        "dismissed": False,
    }
    assert grown(record) == pytest.approx(64, abs=8)
    assert 0 < record["pressure"]["used"] < record["pressure"]["limit"]
    served.wait_for_run(result, lambda later: later["seconds"] > record["seconds"])

    gate.open()
    own, watched = page.finish(result).record, served.finished(result)["record"]
    same = ("kernel", "run", "cell_id", "source_hash", "started", "execution_count", "status")
    assert [watched[name] for name in same] == [own[name] for name in same]
    for name in ("start", "limit", "limit_source", "metric"):
        assert watched["cpu"][name] == own["cpu"][name]
    assert max(watched["cpu"]["curve"]) == watched["cpu"]["peak"]


def test_a_c_call_that_holds_the_gil_is_sampled(served):
    page = served.front_end()
    pid, pipe = page.kernel_pid, served.server.folder / "pipe"
    os.mkfifo(pipe)
    # Calls through PyDLL keep the GIL, and opening a pipe waits for its other end.
    code = f"import ctypes\nx = {take(64)}\nctypes.PyDLL(None).open({bytes(pipe)!r}, 0)"
    result = page.send(code)
    served.wait_for_run(result, lambda record: grown(record) > 60)
    served.wait_for_samples(pid, 3)
    record = served.run_of(result)["record"]
    pipe.write_text("")
    page.finish(result)  # or the fixture's interrupt lands in ipykernel's own code
    assert grown(record) == pytest.approx(64, abs=8)


def test_a_spike_between_two_samples_is_in_the_curve(served):
    page, before, after = served.front_end(), Gate(served.server), Gate(served.server)
    pid = page.kernel_pid
    hold = served.server.folder / f"hold-{pid}"
    result = page.send(f"{before.code}\nlen({take(128)})\nprint('freed')\n{after.code}")
    served.wait_for_samples(pid, 1)
    hold.touch()
    before.open()
    page.wait_until(lambda: result.stdout)
    hold.unlink()
    served.wait_for_samples(pid, 2)
    cpu = served.run_of(result)["record"]["cpu"]
    assert (max(cpu["curve"]) - cpu["start"]) / MB == pytest.approx(128, abs=8)
    assert (cpu["end"] - cpu["start"]) / MB < 8


def test_child_processes_count(served):
    child = f"x = {take(96)}; import sys; sys.stdin.read()"
    code = (
        "import subprocess, sys\n"
        f"with subprocess.Popen([sys.executable, '-c', {child!r}], stdin=subprocess.PIPE):\n"
        "    while True: __import__('time').sleep(0.01)"
    )
    result = served.front_end().send(code)
    record = served.wait_for_run(result, lambda record: grown(record) > 96)["record"]
    assert grown(record) < 130
    assert record["cpu"]["children"]["count"] == 1
    assert record["cpu"]["children"]["used"] > 90 * MB


def test_an_idle_kernel_is_not_read_and_a_gone_one_leaves_no_thread(server, served, serve):
    page, gate = served.front_end(), Gate(server)
    pid = page.kernel_pid
    threads = server.spy()["threads"]
    result = page.send(gate.code)
    served.wait_until_sampled(result)
    gate.open()
    served.finished(result)

    other = serve()
    busy = other.front_end()
    busy_pid = busy.kernel_pid
    readings = server.spy()["readings"][str(pid)]
    busy.send(Gate(server).code)
    other.wait_for_samples(busy_pid, 5)
    served.report()
    assert server.spy()["readings"][str(pid)] == readings

    other.close()
    wait_for(lambda: server.spy()["threads"] <= threads)
    assert server.request("GET", f"{other.path}/runs")[0] == 404


def test_a_python_kernel_without_the_probe_is_watched_for_those_who_register(server, serve):
    kernel = serve()
    stranger, off, page = kernel.connect(), kernel.connect(), kernel.connect()
    pid = page.kernel_pid
    stranger.run(f"len({take(200)})")
    off.register(enabled=False).run("1")
    assert kernel.report()["runs"] == []

    def run(code, **arguments):
        return kernel.finished(page.run(code, **arguments))

    page.register("book")
    run("1")
    spike = run(f"x = {take(32)}; len({take(64)})")
    record = spike["record"]
    assert (spike["by_probe"], spike["notebook"], record["cell_id"]) == (False, "book", None)
    assert (record["kernel"], record["execution_count"]) == (kernel.report()["kernel"], 4)
    assert change(record["cpu"]) == pytest.approx((32, 64), abs=4)
    assert record["cpu"]["exact"]

    record = run("sum(range(10**7)) / 0", status="error")["record"]
    assert (record["status"], record["error"]) == ("error", "ZeroDivisionError")
    assert record["cpu_seconds"] > 0

    page.register("book", resetHighWaterMark=False)
    run(f"len({take(128)})")
    assert not run(f"len({take(64)})")["record"]["cpu"]["exact"]

    # Registering takes effect on a cell that has begun, though no reading preceded it.
    stranger.run("1")
    result = stranger.send("print('begun')\n" + Gate(server).code)
    stranger.wait_until(lambda: result.stdout)
    stranger.register("late")
    cpu = kernel.wait_for_run(result, lambda record: record["cpu"]["end"])["record"]["cpu"]
    assert (cpu["start"], cpu["reason"]["code"]) == (None, "watched-late")
    os.kill(pid, signal.SIGINT)
    assert kernel.finished(result)["record"]["status"] == "interrupted"


def test_the_mark_is_left_to_the_probe(served):
    served.front_end().run("1")
    page = served.connect().register()
    page.run("%cellmeter off")
    served.finished(page.run(f"len({take(128)})"))
    mark = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) * 1024"
    result = page.run(mark)
    assert result.value - served.finished(result)["record"]["cpu"]["start"] > 120 * MB


def test_a_kernel_that_is_not_the_launched_process_nor_its_child_is_remote(server, serve):
    # As with ssh or docker, the launched process only waits for one that runs elsewhere.
    wrapper = ["sh", "-c", 'trap "" INT; unset JPY_PARENT_PID; ("$@" &) | cat', "sh", *IPYKERNEL]
    kernel = serve(server.add_kernelspec("elsewhere", wrapper))
    remote = {"code": "remote-kernel", "detail": ""}
    result = kernel.connect().register().run("import time; time.sleep(0.2)")
    record = kernel.finished(result)["record"]
    assert (record["cpu"]["end"], record["cpu"]["reason"]) == (None, remote)
    assert record["seconds"] >= 0.2

    # The pid that the probe names is real, but not the server's to read.
    page = kernel.front_end()
    pid = page.kernel_pid
    result = page.run("time.sleep(0.2)")
    assert result.probe_messages[0]["pid"] == pid
    assert kernel.report()["reason"] == remote
    assert str(pid) not in server.spy()["readings"]


def test_a_flood_of_output_and_malformed_messages_do_no_harm(served):
    page, gate = served.front_end(), Gate(served.server)
    page.run("%cellmeter off")
    code = """
kernel = get_ipython().kernel
def send(kind, content):
    kernel.session.send(kernel.iopub_socket, kind, content, parent=kernel.get_parent())
for data in None, {"type": "start"}, {"type": "start", "pid": "1", "start": {"cpu": 1}}:
    send("comm_msg", {"comm_id": "cellmeter", "data": data})
for _ in range(2000):
    send("stream", {"name": "stdout", "text": "."})
"""
    malformed = page.send(code)
    page.send("%cellmeter on")
    result = page.send(gate.code)
    served.wait_until_sampled(result)
    assert served.run_of(malformed) is None

"""A kernel's last words."""

import sys

import pytest
from support import MB
from support.cgroup import joining
from support.server import IPYKERNEL, Gate, grown, take, wait_for

from cellmeter.server.validation import read_lines_slot

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Uses Linux's signals.")

NO_CORE_FILE = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))"
KILL = "import os; os.kill(os.getpid(), 9)"


def death(signal=None, exit_code=None, out_of_memory=False):
    return {"signal": signal, "exit_code": exit_code, "out_of_memory": out_of_memory}


def restarted(kernel, before):
    """A page, once the kernel has another process than in the report `before`."""
    wait_for(lambda: kernel.report()["kernel"] != before["kernel"])
    kernel.disconnect_all()
    return kernel.front_end()


def test_each_death_is_told_and_outlasts_the_restart(server, serve):
    kernel, gate = serve(), Gate(server)
    page, before = kernel.front_end(), kernel.report()
    killed = page.send(f"x = {take(64)}\n{gate.code}\n{KILL}", cell_id="killed")
    seen = kernel.wait_for_run(killed, lambda record: grown(record) > 60)["record"]
    kernel.disconnect_all()
    gate.open()
    page = restarted(kernel, before)
    record = kernel.finished(killed)["record"]
    assert (record["status"], record["cell_id"]) == ("died", "killed")
    assert record["death"] == death("SIGKILL")
    assert record["seconds"] > 0
    assert max(record["cpu"]["curve"]) == record["cpu"]["peak"] >= seen["cpu"]["end"]
    assert not record["cpu"]["exact"]

    for code, expected in [
        (f"{NO_CORE_FILE}\nimport ctypes; ctypes.string_at(0)", death("SIGSEGV")),
        ("import os; os._exit(3)", death(exit_code=3)),
    ]:
        before, gate = kernel.report(), Gate(server)
        result = page.send(f"{gate.code}\n{code}", cell_id=code)
        wait_for(lambda result=result: kernel.run_of(result))
        gate.open()
        page = restarted(kernel, before)
        assert kernel.finished(result)["record"]["death"] == expected

    page.run("1", cell_id="killed")
    wait_for(lambda: kernel.run_of(killed)["dismissed"])
    assert not kernel.run_of(result)["dismissed"]


def test_a_run_and_a_death_name_their_line(server, serve):
    kernel, gate = serve(), Gate(server)
    page, before = kernel.front_end(), kernel.report()
    result = page.send(f"\n{gate.code}\nx = 1\n{KILL}\nx = 2", cell_id="own")
    live = kernel.wait_for_run(result, lambda record: record.get("place", {}).get("first") == 3)
    cell = {"execution_count": None, "cell_id": "own", "source_hash": live["record"]["source_hash"]}
    assert live["record"]["place"] == {"first": 3, "last": 3, "blank_lines": 1, **cell}
    gate.open()
    page = restarted(kernel, before)
    assert kernel.finished(result)["record"]["place"] == {
        **live["record"]["place"],
        "first": 5,
        "last": 5,
    }

    gate = Gate(server)
    result = page.send(gate.code)
    kernel.wait_for_run(result, lambda record: "place" in record)
    gate.open()
    assert "place" not in kernel.finished(result)["record"]


@pytest.mark.parametrize(
    "told",
    [
        None,
        [1, 1],
        [0, 1, [1, "a", "0123abcd", 0]],
        [2, 1, [1, "a", "0123abcd", 0]],
        [1, 1.5, [1, "a", "0123abcd", 0]],
        [1, 1, ["1", "a", "0123abcd", 0]],
        [1, 1, [1, ["a"], "0123abcd", 0]],
        [1, 1, [1, "a", "source", 0]],
        [1, 1, [1, "a", "0123abcd", -1]],
    ],
)
def test_what_is_no_place_is_left_out(told):
    assert read_lines_slot({"1": told}) == {}


def test_a_wrapper_script_hides_neither_the_memory_nor_the_signal(server, serve):
    wrapper = ["sh", "-c", '"$@"; exit $?', "sh", *IPYKERNEL]
    kernel, gate = serve(server.add_kernelspec("wrapped", wrapper)), Gate(server)
    page = kernel.connect().register()
    kernel.finished(page.run("1"))
    result = page.send(f"x = {take(64)}\n{gate.code}\n{KILL}")
    record = kernel.wait_for_run(result, lambda record: grown(record) > 60)["record"]
    assert "children" not in record["cpu"]
    gate.open()
    assert kernel.finished(result)["record"]["death"] == death("SIGKILL")


def test_a_restart_by_the_user_is_no_death(server, serve):
    kernel = serve()
    page, before = kernel.front_end(), kernel.report()
    # Deaf to the interrupt and to the request to shut down, so the server has to kill it.
    page.run("import ctypes, signal")
    deaf = "signal.signal(signal.SIGINT, signal.SIG_IGN)"
    result = page.send(f"{deaf}\nx = {take(64)}\nctypes.PyDLL(None).pause()")
    kernel.wait_for_run(result, lambda record: grown(record) > 60)
    kernel.act("restart")
    page = restarted(kernel, before)
    assert kernel.run_of(result) is None

    before = kernel.report()
    result = page.send(Gate(server).code)
    kernel.wait_until_sampled(result)
    kernel.act("restart")
    wait_for(lambda: kernel.report()["kernel"] != before["kernel"])
    assert kernel.run_of(result) is None


@pytest.fixture
def cgroup(limit_memory):
    return limit_memory(256 * MB)


def test_a_real_limit(cgroup, server, serve):
    kernel = serve(server.add_kernelspec("in-cgroup", joining(cgroup, IPYKERNEL)))
    page, gate = kernel.front_end(guardPercent=60), Gate(server)
    record = kernel.finished(page.send(f"x = {take(128)}\n{gate.code}"))["record"]
    assert (record["status"], record["guard"]["option"]) == ("interrupted", "guardPercent")
    assert (record["pressure"]["source"], record["pressure"]["limit"]) == ("cgroup", 256 * MB)

    before = kernel.report()
    page.run("%cellmeter guardPercent off")
    # A kill in a cell's first milliseconds can lose the news that it had begun.
    result = page.send(f"{gate.code}\ny = {take(512)}")
    kernel.wait_until_sampled(result)
    gate.open()
    page = restarted(kernel, before)
    record = kernel.finished(result)["record"]
    assert record["death"] == death("SIGKILL", out_of_memory=True)
    assert (record["cpu"]["limit"], record["cpu"]["limit_source"]) == (256 * MB, "cgroup")

    # That kill is no evidence for the next death.
    gate = Gate(server)
    result = page.send(f"{gate.code}\n{KILL}")
    wait_for(lambda: kernel.run_of(result))
    gate.open()
    assert kernel.finished(result)["record"]["death"] == death("SIGKILL")


def test_a_spike_on_an_earlier_line_is_in_the_live_peak_and_in_a_dead_cells(server, serve):
    kernel, gate = serve(), Gate(server)
    page = kernel.front_end()
    spikes = "".join(f"len({take(size)})\n" for size in (32, 64, 16))
    result = page.send(f"{spikes}{gate.code}\nos.kill(os.getpid(), 9)")

    def rise(record):
        return (record["cpu"]["peak"] - record["cpu"]["start"]) / MB

    kernel.wait_for_run(result, lambda record: rise(record) > 63)
    gate.open()
    record = kernel.finished(result)["record"]
    assert (record["status"], rise(record)) == ("died", pytest.approx(64, abs=3))

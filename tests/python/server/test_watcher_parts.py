"""The watcher's parts that need no server."""

import asyncio
import logging
import random
import time
from types import SimpleNamespace

import pytest
import zmq
from jupyter_client.session import Session

from cellmeter.probe.options import DEFAULTS
from cellmeter.probe.system.limit import Cgroup
from cellmeter.server import iopub
from cellmeter.server.runs import finished_runs
from cellmeter.server.runs.curve import Curve
from cellmeter.server.runs.joiner import Joiner
from cellmeter.server.runs.watched_run import Execution, WatchedRun
from cellmeter.server.sampling import death, pace
from cellmeter.server.validation import InvalidError, read_registration, read_start_message


@pytest.mark.parametrize("seconds", [1, 100, 100_000])
def test_a_curve_is_bounded_and_keeps_its_peak_in_place(seconds):
    curve, numbers = Curve(), random.Random(0)
    for step in range(1000):
        curve.add(seconds * step / 1000, numbers.randrange(100), spike=500 * (step == 250))
    assert 20 <= len(curve.points) <= 60
    assert curve.points.count(500) == 1
    assert curve.points.index(500) / len(curve.points) == pytest.approx(0.25, abs=0.05)


def test_a_span_without_a_reading_repeats_the_last_reading_and_not_its_spike():
    curve = Curve()
    curve.add(0, 10, spike=50)
    curve.add(0.16, 20)
    assert curve.points == [50, 10, 10, 20]


@pytest.mark.parametrize(("cost", "pause"), [(0.0001, 0.05), (0.02, 2)])
@pytest.mark.parametrize("cpu_clock", ["thread_time", "process_time"])  # old Macs lack the first
def test_costly_work_is_done_less_often(monkeypatch, cost, pause, cpu_clock):
    times = iter([7, 7 + cost])
    clock = SimpleNamespace(monotonic=lambda: 100, **{cpu_clock: lambda: next(times)})
    monkeypatch.setattr(pace, "time", clock)
    sampling = pace.Pace(0.01)
    with sampling.spending(0.05):
        pass
    assert sampling.due == pytest.approx(100 + pause)


def test_only_a_recent_kill_in_the_cgroup_is_evidence(tmp_path, monkeypatch):
    now = [0]
    monkeypatch.setattr(death, "time", SimpleNamespace(monotonic=lambda: now[0]))

    def is_out_of_memory(code):
        return death.describe_death(code, kills, wrapped=False)["out_of_memory"]

    (tmp_path / "memory.events").write_text("oom 0\noom_kill 4\n")
    kills = death.KillCounter([Cgroup(2, str(tmp_path))])
    assert not is_out_of_memory(-9)
    (tmp_path / "memory.events").write_text("oom 0\noom_kill 5\n")
    for now[0] in (1, 2):
        kills.note()
    assert is_out_of_memory(-9)
    assert not is_out_of_memory(-11)
    for now[0] in (3, 4):
        kills.note()
    assert not is_out_of_memory(-9)


def test_the_log_is_bounded_and_keeps_a_death():
    runs = finished_runs.FinishedRuns()
    for number in range(finished_runs.MAX_KEPT + 10):
        identity = {"kernel": "k", "run": number, "cell_id": str(number)}
        run = WatchedRun(Execution({"msg_id": str(number)}, time.time()), None, identity, DEFAULTS)
        if number == 0:
            run.die({"signal": "SIGKILL"})
        runs.add(run)
    kept = [message["record"]["run"] for _, message in runs.after(0)]
    assert kept == [0, *range(11, finished_runs.MAX_KEPT + 10)]


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("pid", -1),
        ("hub_limit", 1.5),
        ("start.run", True),
        ("start.source_hash", "<b>"),
        ("start.started", float("nan")),
        ("start.cell_id", "x" * 5000),
        ("start.cpu.start", 2**60),
        ("start.cpu.reason", {"code": 1}),
        ("start.gpus", [{"driver": {"scope": "all"}}]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_start_message_is_checked(lab, path, value):
    message = lab.run("1").probe_messages[0]
    read_start_message(message)
    *parents, name = path.split(".")
    part = message
    for parent in parents:
        part = part[parent]
    part[name] = value
    with pytest.raises(InvalidError):
        read_start_message(message)


def test_messages_can_wait_only_after_a_run_that_the_probe_announced(lab):
    clients = {"page": read_registration({"client": "page"})}
    kernel = SimpleNamespace(
        log=finished_runs.FinishedRuns(), clients=clients, is_python=True, is_stopping=False
    )
    joiner = Joiner(kernel, lambda _: None)

    def can_wait_after(probe_messages):
        parent = {"msg_id": "request", "msg_type": "execute_request", "session": "page"}
        for kind, content in [
            ("status", {"execution_state": "busy"}),
            ("execute_input", {"code": "1", "execution_count": 1}),
            *(("comm_msg", {"comm_id": "cellmeter", "data": data}) for data in probe_messages),
            ("status", {"execution_state": "idle"}),
        ]:
            joiner.on_message(iopub.Message(kind, parent, content, None))
        return joiner.can_wait()

    announced = lab.run("1").probe_messages
    assert not joiner.can_wait()
    assert [can_wait_after(each) for each in ([], announced, [])] == [False, True, False]


def listen(session, scenario, *, can_wait=False):
    """Runs the scenario with a function that publishes a status, and returns what was heard."""
    heard = []

    async def run(context):
        with context.socket(zmq.XPUB) as kernel:
            kernel.bind("inproc://iopub")
            socket = context.socket(zmq.SUB)
            socket.connect("inproc://iopub")
            manager = SimpleNamespace(session=session, connect_iopub=lambda: socket)
            listener = iopub.Listener(manager, heard.append, lambda: can_wait, logging.getLogger())
            socket.subscribe(b"")
            kernel.recv()
            request = session.msg("execute_request")

            def publish(state, sender=session):
                if state in ("start", "record"):
                    content = {"comm_id": "cellmeter", "data": {"type": state}}
                    sender.send(kernel, "comm_msg", content, parent=request)
                else:
                    sender.send(kernel, "status", {"execution_state": state}, parent=request)

            async def until_heard(count):
                while len(heard) < count:
                    await asyncio.sleep(0.001)

            try:
                await scenario(publish, until_heard, listener)
            finally:
                listener.close()

    with zmq.Context() as context:
        asyncio.run(asyncio.wait_for(run(context), 60))
    return [each.content.get("execution_state") or each.content["data"]["type"] for each in heard]


def test_a_message_under_another_key_is_ignored():
    async def scenario(publish, until_heard, _):
        publish("busy", Session(key=b"wrong"))
        publish("idle")
        await until_heard(1)

    assert listen(Session(key=b"right"), scenario) == ["idle"]


@pytest.mark.parametrize(("can_wait", "heard"), [(True, ["busy"]), (False, ["busy", "idle"])])
def test_only_a_listener_that_can_wait_pauses_as_a_request_begins(monkeypatch, can_wait, heard):
    monkeypatch.setattr(iopub, "PAUSE_SECONDS", 3600)

    async def scenario(publish, until_heard, _):
        publish("busy")
        publish("idle")
        await until_heard(len(heard))
        await asyncio.sleep(0.05)

    assert listen(Session(), scenario, can_wait=can_wait) == heard


def test_a_pause_can_be_ended_at_once(monkeypatch):
    monkeypatch.setattr(iopub, "PAUSE_SECONDS", 3600)

    async def scenario(publish, until_heard, listener):
        publish("busy")
        await until_heard(1)
        publish("idle")
        listener.resume()

    assert listen(Session(), scenario, can_wait=True) == ["busy", "idle"]


@pytest.mark.parametrize(("resumes", "heard"), [(False, []), (True, ["record", "idle"])])
def test_a_record_waits_while_the_cells_last_messages_go_to_the_page(monkeypatch, resumes, heard):
    monkeypatch.setattr(iopub, "PAUSE_SECONDS", 3600)

    async def scenario(publish, until_heard, listener):
        publish("start")
        await until_heard(1)  # the guard must not wait
        publish("record")
        publish("idle")
        await asyncio.sleep(0.05)
        if resumes:
            listener.resume()
            await until_heard(3)

    assert listen(Session(), scenario, can_wait=True) == ["start", *heard]


def test_what_comes_during_a_pause_and_after_it_is_heard():
    async def scenario(publish, until_heard, _):
        for turn in range(1, 4):
            for state in ["busy", "idle"] * 50:
                publish(state)
            await until_heard(turn * 100)

    assert listen(Session(), scenario, can_wait=True) == ["busy", "idle"] * 150

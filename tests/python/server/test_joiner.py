"""A run's messages and samples reach the watcher in every order, with any of them lost."""

import contextlib
import itertools
import time
from types import SimpleNamespace

import pytest
from support.records import FORMATS

from cellmeter.probe.system.pressure import Pressure
from cellmeter.probe.system.tree_reading import TreeReading
from cellmeter.server.iopub import Message
from cellmeter.server.runs.finished_runs import FinishedRuns
from cellmeter.server.runs.joiner import Joiner
from cellmeter.server.sampling.kernel_reader import Sample
from cellmeter.server.sampling.sampler import Rest
from cellmeter.server.validation import read_registration

RECORD = FORMATS["records"][0]["record"]
START = {**RECORD, "kernel": "probe", "cpu": {**RECORD["cpu"], "start": 10}, "gpus": []}
DEATH = {"signal": "SIGKILL", "exit_code": None, "out_of_memory": True}
IOPUB = {
    "busy": ("status", {"execution_state": "busy"}),
    "input": ("execute_input", {"code": "train()", "execution_count": 1}),
    "start": ("comm_msg", {"type": "start", "notebook": "notebook", "start": START}),
    "error": ("error", {"ename": "ValueError"}),
    "record": ("comm_msg", {"type": "record", "notebook": "notebook", "record": RECORD}),
    "idle": ("status", {"execution_state": "idle"}),
}


def reading(used):
    return Sample(time.monotonic(), TreeReading(used, used, None, 0, 0), "rss", None, None)


class ManualSampler:
    """Reads only when the test says so."""

    def __init__(self):
        self.interval = self.stillness = None
        self.rests_due = []

    def locate(self, *_):
        pass

    def read_remains(self):
        return None

    def sample_every(self, seconds, **_):
        self.interval = seconds

    def take_rest(self, _, done):
        self.rests_due.append(done)

    def close(self):
        self.interval = None
        self.rests_due.clear()


class Watch:
    """A real joiner that has been through `order`."""

    def __init__(self, order, *, is_python=True):
        self.order = order
        self.sampler = ManualSampler()
        self.kernel = SimpleNamespace(
            log=FinishedRuns(),
            clients={},
            is_python=is_python,
            is_stopping=False,
            catch_up=lambda: None,
            note_running=lambda _: None,
            note_sample=lambda *_: None,
        )
        self.joiner = Joiner(self.kernel, lambda _: self.sampler)
        for name in order:
            self.hear(name) if name in IOPUB else getattr(self, name)()

    def hear(self, name, request="run"):
        kind, content = IOPUB[name]
        if kind == "comm_msg":
            content = {"comm_id": "cellmeter", "data": content}
        parent = {"msg_id": request, "msg_type": "execute_request", "session": "page"}
        self.joiner.on_message(Message(kind, parent, content, None))

    def sample(self):
        self.joiner.on_sample(reading(50))

    def rest(self):
        while self.sampler.rests_due:
            self.sampler.rests_due.pop(0)(Rest(reading(20), reading(20), None))

    def register(self):
        client = read_registration({"client": "page", "notebook": "notebook"})
        self.kernel.clients["page"] = client
        self.kernel.log.adopt(client)
        self.joiner.register(client)

    def death(self):
        self.joiner.note_death(DEATH, time.monotonic())

    def next_cell(self):
        for name in ("busy", "input", "idle"):
            self.hear(name, request="next")
        self.rest()

    def after(self, first):
        """What came after that, or nothing if it was lost."""
        return self.order[self.order.index(first) + 1 :] if first in self.order else ()

    def during(self, first, *ends):
        return tuple(itertools.takewhile(lambda name: name not in ends, self.after(first)))

    def finished(self):
        """Also checks that nothing is left running, or being sampled."""
        assert (self.joiner.runs, self.sampler.interval) == ({}, None)
        runs = [run for _, run in self.kernel.log.after(0) if run["request"] == "run"]
        assert not any(run["running"] for run in runs)
        return runs


def orders_of(*names):
    for count in range(len(names) + 1):
        yield from itertools.permutations(names, count)


@contextlib.contextmanager
def naming(order):
    try:
        yield
    except Exception as error:
        raise AssertionError(f"After: {', '.join(order)}") from error


@pytest.mark.parametrize("ending", ["next_cell", "death"])
def test_a_probes_run_is_kept_once_if_it_was_sampled_or_died(ending):
    for order in orders_of("busy", "input", "start", "record", "idle", "sample"):
        with naming(order):
            watch = Watch(order)
            is_running = "start" in order and not {"record", "idle"} & set(watch.after("start"))
            was_sampled = "sample" in watch.during("start", "record", "idle")
            assert list(watch.joiner.runs) == ["run"] * is_running
            assert bool(watch.sampler.interval) == is_running

            getattr(watch, ending)()
            died = is_running and ending == "death"
            runs = watch.finished()
            assert len(runs) == (was_sampled or died)
            for run in runs:
                record = run["record"]
                assert (run["by_probe"], run["notebook"]) == (True, "notebook")
                assert (record["kernel"], record["cpu"]["start"]) == ("probe", 10)
                assert record["cpu"]["peak"] == (50 if was_sampled else 10)
                assert record["status"] == ("died" if died else "ok")
                assert record.get("death") == (DEATH if died else None)


@pytest.mark.parametrize("ending", ["next_cell", "death"])
@pytest.mark.parametrize("is_python", [True, False])
def test_without_a_probe_the_watcher_makes_the_run(is_python, ending):
    for order in orders_of("input", "error", "idle", "sample", "rest", "register"):
        with naming(order):
            watch = Watch(order, is_python=is_python)
            has_ended = "idle" in watch.after("input")
            # A Python kernel is left to its probe until a client asks, which it may do in mid-run.
            was_asked = "register" in order and not (
                has_ended and "register" in watch.after("idle")
            )
            is_watched = "input" in order and (was_asked or not is_python)
            assert bool(watch.sampler.interval) == (is_watched and not has_ended)

            getattr(watch, ending)()
            runs = watch.finished()
            assert len(runs) == is_watched
            for run in runs:
                record, while_open = run["record"], watch.during("input", "idle")
                died = ending == "death" and not has_ended
                assert (run["by_probe"], record["kernel"]) == (False, watch.joiner.id)
                assert run["notebook"] == ("notebook" if "register" in order else None)
                assert record["status"] == (
                    "died" if died else "error" if "error" in while_open else "ok"
                )
                was_sampled = "sample" in while_open and (
                    not is_python or "sample" in watch.after("register")
                )
                assert (record["cpu"]["peak"] == 50) == was_sampled
                if ending == "next_cell":
                    assert record["cpu"]["end"] == 20


@pytest.mark.parametrize("ending", ["record", "death"])
def test_a_repeated_reading_carries_the_curve_and_a_deaths_time_to_the_end(ending):
    watch = Watch(("start", "sample"))
    began = watch.joiner.runs["run"].began
    watch.sampler.stillness = SimpleNamespace(repeated=reading(50)._replace(at=began + 2.92))
    watch.hear(ending) if ending in IOPUB else watch.death()
    (run,) = watch.finished()
    curve = run["record"]["cpu"]["curve"]
    assert (len(curve), curve[-1]) == (59, 50)
    assert ending == "record" or run["record"]["seconds"] == pytest.approx(2.92)


@pytest.mark.parametrize(
    ("holds", "percent", "is_still"), [(True, 49, True), (True, 50, False), (False, 1, False)]
)
def test_a_page_may_ask_less_often_only_far_from_the_limit(holds, percent, is_still):
    watch = Watch(("start",))
    watch.joiner.on_sample(reading(50)._replace(pressure=Pressure(percent, 100, "cgroup")))
    watch.sampler.stillness = SimpleNamespace(holds=holds)
    assert watch.joiner.is_still == is_still


def test_a_sample_is_not_held_against_a_run_whose_end_was_waiting_to_be_heard():
    watch = Watch(("start",))
    watch.kernel.catch_up = lambda: watch.hear("record")
    watch.sample()
    assert watch.finished() == []


def test_the_probes_start_takes_over_a_run_that_the_watcher_began():
    """IOPub may lose messages, but keeps their order."""
    names = ("busy", "input", "start", "sample", "record", "idle")
    for kept in itertools.product((True, False), repeat=len(names)):
        order = ("register", *itertools.compress(names, kept), "next_cell")
        with naming(order):
            watch = Watch(order)
            if "start" in order:
                sources = ["probe"] * ("sample" in order)
            else:
                sources = [watch.joiner.id] * ("input" in order)
            assert [run["record"]["kernel"] for run in watch.finished()] == sources

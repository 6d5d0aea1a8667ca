"""One run gives one record, whatever the cell does."""

import os
import zlib

import pytest
from support import TIMEOUT

posix_only = pytest.mark.skipif(os.name != "posix", reason="Needs fork or signals.")


def outcome(result):
    return result.record["status"], result.record["error"]


def hash_of(source):
    return f"{zlib.crc32(source.encode()):08x}"


def test_the_messages_say_which_run_they_belong_to(lab):
    first, second = lab.run("1", cell_id="one"), lab.run("2", cell_id="two")
    record = second.record
    assert (record["cell_id"], record["source_hash"]) == ("two", hash_of("2"))
    assert record["execution_count"] == second.reply["execution_count"]
    assert record["run"] == first.record["run"] + 1
    assert record["kernel"] == lab.call("hello")["kernel"]
    for name in "kernel", "run", "cell_id", "source_hash", "started":
        assert second.start[name] == record[name]
    assert second.start["cpu"]["start"] == record["cpu"]["start"]
    for message in second.probe_messages:
        assert (message["request"], message["notebook"]) == (second.id, "notebook")
        assert "state" not in message  # nbclient would take it for a widget's


def test_every_client_gets_the_record(lab, plain):
    result = lab.run("pass")
    seen = plain.result_of(result.id)
    plain.wait_until(lambda: seen.is_idle)
    assert seen.record == result.record


@pytest.mark.parametrize("cell_id", [None, 7, ["a"]], ids=repr)
def test_a_cell_without_a_usable_id_is_recorded_without_one(lab, cell_id):
    assert lab.run("pass", cell_id=cell_id).record["cell_id"] is None


@pytest.mark.parametrize("code", ["", " \n\t"], ids=repr)
def test_a_blank_cell_is_not_a_run(lab, code):
    before = lab.run("pass").record["run"]
    result = lab.run(code)
    assert (result.kinds, result.outputs) == ([], [])
    assert lab.run("pass").record["run"] == before + 1


@pytest.mark.parametrize(
    "code",
    [
        "# only a comment",
        "import asyncio\nawait asyncio.sleep(0)",
        "%%capture\nprint(1)",
        "%%capture\n%%capture\nprint(1)",
        "%%capture\n1 / 0",
        "%%time\nx = 1",
        "%timeit -n1 -r2 pass",
        "!echo hello",
        "%reset -f",
        "get_ipython().run_cell('1 / 0'); get_ipython().run_cell(''); pass",
        "await get_ipython().run_cell_async('1', transformed_cell='1'); pass",
        # A thread that stayed would make the lines of later tests inexact.
        """import asyncio, concurrent.futures
with concurrent.futures.ThreadPoolExecutor() as pool:
    await asyncio.wrap_future(pool.submit(get_ipython().run_cell, '1'))""",
    ],
)
def test_a_cell_gives_one_record(lab, code):
    result = lab.finish(lab.send(code))
    assert outcome(result) == ("ok", None)
    assert result.record["source_hash"] == hash_of(code)
    assert outcome(lab.run("pass")) == ("ok", None)


def test_a_nested_cell_does_not_end_the_run(lab):
    code = "import time\nget_ipython().run_cell('pass')\ntime.sleep(0.05)"
    assert lab.run(code).record["seconds"] >= 0.05


@pytest.mark.parametrize("name", ["script.py", "script.ipy"])
def test_running_a_script_gives_one_record(lab, name):
    (lab.kernel.folder / name).write_text("answer = 42\n")
    assert outcome(lab.run(f"%run {name}")) == ("ok", None)
    assert lab.evaluate("answer") == 42


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("def broken(:", "SyntaxError"),
        ("if True:\n    x = 1\n  y = 2", "IndentationError"),
        ("1 / 0", "ZeroDivisionError"),
        ("%%time\n1 / 0", "ZeroDivisionError"),
        ("import asyncio\nawait asyncio.sleep(0)\n1 / 0", "ZeroDivisionError"),
        ("%no_such_magic", "UsageError"),
        ("raise SystemExit(1)", "SystemExit"),
        ("class Empty(Exception):\n    def __len__(self): return 0\nraise Empty", "Empty"),
    ],
)
def test_a_failing_cell_gives_a_record_with_its_error(lab, code, error):
    assert outcome(lab.finish(lab.send(code))) == ("error", error)


@posix_only
@pytest.mark.parametrize(
    "wait",
    [
        "print('waiting', flush=True)\nwhile True: time.sleep(0.01)",
        "print('waiting', flush=True)\nwhile True: await asyncio.sleep(0.01)",
    ],
    ids=["blocking", "await"],
)
def test_an_interrupted_cell_gives_a_record(lab, wait):
    assert lab.interrupt(f"import asyncio, time\n{wait}").record["status"] == "interrupted"
    assert outcome(lab.run("pass")) == ("ok", None)


def test_cells_skipped_after_an_error_give_nothing(lab):
    code = "from support.inside import wait_for_file\nwait_for_file('queued')\n1 / 0"
    subshell = lab.create_subshell()
    failing, skipped = lab.send(code, stop_on_error=True), lab.send("pass")
    # This takes the same socket, so the cell before it has arrived by the time that it runs.
    lab.run_silently("open('queued', 'w').close()", subshell=subshell)
    assert outcome(lab.finish(failing)) == ("error", "ZeroDivisionError")
    assert (lab.finish(skipped).reply["status"], skipped.kinds) == ("aborted", [])
    while lab.finish(lab.send("pass")).reply["status"] == "aborted":
        pass


@pytest.mark.parametrize("code", ["x = 1", "get_ipython().run_cell('x = 1'); pass"])
def test_requests_that_are_not_cells_give_nothing(lab, code):
    assert lab.run_silently(code).kinds == []
    assert lab.run(code, cell_id=None, store_history=False).kinds == []


@pytest.mark.parametrize("on_subshell", [False, True])
def test_widget_messages_neither_start_nor_end_a_run(lab, on_subshell):
    lab.run("""
import asyncio, ipywidgets
slider = ipywidgets.IntSlider()
slider.observe(lambda _: get_ipython().run_cell("moved = slider.value"), "value")
""")
    comm_id = lab.evaluate("slider.model_id")
    subshell = lab.create_subshell() if on_subshell else None

    def move(value):
        data = {"method": "update", "state": {"value": value}, "buffer_paths": []}
        return lab.send_message("comm_msg", {"comm_id": comm_id, "data": data}, subshell=subshell)

    while_idle = move(1)
    lab.wait_until(lambda: while_idle.is_idle)
    code = "while moved != 2: await asyncio.sleep(0.01)\nawait asyncio.sleep(0.05)"
    cell = lab.send(code)
    lab.wait_until(lambda: cell.kinds)
    during_the_cell = move(2)
    assert outcome(lab.finish(cell)) == ("ok", None)
    assert cell.record["seconds"] >= 0.04
    assert (while_idle.kinds, during_the_cell.kinds) == ([], [])


def test_a_widget_message_handled_inside_the_cell_does_not_take_its_record(lab):
    # What jupyter-ui-poll does: the kernel's current request changes in mid-cell.
    code = """
kernel = get_ipython().kernel
kernel.set_parent([], kernel.session.msg("comm_msg", {}))
get_ipython().events.trigger("pre_execute")
get_ipython().run_cell("pass")
get_ipython().events.trigger("post_execute")
"""
    result = lab.send(code)
    lab.wait_until(lambda: "record" in result.kinds)
    assert result.record["source_hash"] == hash_of(code.strip())


def test_autoreload_leaves_the_probe_working(start_kernel):
    lab = start_kernel().front_end()
    lab.run("%load_ext autoreload\n%autoreload 2\n%load_ext cellmeter")
    result = lab.run("%cellmeter seed 1")
    assert (outcome(result), result.outputs) == (("ok", None), [])
    result = lab.run("pass")
    assert (result.record["seed"], result.outputs) == (1, [])


@posix_only
def test_a_forked_child_that_ends_the_cell_makes_no_record(lab):
    code = """
import os, warnings
def count_runs(): return len(get_ipython()._cellmeter_probe.call({"op": "history"})["runs"])
before = count_runs()
with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    child = os.fork()
if child == 0:
    get_ipython().events.register("post_run_cell", lambda _: os._exit(count_runs() - before))
else:
    assert os.waitpid(child, 0)[1] == 0
"""
    assert outcome(lab.run(code)) == ("ok", None)
    assert lab.run("pass").kinds == ["start", "record"]


def test_start_arrives_even_if_the_kernel_never_runs_again(start_kernel):
    lab = start_kernel().front_end()
    # On a loaded machine the usual bound could pass before the IOPub thread gets a core.
    lab.run_silently(
        "import ctypes; from support.inside import probe_module\n"
        "probe_module('runs.channel').FLUSH_TIMEOUT = 60"
    )
    # As in a crash, the IOPub thread never runs again: this keeps the GIL until the kernel is
    # killed. ZeroMQ's own thread does not need it.
    result = lab.send("ctypes.PyDLL(None).pause()", cell_id="fatal")
    lab.wait_until(lambda: result.kinds)
    assert result.start["cell_id"] == "fatal"
    assert result.start["cpu"]["start"] > 0


def test_start_arrives_even_if_the_iopub_thread_sleeps_with_work_waiting(start_kernel):
    lab = start_kernel().front_end()
    lab.run_silently(
        "import ctypes, time; from support.inside import probe_module\n"
        "probe_module('runs.channel').FLUSH_TIMEOUT = 60\n"
        "def leave_work(_):\n"
        "    events = get_ipython().kernel.iopub_thread._events\n"
        "    time.sleep(0.5)  # for the thread to send what it has, and go to sleep\n"
        "    events.append(lambda: None)\n"
        "get_ipython().events.callbacks['pre_run_cell'].insert(0, leave_work)"
    )
    result = lab.send("ctypes.PyDLL(None).pause()", cell_id="fatal")
    lab.wait_until(lambda: result.kinds)
    assert result.start["cell_id"] == "fatal"


def test_the_record_does_not_wait_for_a_later_hook(start_kernel):
    lab = start_kernel().front_end()
    hang = "lambda _: __import__('time').sleep(1000)"
    result = lab.send(f"get_ipython().events.register('post_run_cell', {hang})")
    lab.wait_until(lambda: "record" in result.kinds)
    assert (outcome(result), result.is_idle) == (("ok", None), False)


def test_the_messages_have_the_headers_that_the_kernel_gives_its_own(lab):
    request, headers = lab.send("pass"), []
    while len(headers) < 5:
        message = lab._client.get_iopub_msg(timeout=TIMEOUT)
        if message["parent_header"].get("msg_id") == request.id:
            headers.append(message["header"])
    kinds, ids, dates = (
        [header.pop(name) for header in headers] for name in ("msg_type", "msg_id", "date")
    )
    assert kinds == ["status", "execute_input", "comm_msg", "comm_msg", "status"]
    assert (len(set(ids)), dates, headers) == (5, sorted(dates), headers[:1] * 5)

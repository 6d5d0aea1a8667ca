"""What outlives a kernel and a server."""

import json
import os
import signal
import stat
import sys
import time
import uuid
from contextlib import ExitStack, closing

import pytest
from support import MB
from support.cgroup import joining
from support.records import validate
from support.server import IPYKERNEL, Gate, ServedKernel, Server, grown, take, wait_for

from cellmeter.probe.options import DEFAULTS
from cellmeter.server import kernel_watch, watcher
from cellmeter.server.deaths import words_files
from cellmeter.server.deaths.words_files import WordsFile, take_words
from cellmeter.server.runs import probe_records
from cellmeter.server.runs.watched_run import Execution, WatchedRun

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Uses Linux's signals.")


class OpenNotebook:
    def __init__(self, server, spec="python3", path=None):
        self.path = path or f"{uuid.uuid4().hex}.ipynb"
        body = {"path": self.path, "type": "notebook", "kernel": {"name": spec}}
        session = server.ask("POST", "api/sessions", body)
        self.id, self.kernel = session["id"], ServedKernel(server, session["kernel"]["id"])
        self.page = self.kernel.front_end(self.id)

    def past(self):
        return self.kernel.server.ask("GET", f"{self.kernel.path}/past?notebook={self.id}")

    def kept(self):
        return [
            (json.loads(each["content"])["data"]["record"], each["dismissed"])
            for each in self.past()["records"]
        ]

    def deaths(self):
        self.past()
        return [run for run in self.kernel.report()["runs"] if run["record"]["status"] == "died"]

    def dismiss(self, *records, **more):
        runs = [{"kernel": record["kernel"], "run": record["run"]} for record in records]
        self.kernel.server.ask("POST", f"{self.kernel.path}/dismissed", {"runs": runs, **more})

    def close(self):
        self.kernel.close()


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


def test_the_probes_records_outlast_a_restart_and_stay_cleared(server, stack):
    notebook = stack(OpenNotebook(server))
    first, other, again = (notebook.page.run("1", cell_id=name).record for name in "aba")
    notebook.kernel.front_end("another notebook").run("1", cell_id="a")
    wait_for(lambda: notebook.past()["probe"] == {"kernel": first["kernel"], "run": 4})
    notebook.kernel.act("restart")
    notebook.dismiss(again)
    assert notebook.kept() == [(first, True), (other, False), (again, True)]
    assert (notebook.past()["probe"], notebook.past()["idle_death"]) == (None, None)


@pytest.mark.parametrize(("size", "kept"), [(10, 100), (2**16, 64), (MB, 0)])
def test_the_kept_records_are_bounded(size, kept):
    records = probe_records.ProbeRecords(100)
    identity = {"kernel": "k", "run": 1, "cell_id": "cell"}
    run, content = (
        WatchedRun(Execution({"msg_id": ""}, None), None, identity, DEFAULTS),
        b"x" * size,
    )
    for _ in range(110):
        records.add(run, content)
    assert len(records.of_notebook("any")) == kept


def test_an_idle_kernel_is_killed_as_another_grows(limit_memory, server, stack):
    spec = server.add_kernelspec("sharing", joining(limit_memory(512 * MB), IPYKERNEL))
    idle, growing, bystander = (stack(OpenNotebook(server, spec)) for _ in range(3))
    size = idle.page.run(f"x = {take(256)}").record["cpu"]["end"]
    bystander.page.run("1")
    bystander_pid, gate, before = bystander.page.kernel_pid, Gate(server), time.time()
    growing.page.send(f"x = {take(160)}\n{gate.code}")
    death = wait_for(lambda: idle.past()["idle_death"])
    assert (death["signal"], death["out_of_memory"], death["size"]) == ("SIGKILL", True, size)
    assert before < death["at"] < time.time()
    assert death["busy"]["notebook"] == growing.path
    assert growing.past()["idle_death"] is None

    # It waits for the notebook, whichever kernel that has by then.
    idle.close()
    idle = stack(OpenNotebook(server, path=idle.path))
    assert idle.past()["idle_death"] == death
    idle.dismiss(idle_death=death["id"])
    assert idle.past()["idle_death"] is None

    # That kill is no evidence for a later one.
    time.sleep(watcher.RECOUNT_SECONDS + kernel_watch.DYING_SECONDS)
    wait_for(bystander.past)
    os.kill(bystander_pid, signal.SIGKILL)
    death = wait_for(lambda: bystander.past()["idle_death"])
    assert (death["signal"], death["out_of_memory"]) == ("SIGKILL", False)


def test_an_idle_death_stays_with_its_notebook_and_not_with_the_name(server, stack):
    folder, renamed = uuid.uuid4().hex, uuid.uuid4().hex
    server.ask("PUT", f"api/contents/{folder}", {"type": "directory"})
    empty = {"type": "file", "format": "text", "content": ""}
    server.ask("PUT", f"api/contents/{folder}/a.ipynb", empty)
    notebook = stack(OpenNotebook(server, path=f"{folder}/a.ipynb"))
    notebook.page.run("1")
    os.kill(notebook.page.kernel_pid, signal.SIGKILL)
    death = wait_for(lambda: notebook.past()["idle_death"])

    def told_at(path):
        server.ask("PATCH", f"api/sessions/{notebook.id}", {"path": path})
        return notebook.past()["idle_death"]

    server.ask("PATCH", f"api/contents/{folder}/a.ipynb", {"path": f"{folder}/b.ipynb"})
    assert (told_at(f"{folder}/a.ipynb"), told_at(f"{folder}/b.ipynb")) == (None, death)
    server.ask("PATCH", f"api/contents/{folder}", {"path": renamed})
    assert told_at(f"{renamed}/b.ipynb") == death
    server.ask("DELETE", f"api/contents/{renamed}/b.ipynb")
    assert notebook.past()["idle_death"] is None


def test_last_words_outlive_only_a_server_that_is_killed(limit_memory, tmp_path, stack):
    cgroup, folder = limit_memory(512 * MB), tmp_path / "data/cellmeter"

    def start_server():
        config = {"ServerApp": {"root_dir": str(tmp_path)}}
        server = stack(Server(config, {"JUPYTER_DATA_DIR": str(folder.parent)}))
        server.add_kernelspec("limited", joining(cgroup, IPYKERNEL))
        return server

    def written():
        return [text for path in folder.glob("*") if (text := path.read_text())]

    first, second = start_server(), start_server()
    notebook, gate = OpenNotebook(first, "limited", "Untitled.ipynb"), Gate(first)
    notebook.page.run("1")
    assert not folder.exists()
    ending = notebook.page.send(gate.code)
    wait_for(written)
    gate.open()
    notebook.page.finish(ending)
    wait_for(lambda: not os.listdir(folder))

    gate, both = Gate(first), f"os.kill({first.process.pid}, 9), os.kill(os.getpid(), 9)"
    renamed = Gate(first)
    source = f"{renamed.code}\nsecret = {take(320)}\n{gate.code}\n{both}"
    result = notebook.page.send(source, cell_id="fatal")
    wait_for(written)
    first.ask("PATCH", f"api/sessions/{notebook.id}", {"path": "book.ipynb"})
    renamed.open()
    notebook.kernel.wait_for_run(result, lambda record: grown(record) > 319)
    wait_for(lambda: any(words_say(text)["pressure"]["last_share"] > 0.6 for text in written()))
    (path,) = folder.iterdir()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "secret" not in path.read_text()
    elsewhere = OpenNotebook(second, "python3", "book.ipynb")
    assert elsewhere.deaths() == [], "Its server is alive."

    gate.open()
    first.process.wait()
    assert OpenNotebook(second, "python3", "copy.ipynb").deaths() == []
    (run,) = wait_for(elsewhere.deaths)
    record = run["record"]
    validate("record", record)
    assert (run["notebook"], record["cell_id"]) == (elsewhere.id, "fatal")
    assert (record["death"]["with_server"], record["death"]["out_of_memory"]) == (True, False)
    assert record["place"]["first"] == 6, "The file itself had line 5."
    assert record["pressure"]["used"] > record["pressure"]["limit"] / 2 == 256 * MB
    assert (os.listdir(folder), elsewhere.deaths()) == ([], [run])
    elsewhere.dismiss(record)
    assert elsewhere.deaths()[0]["dismissed"]

    elsewhere.page.send("import time; time.sleep(600)")
    wait_for(written)
    second.process.terminate()
    second.process.wait()
    assert os.listdir(folder) == []
    assert "cellmeter/server" not in second.log


def words_say(text):
    return json.loads(text)["message"]["record"]


def left_behind(folder, change=lambda text: text):
    """The file that a killed server leaves, with no lock on it."""
    words = WordsFile(folder, "book")
    words.write({"long": "x" * 100})
    words.write({"said": 1})
    (path,) = folder.iterdir()
    text = path.read_text()
    words.remove()
    path.write_text(change(text))
    return path


@pytest.mark.parametrize(
    ("change", "age", "taken", "is_left"),
    [
        (lambda text: text, 0, [{"said": 1}], False),
        (lambda text: text[:30], 0, [], False),
        (lambda _: "", 0, [], False),
        (lambda _: "[1]", 0, [], False),
        (lambda text: text, words_files.KEEP_SECONDS + 60, [], False),
        (lambda text: text.replace('"host": "', '"host": "other'), 0, [], True),
        (lambda text: text.replace('"host": "', '"host": "other'), 3600, [{"said": 1}], False),
    ],
    ids=["whole", "torn", "empty", "foreign", "old", "live elsewhere", "dead elsewhere"],
)
def test_which_files_are_told(tmp_path, change, age, taken, is_left):
    path = left_behind(tmp_path, change)
    os.utime(path, (time.time() - age,) * 2)
    assert (take_words(tmp_path, "book"), path.exists()) == (taken, is_left)


def test_a_disk_that_refuses_costs_only_the_words(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    WordsFile(tmp_path / "file/below", "book").write({})
    assert take_words(tmp_path / "file/below", "book") == []

    def refuse(*_):
        raise OSError(30, "Read-only file system")

    ended = WordsFile(tmp_path / "words", "book")
    ended.write({"said": 1})
    with monkeypatch.context() as patch:
        patch.setattr(words_files.Path, "unlink", refuse)
        ended.remove()
    assert take_words(tmp_path / "words", "book") == []

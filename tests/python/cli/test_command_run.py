"""`cellmeter run`. The slower ways for a run to end are in tests/integrations."""

import getpass
import json
import os
import random
import re
import socket
import subprocess
import sys
from pathlib import Path

import nbformat
import psutil
import pytest
from nbclient import NotebookClient
from support import MB, ROOT, TIMEOUT
from support.command import Workspace, code, record_of, text_of
from support.records import FORMATS, change

OLD_RECORD = FORMATS["records"][0]["record"]


@pytest.fixture
def remote(server, tmp_path):
    """Its runs use the shared server, on which they must end their own kernel and no other."""

    def kernels():
        return {kernel["id"] for kernel in server.ask("GET", "api/kernels")}

    before = kernels()
    workspace = Workspace(tmp_path, server)
    yield workspace
    workspace.close()
    assert kernels() == before


def already_run(source, *tags, **stored):
    return code(
        source,
        *tags,
        execution_count=9,
        outputs=[nbformat.v4.new_output("stream", text="old")],
        metadata={"cellmeter": {"version": 1, "record": OLD_RECORD, **stored}},
    )


def test_a_run_on_the_private_server(workspace):
    marker = workspace.home / "configured"
    for name in ("jupyter_config.py", "jupyter_server_config.py"):
        (workspace.home / "config" / name).write_text(
            f"import sys\nif 'ipykernel' not in sys.argv[0]: open({str(marker)!r}, 'w')"
        )
    workspace.add_kernelspec(
        "own", ["python", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    )
    workspace.write(
        "import json, os, psutil, time\n"
        "server = psutil.Process().parent()\n"
        "addresses = {each.laddr.ip for each in server.net_connections()}\n"
        "print(json.dumps([os.getcwd(), list(addresses), dict(os.environ)]))",
        nbformat.v4.new_markdown_cell("Text"),
        "x = b'x' * 2**27; len(x * 2); time.sleep(1)",
        "print('y' * 5_000_000)  # \x1b[2J",
        "import atexit; atexit.register(open, 'left in good order', 'w');",
        kernelspec={"name": "own", "display_name": "Own"},
    )
    original = workspace.input.read_bytes()
    command = workspace.run()

    notebook = workspace.read()
    first, _, costly, flood, _ = notebook.cells
    cwd, addresses, variables = json.loads(text_of(first))
    assert (cwd, addresses) == (str(workspace.folder), ["127.0.0.1"])
    assert {name: variables.get(name) for name in workspace.variables} == workspace.variables
    assert not marker.exists()
    assert len(text_of(flood)) == 5_000_001
    assert (workspace.folder / "left in good order").exists()
    assert workspace.input.read_bytes() == original
    assert list(workspace.temporary.glob("cellmeter-*")) == []

    record = record_of(costly)
    assert (record["cell_id"], record["execution_count"]) == (costly.id, 2)
    assert change(record["cpu"]) == pytest.approx((128, 256), abs=4)
    assert record["cpu"]["curve"], "The watcher's curve is missing."
    assert "x = b'x'" in command.stdout.splitlines()[1]
    assert re.search(r"^\[2/4\] CPU: 12\d/25\d/\d+ MB \| Time 0:00:", command.stderr, re.M)
    assert "\x1b" not in command.stdout + command.stderr

    run = notebook.metadata.cellmeter.run
    assert run.finished is True
    assert run.machine.memory == pytest.approx(psutil.virtual_memory().total, abs=MB)
    assert run.machine.cores == os.cpu_count()
    assert all(run.machine[key] for key in ("cpu", "os", "memory_available"))
    assert 0 <= run.machine.load <= 1
    assert not {socket.gethostname(), getpass.getuser()} & set(map(str, run.machine.values()))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can hold a port for another.")
def test_no_other_program_can_take_a_port_while_the_kernel_starts(workspace):
    start = (
        "import json, runpy, socket, sys\n"
        "def is_free(port):\n"
        "    try: socket.socket().bind(('127.0.0.1', port))\n"
        "    except OSError: return False\n"
        "    return True\n"
        "given = json.load(open(sys.argv[-1]))\n"
        "sys.free = [is_free(given[name]) for name in given if name.endswith('_port')]\n"
        "runpy.run_module('ipykernel_launcher', run_name='__main__')"
    )
    workspace.add_kernelspec("late", [sys.executable, "-c", start, "-f", "{connection_file}"])
    workspace.write("import sys; print(sys.free)")
    workspace.run("--kernel", "late")
    assert text_of(workspace.read().cells[0]) == f"{[False] * 5}\n"


def test_outputs_are_those_of_nbclient(remote, monkeypatch):
    notebook = remote.write(
        "import sys\nfrom IPython.display import *\n"
        # `print` writes the line's end apart, and ipykernel's timer may flush between the two.
        "def say(text, file=sys.stdout): file.write(text + '\\n'); file.flush()\n"
        "say('a'); say('b\\rc'); say('é', sys.stderr); 1 + 1",
        "say('gone'); clear_output(); say('kept')",
        "say('gone'); clear_output(wait=True); display(HTML('<b>a</b>\\nb'))",
        "say('kept'); clear_output(wait=True)",
        "handle = display('first', display_id=True); handle.display('second')",
        "handle.update(JSON({'a': ['b\\n']})); display('cleared', display_id='c'); clear_output()",
        "display(Image(b'\\x89PNG\\r\\n\\x1a\\n', width=3)); update_display('new', display_id='c')",
        "from ipywidgets import Output\nwith Output(): say('captured')\nsay('not captured')",
        code("1 / 0", "raises-exception"),
        code("input()", "raises-exception"),
        code("print('skipped')", "skip-execution"),
        " \n",
        "'end'",
    )
    remote.run()
    monkeypatch.setenv("IPYTHONDIR", str(remote.home / "ipython"))
    monkeypatch.setenv("JUPYTER_PATH", str(remote.home / "data"))
    expected = NotebookClient(notebook, kernel_name="python3", timeout=TIMEOUT).execute()

    actual = remote.read()
    for cell, reference in zip(actual.cells, expected.cells):
        assert cell.execution_count == reference.execution_count, cell.source
        assert cell.outputs == reference.outputs, cell.source
    assert actual.metadata.language_info == expected.metadata.language_info
    run = actual.metadata.cellmeter.run
    assert (run.finished, run.machine) == (True, None)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces this limit.")
def test_a_memory_error_names_the_ulimit_that_caused_it(remote):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**31, -1))"
    remote.write(limit, "bytearray(2**31)")
    assert re.search(
        r"raised MemoryError, under ulimit -v, .* reserve 2,048 MB\. .* of 2,048 MB",
        remote.run(status=1).last_line,
    )


def test_an_error_stops_the_run_and_leaves_nothing_old(remote, served):
    newer = {"version": 2, "record": "of a later release"}
    remote.write(
        code("1", metadata={"cellmeter": newer}),
        already_run("2", "skip-execution"),
        already_run("x = b'x' * 2**27; raise ValueError('no\\nmore')", maxPeak="2GB"),
        already_run("3", maxTime="2m"),
        already_run("4"),
    )
    command = remote.run(status=1)
    assert re.search(
        r"Cell 3 \(x = .*raised ValueError: no\. Last peak: CPU \d{3} ", command.last_line
    )
    assert "Cell 1 has data of a newer cellmeter" in command.stderr

    notebook = remote.read()
    first, skipped, failed, budgeted, plain = notebook.cells
    assert first.metadata.cellmeter == newer
    assert (text_of(skipped), skipped.execution_count, record_of(skipped)) == ("old", None, None)
    assert (record_of(failed)["status"], failed.metadata.cellmeter.maxPeak) == ("error", "2GB")
    assert failed.outputs[0].ename == "ValueError"
    assert budgeted.metadata == {"cellmeter": {"version": 1, "maxTime": "2m"}}
    assert (plain.outputs, plain.execution_count, plain.metadata) == ([], None, {})
    assert notebook.metadata.cellmeter.run.finished is False


def test_a_file_from_an_old_editor_on_windows(remote):
    sources = [["%load_ext cellmeter\r\n", "a = 1"], "1 / 0", "print(a)"]
    cells = [{"cell_type": "code", "metadata": {}, "source": source} for source in sources]
    text = json.dumps(
        {"nbformat": 4, "nbformat_minor": 2, "metadata": {}, "cells": cells}, indent=1
    )
    remote.input.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert "Consumed/Peaked/Used Total" in remote.run("--allow-errors", "--compact").stdout

    notebook = remote.read()
    assert (notebook.nbformat_minor, notebook.metadata.kernelspec.name) == (2, "python3")
    assert [text_of(cell) for cell in notebook.cells] == ["", "", "1\n"]
    # With no ids, JupyterLab goes by the count.
    for count, cell in enumerate(notebook.cells, 1):
        record = record_of(cell)
        assert (record["cell_id"], record["execution_count"]) == (None, count)
        assert cell.execution_count == count


@pytest.mark.parametrize(
    ("options", "mode", "seed", "said"),
    [
        ([], "same", 42, "Seed 42, from the notebook"),
        (["--seed", "0"], "perCell", 0, "Seed 0, from --seed, varied"),
        (["--seed", "off"], "same", None, None),
    ],
)
def test_the_seed(remote, options, mode, seed, said):
    draw = "import random; print(random.random())"
    remote.write(draw, f"{draw} # again", cellmeter={"version": 1, "seed": 42, "seedMode": mode})
    stderr = remote.run(*options).stderr
    assert said in stderr if said else "Seed" not in stderr
    notebook = remote.read()
    draws = [float(text_of(cell)) for cell in notebook.cells]
    if seed == 42:
        assert draws == [random.Random(42).random()] * 2
    else:
        assert draws[0] != draws[1]
    assert record_of(notebook.cells[0])["seed"] == seed
    assert notebook.metadata.cellmeter.seed == 42


def test_a_servers_folder_and_its_dropped_output(remote, server):
    (server.folder / "dossier é").mkdir(exist_ok=True)
    remote.write(
        "import os; print(os.path.basename(os.getcwd()))",
        "print('IOPub data rate exceeded.')",
        "print('y' * 5_000_000)",
    )
    command = remote.run("--cwd", "dossier é")
    assert re.findall(r"dropped output of cell (\d)", command.stderr) == ["3"]
    cells = remote.read().cells
    assert text_of(cells[0]) == "dossier é\n"
    assert record_of(cells[2])["status"] == "ok"
    assert server.token not in command.stderr + command.stdout + remote.output.read_text("utf-8")


def test_a_dead_kernel_leaves_its_last_peak(remote):
    remote.write(
        "import os, time; x = b'x' * 2**28",
        "print('last words', flush=True); time.sleep(0.3); os.kill(os.getpid(), 9)",
        "1",
    )
    command = remote.run("--allow-errors", status=1)
    said = r"Cell 2 .* died of SIGKILL\. It was running line 1 .* Last peak: CPU ≥3\d\d "
    assert re.search(said, command.last_line)
    _, dead, unreached = remote.read().cells
    assert (record_of(dead)["status"], dead.execution_count) == ("died", 2)
    assert record_of(unreached) is None


@pytest.mark.parametrize(
    ("options", "token", "cause"),
    [
        (["--kernel", "julia"], "", r'no kernel "julia".*python3'),
        (["--cwd", "nowhere"], "", 'no folder "nowhere"'),
        ([], "wrong-secret", "refuses the token"),
        ([], "two\nsecret lines", "JUPYTER_TOKEN holds"),
        (["--url", "{url}?token=secret"], "", "out of --url"),
        (["--url", "{url}elsewhere"], "", "not the base address"),
        (["--seed", "-1"], "", "whole number"),
        (["--timeout", "soon"], "", "such as 90s"),
        (["-o", "{input}"], "", "it is the input"),
        (["-o", "symbolic"], "", "it is the input"),
        (["-o", "hard"], "", "it is the input"),
        (["-o", "missing/out.ipynb"], "", "folder does not exist"),
        (["-o", "config"], "", "not a file"),
    ],
)
def test_bad_usage_gets_one_line_and_runs_nothing(remote, server, options, token, cause):
    remote.write(f"open({str(remote.home / 'ran')!r}, 'w')")
    (remote.home / "symbolic").symlink_to(remote.input)
    os.link(remote.input, remote.home / "hard")
    options = [each.format(url=server.url, input=remote.input) for each in options]
    command = remote.run(*options, status=2, JUPYTER_TOKEN=token or server.token)
    (line,) = command.stderr.splitlines()
    assert re.search(cause, line)
    assert "secret" not in line
    assert (command.stdout, remote.output.exists()) == ("", False)
    assert not (remote.home / "ran").exists()


def test_the_script_names_a_node_that_is_too_old(workspace):
    node = workspace.home / "node"
    node.write_text("#!/bin/sh\necho v18.19.0\n")
    node.chmod(0o755)
    command = workspace.start("doctor", PATH=str(workspace.home)).finish(2)
    (line,) = command.stderr.splitlines()
    assert re.search("needs Node 20 or newer, and .* is Node 18", line)


def test_numbers_stay_as_written(remote):
    numbers = [9007199254740993, 1.0, -0.0]
    stored = [*numbers, float("nan"), float("-inf")]
    remote.write(
        code(
            f"display({{'application/json': {{'n': {numbers}}}}}, raw=True)",
            metadata={"n": stored, "cellmeter": {"maxTime": 30.0}},
        )
    )
    remote.run()

    notebook = remote.read()
    (cell,) = notebook.cells
    assert repr(cell.metadata.n) == repr(stored)
    assert repr(cell.outputs[0].data["application/json"]["n"]) == repr(numbers)
    assert notebook.metadata.cellmeter.run.kernel == record_of(cell)["kernel"]


def test_the_output_keeps_its_link_and_its_mode(remote):
    target = remote.folder / "target.ipynb"
    target.touch()
    target.chmod(0o660)
    remote.output.symlink_to(target)
    remote.write("print(1)")
    remote.run()
    assert text_of(remote.read().cells[0]) == "1\n"
    assert (remote.output.readlink(), target.stat().st_mode & 0o777) == (target, 0o660)
    assert set(remote.folder.iterdir()) == {target, remote.input}


def rescued(command):
    file = Path(command.last_line.rpartition(" in ")[2])
    assert file.parent.stat().st_mode & 0o777 == 0o700
    return nbformat.read(file, nbformat.NO_CONVERT)


def test_a_disk_that_fills_during_the_write(remote):
    remote.output.write_text("earlier")
    remote.write("print('y' * 300_000)", "1 / 0")
    remote.limit_files(100)
    command = remote.run(status=2)
    assert remote.output.read_text() == "earlier"
    assert list(remote.home.glob(".*")) == []
    assert "Wrote" not in command.stderr
    assert "raised ZeroDivisionError" in command.stderr
    assert re.search(r"ulimit -f.*earlier file stays.*without the cells' out", command.last_line)
    assert [record_of(cell)["status"] for cell in rescued(command).cells] == ["ok", "error"]


def test_a_folder_that_is_gone_by_the_end(remote):
    remote.output = remote.home / "gone/out.ipynb"
    remote.output.parent.mkdir()
    remote.write(f"import os; os.rmdir({str(remote.output.parent)!r}); print('kept')")
    command = remote.run(status=2)
    assert "its folder does not exist. The results are in" in command.last_line
    assert text_of(rescued(command).cells[0]) == "kept\n"


def test_with_nowhere_to_write_every_cell_is_printed(remote):
    remote.write(*[f"cell_{at} = 1" for at in range(12)], padding="y" * 200_000)
    remote.limit_files(100)
    command = remote.run(status=2)
    assert "only the printed figures are left" in command.last_line
    assert command.stdout.count("cell_") == 12
    assert not remote.output.exists()
    assert list(remote.temporary.iterdir()) == []


def test_a_disk_that_is_full_from_the_start(remote):
    remote.write("1")
    remote.limit_files(1)
    (line,) = remote.run(status=2).stderr.splitlines()
    assert "Cannot write" in line


@pytest.mark.parametrize("form", ["table", "json", "csv", "markdown", "html"])
def test_a_result_that_is_cut_short_is_a_failure(workspace, form):
    notebook = nbformat.read(ROOT / "tests/fixtures/released/finished.ipynb", 4)
    nbformat.write(notebook, workspace.input)
    workspace.limit_files(4)
    # Room for only the first few bytes.
    workspace.script[2] = f"printf '%4090s'; {workspace.script[2]}"
    command = workspace.start("report", workspace.input, "--format", form).finish(2)
    assert "Cannot write the result: it is over the limit" in command.stderr


@pytest.mark.parametrize("is_in_cell", [False, True])
def test_deep_metadata_is_refused_before_the_run(remote, is_in_cell):
    deep = {"deep": "HERE"}
    remote.write("1", code("2", metadata=deep if is_in_cell else {}), **{} if is_in_cell else deep)
    nested = "[" * 100_000 + "]" * 100_000
    remote.input.write_text(remote.input.read_text().replace('"HERE"', nested))
    (line,) = remote.run(status=2).stderr.splitlines()
    assert f"{'entry 2 of its cells' if is_in_cell else 'its metadata'} is nested more" in line


def test_two_runs_are_the_same_after_nbstripout_as_documented(remote):
    (keys,) = re.findall("extrakeys '(.*)'", (ROOT / "docs/settings.md").read_text("utf-8"))
    budgeted = code("import time; time.time()", metadata={"cellmeter": {"maxPeak": "2GB"}})
    remote.write("1", budgeted, cellmeter={"version": 1, "seed": 42})
    stripped = []
    for _ in range(2):
        remote.run()
        strip = [sys.executable, "-m", "nbstripout", "--extra-keys", keys, remote.output]
        subprocess.run(strip, check=True, cwd=remote.home)
        stripped.append(remote.output.read_bytes())
    assert stripped[0] == stripped[1]
    notebook = remote.read()
    assert notebook.metadata.cellmeter.seed == 42
    assert notebook.cells[1].metadata.cellmeter.maxPeak == "2GB"
    assert "has no records" in remote.start("report", remote.output).finish(2).last_line


def test_a_notebook_keeps_its_records_through_nbstripout_with_no_options(remote):
    remote.write("a = 1", "b = 2")
    remote.run()
    before = remote.start("report", remote.output).finish(0).stdout
    subprocess.run([sys.executable, "-m", "nbstripout", remote.output], check=True, cwd=remote.home)
    assert [cell.id for cell in remote.read().cells] == ["0", "1"]
    assert remote.start("report", remote.output).finish(0).stdout == before


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_run_stores_lines_without_their_text_and_a_report_names_them(remote, has_ids):
    notebook = remote.write("\nsecret = 'hunter2'\nlarge = len(b'x' * 2**27)")
    if not has_ids:
        del notebook.cells[0]["id"]
        remote.input.write_text(json.dumps({**notebook, "nbformat_minor": 4}))
    remote.run()
    record = record_of(remote.read().cells[0])
    assert record["lines"][0]["first"] == 3
    assert not re.search("secret|hunter2|large", json.dumps(record))
    report = remote.start("report", remote.output).finish().stdout
    assert re.search(r"\n +1 +line 3 +1[23]\d MB +large = len", report)

"""However `cellmeter run` ends, it saves what it has and leaves no process behind."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import sys

import psutil
import pytest
from support import ROOT, environment, python_of
from support.command import FOREVER, SCRIPT, Workspace, code, living, record_of, text_of
from support.server import IPYKERNEL, Server, wait_for

# A child, and a daemon that has left both its parent and its session.
CHILDREN = (
    "import os, signal, subprocess\n"
    "child = subprocess.Popen(['sleep', '600'])\n"
    "subprocess.run('sleep 600 & echo $! > daemon', shell=True, start_new_session=True);"
)
STARTED = "print('begun', flush=True); open('started', 'w')\n"
STUBBORN = "signal.signal(signal.SIGINT, signal.SIG_IGN)\n"
UNTIL_TOLD = "import time\nwhile not os.path.exists('go'): time.sleep(0.05)\n"


def start_busy(workspace, cell, *options):
    """Returns the command while it is in that cell, and all the processes that it has caused."""
    workspace.write(CHILDREN, cell, "'unreached'")
    command = workspace.start_run(*options)
    command.wait_for((workspace.folder / "started").exists)
    daemon = psutil.Process(int((workspace.folder / "daemon").read_text()))
    return command, [*command.family(), daemon]


def assert_cut_short(workspace, command, processes, status):
    assert living(processes) == []
    assert list(workspace.temporary.glob("cellmeter-*")) == []
    assert re.search(r"Cell 2 .* Last peak: CPU ≥?\d", command.last_line)
    notebook = workspace.read()
    records = map(record_of, notebook.cells)
    assert [record and record["status"] for record in records] == ["ok", status, None]
    assert text_of(notebook.cells[1]) == "begun\n"
    assert notebook.metadata.cellmeter.run.finished is False


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal(workspace, sent):
    command, processes = start_busy(workspace, STARTED + FOREVER, "--allow-errors")
    command.wait_for(lambda: re.search(r"\[2/3\] CPU: \d+ MB, peak \d+ \| run", command.stderr))
    command.process.send_signal(sent)
    assert_cut_short(workspace, command.finish(128 + sent), processes, "interrupted")


@pytest.mark.parametrize("is_repeated", [False, True])
def test_ctrl_c_in_a_cell_that_ignores_it(workspace, is_repeated):
    command, processes = start_busy(workspace, STUBBORN + STARTED + FOREVER)
    command.wait_for(lambda: "| running" in command.stderr)
    command.process.send_signal(signal.SIGINT)
    if is_repeated:
        command.wait_for(lambda: "Interrupting" in command.stderr)
        command.process.send_signal(signal.SIGINT)
    assert_cut_short(workspace, command.finish(130), processes, "interrupted")


def test_a_timeout(workspace):
    command, processes = start_busy(workspace, STARTED + FOREVER, "--timeout=9s", "--allow-errors")
    assert_cut_short(workspace, command.finish(1), processes, "interrupted")
    assert "longer than --timeout" in command.last_line


def test_a_death_of_the_kernel(workspace):
    command, processes = start_busy(workspace, STARTED + UNTIL_TOLD + "os._exit(3)")
    (workspace.folder / "go").touch()
    assert_cut_short(workspace, command.finish(1), processes, "died")
    assert "exit code 3" in command.last_line


def test_a_death_of_the_server(workspace):
    command, processes = start_busy(workspace, STARTED + FOREVER)
    command.wait_for(lambda: "| running" in command.stderr)
    (server,) = [each for each in processes if "private_server.py" in " ".join(each.cmdline())]
    server.kill()
    assert_cut_short(workspace, command.finish(1), processes, "interrupted")
    assert "connection to the server was lost" in command.last_line


def test_a_run_that_finishes(workspace):
    command, processes = start_busy(workspace, STARTED + UNTIL_TOLD)
    (workspace.folder / "go").touch()
    command.finish()
    assert living(processes) == []


def test_the_command_being_killed(workspace):
    workspace.output.write_text("earlier")
    command, processes = start_busy(workspace, STUBBORN + STARTED + FOREVER)
    command.process.kill()
    wait_for(lambda: not living(processes))
    assert list(workspace.temporary.glob("cellmeter-*")) == []
    assert workspace.output.read_text() == "earlier"


@pytest.mark.skipif(sys.platform != "linux", reason="The stand-in is built on Linux's prctl.")
@pytest.mark.parametrize("killed", ["script", "node"])
def test_the_command_being_killed_on_windows(workspace, killed):
    stand_in = ROOT / "tests/support/windows"
    workspace.script = [sys.executable, stand_in / "python.py", ROOT / "cellmeter/_cli.py"]
    workspace.write(f"import subprocess; subprocess.Popen(['sleep', '600'])\n{STARTED}{FOREVER}")
    command = workspace.start_run(NODE_OPTIONS=f"--import={(stand_in / 'node.mjs').as_uri()}")
    command.wait_for((workspace.folder / "started").exists)
    processes = command.family()
    try:
        (node,) = psutil.Process(command.process.pid).children()
        assert node.cmdline()[1].endswith("cellmeter.mjs")
        (node if killed == "node" else command.process).kill()
        command.process.wait()
        wait_for(lambda: not living(processes))
    finally:
        for process in living(processes):
            process.kill()
    assert list(workspace.temporary.glob("cellmeter-*")) == []


def test_ctrl_c_before_the_first_cell(workspace):
    workspace.add_kernelspec("slow", ["sh", "-c", "touch started; sleep 600", "{connection_file}"])
    workspace.write("1")
    command = workspace.start_run("--kernel=slow")
    command.wait_for((workspace.folder / "started").exists)
    processes = command.family()
    command.process.send_signal(signal.SIGINT)
    command.finish(130)
    assert living(processes) == []
    assert workspace.read().metadata.cellmeter.run.finished is False


def test_a_kernel_that_cannot_start(workspace):
    workspace.add_kernelspec("broken", [sys.executable, "-m", "absent", "{connection_file}"])
    workspace.write("1")
    (line,) = workspace.run("--kernel=broken", status=2).stderr.splitlines()
    assert re.search('"broken" did not start.*No module named absent', line)
    assert not workspace.output.exists()


def test_a_python_without_jupyter(workspace):
    workspace.write("1")
    (line,) = workspace.run(status=2, CELLMETER_PYTHON=python_of("bare")).stderr.splitlines()
    assert "pip install jupyter-server" in line


def test_a_notebook_with_no_cells(workspace):
    workspace.write()
    assert workspace.run().stdout == "No cell was measured.\n"
    assert workspace.read().metadata.cellmeter.run.finished is True


def test_a_kernel_of_another_language(workspace):
    echo = [sys.executable, str(ROOT / "ui-tests/kernels/echo_kernel.py"), *IPYKERNEL[-2:]]
    workspace.add_kernelspec("echo", echo, "echo")
    workspace.write(code("one", id="twin"), code("two", id="other"), language_info={"name": "echo"})
    workspace.input.write_text(workspace.input.read_text().replace('"other"', '"twin"'))
    assert "Seed 1 is not set" in workspace.run("--seed=1").stderr
    cells = workspace.read().cells
    assert text_of(cells[1]) == '["one", "two"]'
    assert [record_of(cell)["cell_id"] for cell in cells] == [cell.id for cell in cells]


@pytest.mark.parametrize("no_color", [None, "1"])
def test_a_terminal_gets_a_live_line_and_a_closed_pipe_is_quiet(workspace, no_color):
    workspace.write("import time; time.sleep(1)")
    screen, terminal = pty.openpty()
    reader, writer = os.pipe()
    os.close(reader)
    variables = environment({**workspace.variables, "TERM": "xterm", "NO_COLOR": no_color})
    arguments = [*SCRIPT, "run", workspace.input, "-o", workspace.output]
    with subprocess.Popen(arguments, env=variables, stdout=writer, stderr=terminal) as process:
        os.close(terminal)
        os.close(writer)
        shown = b""
        with open(screen, "rb", buffering=0) as file, contextlib.suppress(OSError):
            while chunk := file.read(4096):
                shown += chunk
    assert process.returncode == 0, shown
    assert b"Wrote" in shown.splitlines()[-1]
    assert (b"\x1b[K[1/1] running" in shown) == (b"\x1b" in shown) == (no_color is None)


@pytest.fixture
def unwatched():
    server = Server(extensions={"cellmeter": False})
    yield server
    server.close()


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_a_users_server_keeps_only_its_other_kernels(unwatched, tmp_path, sent):
    other = unwatched.start_kernel()
    workspace = Workspace(tmp_path, unwatched)
    workspace.write(STARTED + FOREVER)
    command = workspace.start_run()
    command.wait_for(
        lambda: "running" in command.stderr and (unwatched.folder / "started").exists()
    )
    processes = command.family()
    assert not any(unwatched.token in " ".join(each.cmdline()) for each in processes)
    command.process.send_signal(sent)
    command.finish(130 if sent == signal.SIGINT else -sent)
    wait_for(lambda: not living(processes))
    assert [kernel["id"] for kernel in unwatched.ask("GET", "api/kernels")] == [other.id]
    assert unwatched.token not in command.stderr

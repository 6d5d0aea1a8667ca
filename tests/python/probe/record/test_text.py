"""Text where there is no strip."""

import re
import subprocess
import sys

import nbformat
import pytest
from support import TIMEOUT, environment

TIME = r"\d:\d\d:\d\d\.\d{3}"
NUMBER = r"[ ≥\d,-]{10}"
FULL = (
    rf"･ RAM:  △Consumed    △Peaked    Used Total \| Exec time {TIME}\n"
    rf"･ CPU: {NUMBER} {NUMBER} {NUMBER} MB \|\n"
)
COMPACT = rf"CPU: -?\d+/≥?\d+/\d+ MB \| Time {TIME} \| \(Consumed/Peaked/Used Total\)\n"


def test_the_figures_follow_the_cells_own_output(plain):
    assert plain.run("%load_ext cellmeter").outputs == []
    result = plain.run("print('mine')")
    assert re.fullmatch(f"mine\n{FULL}", result.stdout)
    assert f" {round(result.record['cpu']['end'] / 2**20 + 1e-9):,} MB |" in result.stdout
    plain.run("%cellmeter compact")
    assert re.fullmatch(COMPACT, plain.run("pass").stdout)


@pytest.mark.parametrize("code", ["1 / 0", "%%capture\nprint('hidden')"])
def test_failing_and_captured_cells_print_their_figures_once(plain, code):
    plain.run("%load_ext cellmeter")
    assert re.fullmatch(FULL, plain.finish(plain.send(code)).stdout)


@pytest.mark.parametrize(
    ("command", "lab_prints", "plain_prints"),
    [
        ("pass", False, False),
        ("%load_ext cellmeter", False, True),
        ("%cellmeter on", False, True),
        ("%cellmeter text on", True, True),
        ("%load_ext cellmeter\n%cellmeter text off", False, False),
    ],
)
def test_a_run_shows_text_or_a_strip_never_both(lab, plain, command, lab_prints, plain_prints):
    lab.run(command)
    for client, prints in (lab, lab_prints), (plain, plain_prints):
        result = client.run("pass")
        assert (result.start["printed"], result.record["printed"]) == (prints, prints)
        assert bool(result.outputs) == prints


def test_asking_for_text_is_enough_to_get_it(plain):
    plain.run("%cellmeter text on")
    assert re.fullmatch(FULL, plain.run("pass").stdout)


def test_reloading_keeps_the_options_and_prints_once(plain):
    plain.run("%load_ext cellmeter\n%cellmeter compact seed 3")
    assert re.fullmatch(COMPACT, plain.run("%reload_ext cellmeter").stdout)
    result = plain.run("pass")
    assert re.fullmatch(COMPACT, result.stdout)
    assert result.record["seed"] == 3


def test_unloading_stops_the_text_and_loading_brings_it_back(plain):
    plain.run("%load_ext cellmeter")
    assert plain.run("%unload_ext cellmeter").outputs == []
    result = plain.run("pass")
    assert (result.outputs, result.kinds) == ([], [])
    plain.run("%load_ext cellmeter")
    assert re.fullmatch(FULL, plain.run("pass").stdout)


def test_unloading_leaves_the_strips(lab):
    lab.run("%load_ext cellmeter\n%cellmeter text on")
    lab.run("%unload_ext cellmeter")
    assert not lab.run("pass").record["printed"]


@pytest.mark.parametrize(
    "start",
    [
        "%load_ext cellmeter",
        "import os\n%reload_ext cellmeter\n\n# why",
        "%load_ext cellmeter\nget_ipython().run_cell('pass')",
        "%%capture\n%load_ext cellmeter",
    ],
)
def test_the_rest_of_the_loading_cell_is_measured(plain, start):
    result = plain.run(f"{start}\nspike = b'x' * 2**26; del spike")
    assert re.fullmatch(FULL, result.stdout)
    cpu = result.record["cpu"]
    assert (cpu["peak"] - cpu["start"]) / 2**20 == pytest.approx(64, abs=4)
    assert plain.run("pass").kinds == ["start", "record"]


def test_a_cell_whose_source_hides_the_loading_gets_no_figures(plain):
    """They would pass for those of the whole cell."""
    result = plain.run(
        "get_ipython().run_line_magic('load_ext', 'cellmeter')\n"
        "get_ipython().run_cell('pass'); pass"
    )
    assert (result.kinds, result.outputs) == ([], [])


def test_loading_from_ipythons_configuration_covers_the_first_cell(start_kernel, tmp_path):
    (tmp_path / "profile_default").mkdir()
    (tmp_path / "profile_default/ipython_config.py").write_text(
        "c.InteractiveShellApp.extensions = ['cellmeter']\n"
        "c.InteractiveShellApp.exec_lines = ['%cellmeter compact', 'x = 1']"
    )
    result = start_kernel(env={"IPYTHONDIR": str(tmp_path)}).connect().run("pass")
    assert re.fullmatch(COMPACT, result.stdout)
    assert result.record["run"] == 1


def in_terminal(folder, lines, encoding="utf-8"):
    result = subprocess.run(
        [sys.executable, "-m", "IPython", "--simple-prompt", "--no-banner", "--colors=nocolor"],
        input="\n".join([*lines, "exit", ""]),
        cwd=folder,
        env=environment({"IPYTHONDIR": str(folder), "PYTHONIOENCODING": encoding}),
        capture_output=True,
        encoding=encoding,
        timeout=TIMEOUT,
        check=True,
    )
    assert result.stderr == ""
    return [output.strip("\n") + "\n" for output in re.split(r"In \[\d+\]: ", result.stdout)[1:]]


def test_terminal_ipython_prints_the_figures(tmp_path):
    cells = {
        "%load_ext cellmeter": "\n",
        "x = 1": FULL,
        "%cellmeter compact seed 0": COMPACT,
        "import random; print(random.random())": f"0.8444218515250481\n{COMPACT}",
        "get_ipython().run_cell('x = 2'); pass": COMPACT,
        "%reload_ext cellmeter": COMPACT,
        "%unload_ext cellmeter": "\n",
        "x = 3": "\n",
    }
    outputs = in_terminal(tmp_path, cells)
    assert len(outputs) >= len(cells)
    for (code, expected), output in zip(cells.items(), outputs):
        assert re.fullmatch(expected, output), code


def test_a_terminal_that_cannot_show_the_symbols_gets_plain_ones(tmp_path):
    output = in_terminal(tmp_path, ["%load_ext cellmeter", "x = 1"], "ascii")[1]
    assert re.fullmatch(FULL.replace("･", r"\*").replace("△", " "), output)


def test_nbclient_saves_the_text_and_nothing_else(tmp_path):
    sources = ["%load_ext cellmeter", "x = 1", "%cellmeter text off", "x = 2"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s) for s in sources])
    nbformat.write(notebook, tmp_path / "in.ipynb")
    script = """
import logging, os, subprocess, nbclient, nbformat
from jupyter_client import AsyncKernelManager
logging.basicConfig(level="WARNING")
notebook = nbformat.read("in.ipynb", 4)
manager = AsyncKernelManager(transport="tcp" if os.name == "nt" else "ipc")
nbclient.NotebookClient(notebook, manager).execute(cleanup_kc=True, stderr=subprocess.DEVNULL)
nbformat.write(notebook, "out.ipynb")
"""
    result = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment({"IPYTHONDIR": str(tmp_path), "JUPYTER_DATA_DIR": str(tmp_path)}),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    saved = nbformat.read(tmp_path / "out.ipynb", 4)
    texts = ["".join(output["text"] for output in cell.outputs) for cell in saved.cells]
    assert re.fullmatch(FULL, texts.pop(1))
    assert texts == ["", "", ""]
    assert set(saved.metadata) == {"language_info"}

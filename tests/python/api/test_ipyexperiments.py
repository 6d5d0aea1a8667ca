"""Notebooks written for ipyexperiments."""

import re

import nbformat
import pytest
from support import MB, ROOT
from support.cells import CPU_CELLS, CPU_SET_UP

FINISH = r"""
IPyExperimentsCPU: Finishing

\*\*\* Experiment finished in 00:00:\d\d \(elapsed wallclock time\)

\*\*\* Newly defined local variables:
Deleted: x1, x2
Kept:    z

\*\*\* Experiment memory:
RAM: Consumed       Reclaimed
CPU:      25\d      25\d MB \([ \d]{3}\.\d\d%\)

\*\*\* Current state:
RAM:    Used    Free   Total       Util
CPU: [ \d,]{7,} [ \d,]{7,} [ \d,]{7,} MB [ \d]{3}\.\d\d%
"""


@pytest.fixture
def lab(kernel):
    client = kernel.front_end()
    client.run(f"from cellmeter import IPyExperimentsCPU\n{CPU_SET_UP}")
    return client


def logged(text):
    """Consumed and Peaked of each table that a logger printed."""
    return [tuple(map(int, row)) for row in re.findall(r"･ CPU: +(-?\d+) +(\d+) ", text)]


def test_the_start_and_the_finish_print_what_people_parse(lab):
    start = lab.run("exp = IPyExperimentsCPU(cl_enable=False)").stdout
    assert "*** Experiment started with the CPU-only backend\n" in start
    assert "*** Current state:\n" in start
    assert lab.evaluate("[exp.cl]") == [None]
    lab.run("x1, x2, z, _private = a(), a(), 1, 1; exp.keep_var_names('z')")
    assert lab.evaluate("exp.data.cpu.consumed") == pytest.approx(256 * MB, abs=3 * MB)
    assert re.match(FINISH, lab.run("data = exp.finish()").stdout)
    cpu, gpu = lab.evaluate("tuple(data.cpu), tuple(data.gpu)")
    assert cpu[:2] == pytest.approx((256 * MB, 256 * MB), abs=3 * MB)
    assert cpu[2] > 0
    assert gpu == (0, 0, 0)
    assert lab.run("exp.finish(); del exp").stdout == ""
    assert lab.evaluate("z, _private, 'data' in globals()") == (1, 1, True)


@pytest.mark.parametrize("end", ["exp.cl.stop()", "exp.finish();", "del exp", "exp = None"])
def test_text_replaces_the_strips_from_the_first_cell_to_the_last(lab, end):
    for code in "exp = IPyExperimentsCPU(cl_set_seed=7)", "pass", end:
        result = lab.run(code)
        assert len(logged(result.stdout)) == 1
        assert (result.record["printed"], result.record["seed"]) == (True, 7)
    after = lab.run("pass")
    assert (after.stdout, after.record["printed"], after.record["seed"]) == ("", False, None)


def test_a_logger_needs_neither_a_front_end_nor_the_extension(start_kernel):
    client = start_kernel().connect()
    first = client.run("from cellmeter import *; exp = IPyExperimentsCPU(); x = b'x' * 2**26")
    assert logged(first.stdout)[0] == pytest.approx((64, 0), abs=3)
    assert len(logged(client.run("del exp").stdout)) == 1
    after = client.run("pass")
    assert (after.stdout, after.kinds) == ("", [])


def test_a_with_block_logs_its_cell_once(lab):
    result = lab.run("with IPyExperimentsCPU(): x = a()")
    assert "Deleted: x\n" in result.stdout
    assert len(logged(result.stdout)) == 1
    assert lab.run("pass").stdout == ""


def test_of_two_loggers_the_newer_decides_and_each_run_prints_once(lab):
    lab.run("%cellmeter seed 3")
    lab.run("older = IPyExperimentsCPU(exp_enable=False, cl_set_seed=5)")
    lab.run("newer = IPyExperimentsCPU(exp_enable=False, cl_compact=True, cl_set_seed=9)")
    both = lab.run("pass")
    line = r"CPU: \S+ MB \| Time \S+ \| \(Consumed/Peaked/Used Total\)\n"
    assert re.fullmatch(line, both.stdout)
    assert both.record["seed"] == 9
    lab.run("del newer")
    one = lab.run("pass")
    assert (len(logged(one.stdout)), one.record["seed"]) == (1, 5)
    lab.run("del older")
    assert lab.run("pass").record["seed"] == 3


def test_running_the_first_cell_again_starts_afresh(lab):
    for _ in range(2):
        lab.run("exp = IPyExperimentsCPU(cl_enable=False)")
        lab.run("x = a()")
        assert lab.evaluate("exp.data.cpu.consumed") == pytest.approx(128 * MB, abs=3 * MB)
    assert "Deleted: x\n" in lab.run("del exp").stdout


@pytest.mark.parametrize("reset", ["%reset -f", "%reset -sf", "%reset_selective -f ."])
def test_a_reset_ends_the_logger_and_goes_through(lab, reset):
    lab.run("exp = IPyExperimentsCPU()")
    lab.run("globals().update({f'name{n}': n for n in range(100)})")
    assert lab.run(reset).stderr == ""
    after = lab.run("1 + 1")
    assert (after.value, after.stdout) == (2, "")


def test_the_magic_overrides_a_logger_until_it_is_reset(lab):
    lab.run("exp = IPyExperimentsCPU(exp_enable=False, cl_compact=True)")
    assert lab.run("%cellmeter full").stdout.startswith("･ RAM:")
    assert lab.run("%cellmeter reset").stdout.startswith("CPU: ")


def test_garbage_is_collected_by_default(lab):
    lab.run("exp = IPyExperimentsCPU()")
    result = lab.run("ring = [a()]; ring.append(ring); del ring")
    assert logged(result.stdout)[0] == pytest.approx((0, 128), abs=3)


def test_the_data_is_of_the_last_cell_that_was_logged(lab):
    lab.run("exp = IPyExperimentsCPU()")
    lab.run("x = a(); exp.cl.stop()")
    lab.run("del x")
    cpu, gpu, time = lab.evaluate("[tuple(part) for part in exp.cl.data]")
    assert cpu[:2] == pytest.approx((128 * MB, 0), abs=3 * MB)
    assert gpu == (0, 0, 0)
    assert time[0] > 0


def test_capture_gets_the_loggers_text(lab):
    lab.run("exp = IPyExperimentsCPU()")
    assert lab.run("%%capture output\nx = a()").stdout == ""
    assert logged(lab.evaluate("output.stdout"))[0] == pytest.approx((128, 0), abs=3)


def test_capture_gets_the_text_of_a_logger_made_inside_it(lab):
    assert lab.run("%%capture output\nwith IPyExperimentsCPU(): pass").stdout == ""
    assert len(logged(lab.evaluate("output.stdout"))) == 1


@pytest.mark.parametrize(
    "code",
    ["IPyExperimentsCPU(cl_set_seed=-1)", "IPyExperimentsCPU(cl_enable=False).keep_var_names(1)"],
)
def test_a_bad_argument_is_refused_and_leaves_no_logger(lab, code):
    assert lab.run(code, status="error").reply["ename"] == "ValueError"
    assert not lab.run("pass").record["printed"]
    lab.run("%cellmeter reclaim")  # the traceback holds the experiment


def test_the_example_notebook_shows_what_it_says(start_kernel):
    client = start_kernel().front_end()
    cells = nbformat.read(ROOT / "examples/ipyexperiments.ipynb", 4).cells
    results = {cell.id: client.run(cell.source) for cell in cells if cell.cell_type == "code"}
    for number, (_, expected) in enumerate(CPU_CELLS, 1):
        assert logged(results[f"reference-{number}"].stdout)[0] == pytest.approx(expected, abs=3)
    assert re.match(r"peaked 25\d MB", results["data"].stdout)
    assert results["stopped"].stdout == ""
    assert "Deleted: gpu, time, y, z\nKept:    cpu\n" in results["finish"].stdout
    for cell in "draw-1", "draw-2":
        assert results[cell].stdout.startswith("0.3745401188473625\nCPU: ")
    assert not any(result.stderr for result in results.values())


@pytest.mark.parametrize(
    "work", ["IPyExperimentsCPU().finish()", "made.append(IPyExperimentsCPU())"]
)
def test_a_logger_made_on_a_thread_stops(plain, work):
    plain.run("from cellmeter import IPyExperimentsCPU; from threading import Thread; made = []")
    plain.run(f"thread = Thread(target=lambda: {work}); thread.start(); thread.join()")
    plain.run("for each in made: each.finish()")
    after = plain.run("pass")
    assert (after.stdout, after.kinds) == ("", [])
    assert plain.evaluate("get_ipython().events.callbacks['post_run_cell']") == []

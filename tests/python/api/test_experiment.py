"""`cellmeter.experiment()`."""

import subprocess
import sys

import pytest
from support import MB, environment


@pytest.fixture
def lab(kernel):
    client = kernel.front_end()
    client.run("import cellmeter\ndef big(): return bytearray(b'x') * 2**27\nold = 1")
    client.call("reclaim")
    return client


def defined(client, *names):
    return [name for name in names if client.evaluate(f"{name!r} in globals()")]


def test_a_block_deletes_its_names_and_reports_the_memory(lab):
    result = lab.run(
        "with cellmeter.experiment() as exp:\n"
        "    x, _mine, score, old = big(), big(), 5, 2\n"
        "    exp.keep('score')"
    )
    assert defined(lab, "x", "_mine", "score", "old", "exp") == ["score", "old", "exp"]
    assert "Deleted: _mine, x\nKept:    score\n" in result.stdout
    consumed, reclaimed = lab.evaluate("tuple(exp.finish().cpu)")
    assert (consumed, reclaimed) == pytest.approx((256 * MB, 256 * MB), abs=4 * MB)


def test_across_cells_a_displayed_result_goes_and_an_earlier_one_stays(lab):
    count = lab.run("'earlier'").record["execution_count"]
    lab.run("exp = cellmeter.experiment()")
    lab.run("class Box: data = None\nx = Box(); x.data = big(); x")
    lab.run("outcome = exp.finish()")
    assert lab.evaluate("outcome.deleted") == ["Box", "x"]
    assert lab.evaluate("outcome.cpu.reclaimed") >= 125 * MB
    assert lab.evaluate(f"_{count}, Out[{count}]") == ("earlier", "earlier")


def test_an_earlier_traceback_is_neither_dropped_nor_credited(lab):
    lab.run("(lambda batch: 1 / 0)(big())", status="error")
    lab.run("with cellmeter.experiment() as exp: x = big()")
    assert lab.evaluate("exp.finish().cpu.reclaimed") == pytest.approx(128 * MB, abs=4 * MB)
    assert lab.evaluate("type(__import__('sys').last_value).__name__") == "ZeroDivisionError"


def test_a_traceback_from_inside_is_dropped(lab):
    lab.run("exp = cellmeter.experiment()")
    lab.run("(lambda batch: 1 / 0)(big())", status="error")
    lab.run("outcome = exp.finish()")
    assert lab.evaluate("outcome.cpu.reclaimed") >= 125 * MB


def test_a_second_finish_does_nothing(lab):
    lab.run("exp = cellmeter.experiment(); exp.finish(); later = 1")
    assert lab.run("exp.finish();").stdout == ""
    assert defined(lab, "later") == ["later"]


def test_an_exception_passes_and_leaves_no_memory(lab):
    lab.run("mine = KeyError()\ndef work(batch): raise mine")
    result = lab.run("with cellmeter.experiment():\n    x = big()\n    work(x)", status="error")
    assert lab.evaluate("__import__('sys').last_value is mine")
    assert defined(lab, "x") == []
    cpu = result.record["cpu"]
    assert cpu["end"] - cpu["start"] < 30 * MB


def test_keep_refuses_a_value_in_place_of_a_name(lab):
    reply = lab.run("cellmeter.experiment().keep(old)", status="error").reply
    assert reply["ename"] == "ValueError"
    assert "as a string" in reply["evalue"]


def test_it_works_in_a_script():
    code = "import cellmeter\nold = 1\nwith cellmeter.experiment(): x = 1\nprint('x' in dir(), old)"
    output = subprocess.check_output([sys.executable, "-c", code], env=environment(), text=True)
    assert output.endswith("False 1\n")

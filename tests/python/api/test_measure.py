"""`cellmeter.measure()`, in a kernel and in a plain script."""

import ast
import subprocess
import sys

import pytest
from support import MB, environment
from support.lines import SET_UP
from support.records import change

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs exact peaks.")

NESTED = f"""
import cellmeter
{SET_UP}
take(200)
inner = []
with cellmeter.measure() as outer:
    take(100)
    for size in 64, 32:
        with cellmeter.measure() as m:
            take(size)
        inner.append(m)
    kept = take(16)
    time.sleep(0.05)
figures = [size / 2**20 for m in (outer, *inner) for size in (m.cpu.needed, m.cpu.consumed)]
result = figures, [m.cpu.exact for m in (outer, *inner)], outer.gpus, outer.seconds >= 0.05
"""
EXPECTED = pytest.approx([100, 16, 64, 0, 32, 0], abs=3), [True] * 3, [], True


def test_blocks_nest_and_leave_the_cells_figures_right(lab):
    lab.run("import cellmeter; cellmeter.measure")
    record = lab.run(NESTED).record
    assert lab.evaluate("result") == EXPECTED
    assert (change(record["cpu"]), record["cpu"]["exact"]) == (
        pytest.approx((16, 184), abs=3),
        True,
    )
    assert [line["needed"] / MB for line in record["lines"][:2]] == pytest.approx([200, 100], abs=3)


def test_blocks_work_in_a_plain_script():
    code = f"{NESTED}\nimport sys; assert 'IPython' not in sys.modules; print(result)"
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment(), text=True)
    assert ast.literal_eval(printed) == EXPECTED


def test_a_block_that_fails_has_its_figures_and_one_that_runs_has_none_yet(lab):
    code = "import cellmeter\nwith cellmeter.measure() as m:\n  x = b'x' * 2**26\n  m.cpu"
    assert "only after the `with` block" in lab.run(code, status="error").reply["evalue"]
    assert lab.evaluate("m.cpu.consumed") / MB == pytest.approx(64, abs=3)
    assert lab.evaluate("repr(m)").startswith("<Measured in 0:00:00.")

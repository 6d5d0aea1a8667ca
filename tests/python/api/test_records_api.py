"""`last()`, `history()` and `dataframe()`."""

import subprocess
import sys

import pytest
from support import MB, environment
from support.cells import CPU_SET_UP
from support.records import FORMATS

from cellmeter._dataframe import row_of
from cellmeter._records import from_json
from cellmeter.probe.record.units import UNKNOWN


def test_last_is_the_record_that_the_strip_shows(lab):
    lab.run(f"import cellmeter\n{CPU_SET_UP}")
    shown = lab.run("x = a(); y = a(); del x", cell_id="mine").record
    cpu = shown["cpu"]
    read = "r = cellmeter.last(); (r.id, r.status, r.seconds, r.gpus, vars(r.cpu), repr(r))"
    cell, status, seconds, gpus, memory, text = lab.run(read).value
    assert (cell, status, seconds, gpus) == ("mine", "ok", shown["seconds"], [])
    assert memory == {
        "consumed": cpu["end"] - cpu["start"],
        "peaked": cpu["peak"] - cpu["end"],
        "needed": cpu["peak"] - cpu["start"],
        "total": cpu["end"],
        "peak": cpu["peak"],
        "limit": cpu["limit"],
        "exact": True,
    }
    assert memory["consumed"] == pytest.approx(128 * MB, abs=3 * MB)
    assert text.startswith(f"<Record [{shown['execution_count']}] ok in 0:00:")


def test_the_extension_alone_gives_a_history_and_a_dataframe(start_kernel):
    client = start_kernel().connect()
    assert client.run("import cellmeter; cellmeter.last(), cellmeter.history()").value == (None, [])
    assert client.run("cellmeter.dataframe().shape").value == (0, 37)
    client.run("%load_ext cellmeter")
    client.run("pass")
    client.run("1 / 0", status="error")
    assert client.run("[r.status for r in cellmeter.history()]").value == ["ok", "error"]
    client.run("table = cellmeter.dataframe()")
    assert client.evaluate("table.execution_count.tolist()") == [4, 5, 6]
    assert client.evaluate("bool(table.gpu_total.isna().all() and (table.cpu_total > 0).all())")


def test_a_row_has_its_cells_first_line_while_ipython_has_the_cell(start_kernel):
    client = start_kernel().front_end()
    client.run("forgotten = 1")
    client.run("%reset -f in")
    client.run("\n  \n%time x = 1 \r\ny = 2")
    client.run("#" + "é" * 300)
    lines = client.evaluate("__import__('cellmeter').dataframe().first_line.fillna('?').tolist()")
    assert lines == ["?", "?", "%time x = 1", "#" + "é" * 199]


def test_dataframe_names_pandas_when_it_is_missing(start_kernel):
    client = start_kernel().connect()
    code = "import sys, cellmeter; sys.modules['pandas'] = None; cellmeter.dataframe()"
    reply = client.run(code, status="error").reply
    assert reply["ename"] == "ImportError"
    assert "pip install pandas" in reply["evalue"]


@pytest.mark.parametrize("example", FORMATS["records"], ids=lambda example: example["name"])
def test_a_row_adds_the_cards_up_and_takes_the_highest_peak(example):
    row = row_of(from_json(example["record"]))
    cpu, *others = example["rows"]
    cards = [each for each in others if each["label"] != "Workers"]
    workers = others[-1] if len(others) > len(cards) else {}
    for size, combine in ("consumed", sum), ("needed", sum), ("total", sum), ("peak", max):
        sizes = [card[size] for card in cards]
        assert row[f"cpu_{size}"] == cpu[size]
        assert row[f"workers_{size}"] == workers.get(size)
        assert row[f"gpu_{size}"] == (combine(sizes) if sizes and None not in sizes else None)


@pytest.mark.parametrize(
    ("scope", "exact", "text"),
    [
        ("process", True, "total 300, peak 400 of 1,000 MB"),
        ("process", False, "total 300, peak ≥400 of 1,000 MB"),
        ("reserved", False, "total ≥300, peak ≥400 of 1,000 MB"),
        ("card", False, "total 300, peak ≥400 of 1,000 MB (whole card)"),
    ],
)
def test_a_cards_text_marks_the_drivers_figures_as_the_strip_does(scope, exact, text):
    record = next(each["record"] for each in FORMATS["records"] if each["record"]["gpus"])
    gpu = {
        **record["gpus"][0],
        "index": 0,
        "capacity": 1000 * MB,
        "allocator": {
            "start": 0,
            "end": 10 * MB,
            "peak": 30 * MB,
            "exact": True,
            "reserved": 50 * MB,
        },
        "driver": {"start": 0, "end": 300 * MB, "peak": 400 * MB, "exact": exact, "scope": scope},
    }
    (card,) = from_json({**record, "gpus": [gpu]}).gpus
    parts = f"tensors 10 with peak 30, cache 40, other {250 if scope == 'process' else UNKNOWN}"
    assert repr(card) == f"GPU0 consumed 10, peaked 20, {text} ({parts})"


def test_importing_loads_no_framework_and_works_without_ipython():
    code = (
        "import sys, cellmeter\n"
        "assert (cellmeter.last(), cellmeter.history()) == (None, [])\n"
        "print([m for m in ('IPython', 'numpy', 'pandas', 'torch', 'pynvml') if m in sys.modules])"
    )
    output = subprocess.check_output([sys.executable, "-c", code], env=environment(), text=True)
    assert output.strip() == "[]"

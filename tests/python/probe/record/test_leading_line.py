"""The line that is named, by the table that the TypeScript code is tested against too."""

import copy
import io
import json
import re

import pytest
from support import MB, TESTS
from support.records import FORMATS, validate

from cellmeter._records import from_json
from cellmeter.probe.record import text
from cellmeter.probe.record.figures import cpu_figures
from cellmeter.probe.record.lines import leading_line, line_amount, line_name

CASES = json.loads((TESTS / "fixtures/lines.json").read_text("utf-8"))["cases"]
CASE = {case["name"]: case for case in CASES}


def line_of(record, *, cpu=0, gpu=None, cell="own", **fields):
    place = {name: record[name] for name in ("cell_id", "source_hash", "execution_count")}
    if cell != "own":
        place = {"cell_id": "other", "source_hash": "00000000", "execution_count": cell}
    on_gpu = None if gpu is None else gpu * MB
    sizes = {"needed": cpu * MB, "consumed": 0, "gpu_needed": on_gpu, "gpu_consumed": on_gpu}
    return {**place, **sizes, "seconds": 0, "exact": True, **fields}


def record_of(case):
    record, run = copy.deepcopy(FORMATS["records"][0]["record"]), case["run"]
    level = dict.fromkeys(("start", "end", "peak"), 4096 * MB)
    record["cpu"].update(level, rise=run.get("cpu", 0) * MB)
    record["gpus"][0]["allocator"].update(level, rise=run.get("gpu", 0) * MB)
    record["gpus"] = record["gpus"] if "gpu" in run else []
    record["seconds"] = run.get("seconds", 0.5)
    record["lines"] = [line_of(record, **line) for line in case["lines"]]
    validate("record", record)
    return record


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_leading_line_is_that_of_the_table(case):
    record = record_of(case)
    found = leading_line(record, case["source"])
    named = found and [line_name(found[0]).split()[1], found[1], line_amount(*found)]
    assert named == case["leading"]
    assert text.leading(record, case["source"]) == case["printed"]


def test_a_stream_without_the_symbols_keeps_the_mark():
    case = CASE["beside threads or children"]
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    text.print_record(record_of(case), "full", set(), stream, case["source"])
    assert stream.buffer.getvalue().splitlines()[-1] == b"cellmeter: Line 2 needed ~500 MB."


@pytest.mark.parametrize(("rise", "needed"), [({}, 30), ({"rise": 70}, 70), ({"rise": 20}, 30)])
def test_needed_is_the_greater_of_the_rise_and_the_peak_over_the_start(rise, needed):
    figures = cpu_figures({"start": 100, "end": 110, "peak": 130, "exact": True, **rise})
    assert (figures.consumed, figures.peaked, figures.needed) == (10, 20, needed)


def test_a_record_has_its_lines_and_shows_their_marks():
    record = from_json(record_of(CASE["more on the GPU than on the CPU"]))
    first, second = record.lines
    assert (first.first, first.last, first.execution_count) == (1, 1, record.execution_count)
    assert (first.needed, first.consumed, first.seconds) == (300 * MB, 0, 0)
    assert (second.gpu_needed, second.gpu_consumed) == (2048 * MB, 2048 * MB)
    assert repr(second) == (
        f"<Line 2 of [{record.execution_count}]: needed 0 MB, consumed 0 MB, "
        "GPU needed ≥2,048 MB, GPU consumed 2,048 MB, 0.00 s on the host>"
    )
    assert from_json(FORMATS["records"][0]["record"]).lines == []


HUNGRY_THIRD_LINE = "\nsmall = b'x' * 2**20\nlarge = len(b'x' * 2**27)"


def test_a_kernel_prints_the_leading_line_and_keeps_it_in_the_record(plain):
    plain.run("import cellmeter\n%load_ext cellmeter")
    result = plain.run(HUNGRY_THIRD_LINE)
    assert re.fullmatch(r"cellmeter: Line 3 needed 1[23]\d MB\.", result.stdout.splitlines()[-1])
    read = "line = cellmeter.last().lines[0]; line.first, line.execution_count, line.needed"
    assert plain.run(read).value == (
        3,
        result.record["execution_count"],
        pytest.approx(128 * MB, abs=3 * MB),
    )
    assert "Line" not in plain.run("len(b'x' * 2**27);").stdout


def test_a_cell_logger_prints_only_what_ipyexperiments_did(plain):
    plain.run("import cellmeter; exp = cellmeter.IPyExperimentsCPU()")
    for code in HUNGRY_THIRD_LINE, f"{HUNGRY_THIRD_LINE}\nexp.finish();":
        result = plain.run(code)
        assert result.record["lines"][0]["first"] == 3
        assert result.stdout.endswith(" MB |\n")

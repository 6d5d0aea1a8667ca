"""Which line took a cell's memory and time."""

import json
import sys

import pytest
from support import MB
from support.lines import CELLS, SET_UP, assert_names_its_line, spans
from support.records import change

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs exact peaks.")


@pytest.fixture
def lab(lab):
    lab.run(SET_UP)
    return lab


@pytest.mark.parametrize("name", CELLS)
def test_the_hungriest_line_is_named(lab, name):
    assert_names_its_line(lab, name)


def test_each_line_has_its_own_figures_and_the_cell_keeps_its(lab):
    code = "len(take(64))\nlen(take(64))\nsecret = take(32)\ntime.sleep(0.1)\nb = take(16)\ndel b"
    record = lab.run(code).record
    lines = {line["first"]: line for line in record["lines"]}
    sizes = [lines[at][key] / MB for at in range(1, 7) for key in ("needed", "consumed")]
    assert sizes == pytest.approx([64, 0, 64, 0, 32, 32, 0, 0, 16, 16, 0, -16], abs=2)
    assert lines[4]["seconds"] >= 0.1
    assert sum(line["seconds"] for line in record["lines"]) <= record["seconds"] + 0.001
    assert (lines[1]["gpu_needed"], record["cpu"]["exact"]) == (None, True)
    assert change(record["cpu"]) == pytest.approx((32, 32), abs=2)
    assert "secret" not in json.dumps(record)


def test_an_entry_counts_the_blank_lines_that_the_hash_ignores(lab):
    entries = [lab.run(f"{top}take(8);").record["lines"][0] for top in ("", " \r\n\n")]
    assert [entry.get("blank_lines") for entry in entries] == [None, 2]


def test_the_twenty_lines_that_matter_most_are_kept(lab):
    code = "".join(f"len(take({size}))\n" for size in range(2, 62, 2)) + "time.sleep(0.3)"
    lines = lab.run(code).record["lines"]
    assert len(lines) == 20
    assert [line["first"] for line in lines[:5]] == [30, 29, 28, 27, 26]
    assert lines[-1]["first"] == 31


def test_a_cell_that_frees_before_it_builds_needs_what_it_builds(lab):
    code = "rows = []\nfor _ in range({}):\n  rows.append(take(1))"
    rises = [lab.run(code.format(rows)).record["cpu"]["rise"] / MB for rows in (100, 100, 90, 150)]
    assert rises == pytest.approx([100, 100, 90, 150], abs=3)


def test_with_the_option_off_there_are_no_lines_and_nothing_stays_hooked(lab):
    lab.configure(measureLines=False)
    record = lab.run("a = 1\nb = take(64)").record
    assert ("lines" in record, "rise" in record["cpu"]) == (False, False)
    lab.configure(enabled=False)
    assert lab.evaluate("type(get_ipython().compile) is get_ipython().compiler_class")


def test_a_transformer_that_moves_lines_costs_the_lines(lab):
    lab.run_silently("get_ipython().input_transformers_post.append(lambda lines: lines[::-1])")
    try:
        record = lab.run("a = 1\nb = take(64)").record
    finally:
        lab.run_silently("get_ipython().input_transformers_post.pop()")
    assert "lines" not in record


def test_a_value_that_ipython_shows_unasked_belongs_to_the_last_line(lab):
    lab.run("class Big:\n  __repr__ = eval('lambda _: str(len(take(64)))')")
    lab.run_silently("get_ipython().ast_node_interactivity = 'last_expr_or_assign'")
    try:
        record = lab.run("a = 1\nb = Big()").record
    finally:
        lab.run_silently("get_ipython().ast_node_interactivity = 'last_expr'")
    assert list(spans(record)) == [(2, 2)]


def test_without_resets_only_a_line_that_sets_a_record_is_exact(start_kernel):
    lab = start_kernel().front_end(resetHighWaterMark=False)
    lab.run(SET_UP)
    first, second = lab.run("len(take(128))\nb = take(32)").record["lines"]
    assert (first["needed"] / MB, first["exact"]) == (pytest.approx(128, abs=8), True)
    assert (second["needed"] / MB, second["exact"]) == (pytest.approx(32, abs=2), False)


def test_code_that_reads_the_mark_goes_on_reading_its_cells_peak(start_kernel):
    lab = start_kernel().front_end()
    lab.run(SET_UP)
    lab.run("import resource\ndef peak(): return resource.getrusage(0).ru_maxrss * 1024")
    block = "with __import__('cellmeter').measure(): pass"
    result = lab.run(f"len(take(512))\na = take(16)\n{block}\npeak()")
    assert result.value == pytest.approx(result.record["cpu"]["peak"], abs=4 * MB)
    assert [line["exact"] for line in result.record["lines"][:2]] == [True, False]


def test_what_a_thread_or_a_child_took_is_not_passed_off_as_exact(lab):
    lab.run("from support.children import *; go, kept = threading.Event(), []")
    lab.run("t = threading.Thread(target=lambda: go.wait() and kept.append(take(64))); t.start()")
    record = lab.run("go.set(); t.join()\nb = take(32)").record
    by_thread, own = record["lines"][:2]
    assert (by_thread["first"], by_thread["exact"], by_thread["shared"]) == (1, False, True)
    assert (own["first"], own["exact"], "shared" in own) == (2, True, False)

    record = lab.run("a = 1\nchild = start_python('x = b\"x\" * 2**26')\nb = take(32)").record
    lab.run("child.communicate()")
    by_child = record["lines"][0]
    assert (by_child["first"], by_child["exact"], by_child["shared"]) == (2, False, True)
    assert by_child["needed"] / MB > 60


def test_a_syntax_error_or_an_empty_cell_has_no_lines(lab):
    assert "lines" not in lab.run("def broken(:", status="error").record
    assert "lines" not in lab.run("# nothing").record
    assert lab.run("%%time\na = 1\nreturn", status="error").reply["ename"] == "SyntaxError"

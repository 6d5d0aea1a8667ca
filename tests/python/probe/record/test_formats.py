"""The table of examples that the TypeScript code is tested against too."""

import io

import pytest
from support.records import FORMATS, VALIDATORS

from cellmeter.probe.record import text, units
from cellmeter.probe.record.figures import cpu_figures, gpu_figures, gpu_label
from cellmeter.probe.record.protocol import source_hash

each_record = pytest.mark.parametrize("case", FORMATS["records"], ids=lambda case: case["name"])


@pytest.mark.parametrize("case", FORMATS["megabytes"], ids=lambda case: str(case["bytes"]))
def test_sizes_are_rounded_to_megabytes(case):
    assert units.megabytes(case["bytes"]) == case["text"]


@pytest.mark.parametrize("case", FORMATS["durations"], ids=lambda case: str(case["seconds"]))
def test_times_are_rounded_to_milliseconds(case):
    assert units.duration(case["seconds"]) == case["text"]


@pytest.mark.parametrize("case", FORMATS["hashes"], ids=lambda case: repr(case["source"]))
def test_the_hash_ignores_only_line_ends_and_outer_white_space(case):
    assert source_hash(case["source"]) == case["hash"]


@each_record
def test_figures_are_derived_from_the_readings(case):
    record = case["record"]
    VALIDATORS["record"].validate(record)
    rows = [("CPU", cpu_figures(record["cpu"]))]
    rows += [(gpu_label(gpu, len(record["gpus"])), gpu_figures(gpu)) for gpu in record["gpus"]]
    rows += [("Workers", cpu_figures(record["workers"]))] if "workers" in record else []
    names = ("consumed", "peaked", "needed", "total", "peak", "exact")
    assert [
        {"label": label, **{name: getattr(figures, name) for name in names}}
        for label, figures in rows
    ] == case["rows"]


@each_record
def test_records_are_printed_in_both_layouts(case):
    assert text.full(case["record"]) == case["full"]
    assert text.compact(case["record"]) == case["compact"]


def test_a_stream_that_lacks_the_symbols_gets_plain_ones():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    text.write("･ ≥1 é", stream)
    stream.seek(0)
    assert stream.read() == "* >1 ?\n"


def test_a_full_card_is_accounted_for_where_the_framework_hides_its_pool():
    gpu = next(case["record"]["gpus"][0] for case in FORMATS["records"] if case["record"]["gpus"])
    gpu = {
        **gpu,
        "capacity": 8192 * units.MB,
        "allocator": {**gpu["allocator"], "end": 1000 * units.MB, "reserved": None},
        "driver": {**gpu["driver"], "end": 7500 * units.MB, "scope": "process"},
        "holders": [],
    }
    assert text.out_of_memory(gpu, 1) == (
        "GPU ran out of memory. In use afterwards, of 8,192 MB: tensors 1,000, "
        "cache, context and other libraries 6,500. No other process is on it."
    )

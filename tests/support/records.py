"""Checks records against the schema, and reads them without the code under test."""

import json

from jsonschema import Draft7Validator

from . import MB, ROOT, TESTS

SCHEMA = json.loads((ROOT / "src/core/record.schema.json").read_text("utf-8"))
FORMATS = json.loads((TESTS / "fixtures/formats.json").read_text("utf-8"))

VALIDATORS = {
    "record": Draft7Validator(SCHEMA),
    "start": Draft7Validator({"$ref": "#/definitions/start", "definitions": SCHEMA["definitions"]}),
}


def validate(kind, body):
    """`kind` is "record" or "start". Also holds it to the rule that no blank lacks a reason."""
    VALIDATORS[kind].validate(body)
    memories = [
        body["cpu"],
        *(gpu[part] for gpu in body["gpus"] for part in ("allocator", "driver")),
    ]
    if "workers" in body:
        memories += [body["workers"], *body["workers"]["listed"]]
    for memory in filter(None, memories):
        readings = (memory["start"], memory["end"], memory["peak"])
        if None in readings:
            assert memory["reason"], memory
            assert not memory["exact"], memory
        else:
            assert memory["peak"] == max(readings), memory


def validate_figures(figures):
    """For the part of a record that a measurement gives."""
    validate("record", {**FORMATS["records"][0]["record"], **figures})


def only_row(figures):
    (row,) = figures["gpus"]
    return row


def change(memory):
    """Consumed and Peaked, in MB."""
    start, end, peak = readings(memory)
    return end - start, peak - max(start, end)


def readings(memory):
    """Start, end and peak, in MB."""
    return tuple(memory[key] and memory[key] / MB for key in ("start", "end", "peak"))


def allocated(figures):
    allocator = only_row(figures)["allocator"]
    return readings(allocator), allocator["exact"]


def held(row):
    driver = row["driver"]
    return readings(driver), driver["scope"], driver["reason"] and driver["reason"]["code"]

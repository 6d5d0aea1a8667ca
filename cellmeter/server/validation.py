"""Checks what clients and kernels send, and copies out only the fields that are known."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from ..probe.options import DEFAULTS, MAX_SEED, OptionValues, usable
from ..probe.record.protocol import Json, RunIdentity
from ..probe.record.reasons import reason
from ..probe.record.types import CpuJson, GpuJson, MemoryJson, PlaceJson

MAX_SIZE = 2**53 - 1
MAX_TEXT = 1024
MAX_GPUS = 64
MAX_APART = 10_000
MAX_DISMISSED = 10_000


class InvalidError(ValueError):
    """Says which field is wrong."""


class Registration(NamedTuple):
    """A front end that has no probe in the kernel."""

    session: str
    notebook: str | None
    options: OptionValues


class StartMessage(NamedTuple):
    """The probe's start message. An older probe sends no pid and no options."""

    notebook: str | None
    pid: int | None
    hub_limit: int | None
    options: OptionValues
    identity: RunIdentity
    is_printed: bool
    cpu: CpuJson
    gpus: list[GpuJson]
    # The kernel's children that count as Dask workers, and what they hold.
    apart: frozenset[int]
    held_apart: int


class Fields:
    """A JSON object. A field that is absent counts as null."""

    def __init__(self, value: Any, name: str) -> None:
        if not isinstance(value, dict):
            raise InvalidError(f"{name} must be an object.")
        self.values: Json = value

    def _checked(self, name: str, is_valid: bool, expected: str, required: bool) -> Any:
        value = self.values.get(name)
        if not is_valid and (required or value is not None):
            raise InvalidError(f"{name} must be {expected}.")
        return value

    def text(self, name: str, *, required: bool = False) -> Any:
        value = self.values.get(name)
        is_valid = isinstance(value, str) and len(value) <= MAX_TEXT
        return self._checked(name, is_valid, "a short string", required)

    def whole(self, name: str, most: int = MAX_SIZE, *, required: bool = False) -> Any:
        value = self.values.get(name)
        is_valid = type(value) is int and 0 <= value <= most
        return self._checked(name, is_valid, "a whole number", required)

    def moment(self, name: str) -> Any:
        value: Any = self.values.get(name)
        is_valid = type(value) in (int, float) and 0 <= value <= 1e12
        return self._checked(name, is_valid, "a time", required=True)

    def flag(self, name: str) -> bool:
        return self.values.get(name) is True

    def part(self, name: str) -> Fields:
        return Fields(self.values.get(name), name)

    def parts(self, name: str, most: int) -> list[Fields]:
        items = self.values.get(name)
        if not isinstance(items, list) or len(items) > most:
            raise InvalidError(f"{name} must be a list of at most {most}.")
        return [Fields(item, f"Each of {name}") for item in items]


def _options(message: Fields) -> OptionValues:
    given = Fields(message.values.get("options", {}), "options").values
    return {**DEFAULTS, **usable(given)}


def read_registration(body: Any) -> Registration:
    client = Fields(body, "The body")
    return Registration(
        client.text("client", required=True), client.text("notebook"), _options(client)
    )


def read_dismissed(body: Any) -> tuple[list[tuple[str, int]], str | None]:
    """The names of runs, and perhaps the id of an idle kernel's death."""
    dismissed = Fields(body, "The body")
    runs = dismissed.parts("runs", MAX_DISMISSED)
    names = [(run.text("kernel", required=True), run.whole("run", required=True)) for run in runs]
    return names, dismissed.text("idle_death")


def read_last_words(words: Any) -> tuple[Json, str | None]:
    """A run's message and its kernel's connection file. The page checks the rest of the record."""
    message = Fields(words, "The words")
    record = message.part("record")
    _identity(record)
    json.dumps(record.values, allow_nan=False)
    return {
        "type": "record",
        "request": message.text("request", required=True),
        "running": False,
        "by_probe": message.flag("by_probe"),
        "dismissed": False,
        "record": record.values,
    }, message.text("connection_file")


def read_end_reading(message: Any) -> int | None:
    """What the kernel held at the last reading in a run's message."""
    try:
        size: int | None = Fields(message, "The message").part("record").part("cpu").whole("end")
    except InvalidError:
        return None
    return size


def read_start_message(data: Any) -> StartMessage:
    message = Fields(data, "The message")
    start = message.part("start")
    return StartMessage(
        message.text("notebook"),
        message.whole("pid"),
        message.whole("hub_limit"),
        _options(message),
        _identity(start),
        start.flag("printed"),
        _cpu(start.part("cpu")),
        [_gpu(row) for row in start.parts("gpus", MAX_GPUS)],
        *_apart(Fields(message.values.get("apart", {"pids": []}), "apart")),
    )


def read_peaks_slot(slot: Any) -> dict[int, int]:
    try:
        peaks = Fields(slot, "The slot")
        return {int(run): peaks.whole(run, required=True) for run in peaks.values}
    except ValueError:
        return {}


def read_lines_slot(slot: Any) -> dict[int, PlaceJson]:
    try:
        return {int(run): _place(told) for run, told in Fields(slot, "The slot").values.items()}
    except (TypeError, ValueError):
        return {}


def _place(told: Any) -> PlaceJson:
    first, last, (count, cell_id, source_hash, blank) = told
    names = ("first", "last", "count", "cell_id", "source_hash", "blank")
    fields = Fields(dict(zip(names, (first, last, count, cell_id, source_hash, blank))), "A place")
    if not 0 < fields.whole("first", required=True) <= fields.whole("last", required=True):
        raise InvalidError("first must be a line no later than last.")
    place: PlaceJson = {
        "first": first,
        "last": last,
        "execution_count": fields.whole("count"),
        "cell_id": fields.text("cell_id"),
        "source_hash": _source_hash(fields),
    }
    if fields.whole("blank"):
        place["blank_lines"] = blank
    return place


def read_cards_slot(slot: Any, pid: int) -> tuple[dict[str, int], dict[str, str]] | None:
    """The CUDA number of each card with a context, and CUDA's variables, if that process told."""
    try:
        told = Fields(slot, "The slot")
        contexts, environ = told.part("contexts"), told.part("environ")
        numbers = {uuid: contexts.whole(uuid, required=True) for uuid in contexts.values}
        variables = {name: environ.text(name, required=True) for name in environ.values}
        return (numbers, variables) if told.whole("pid") == pid else None
    except InvalidError:
        return None


def _apart(apart: Fields) -> tuple[frozenset[int], int]:
    pids = apart.values.get("pids")
    if not isinstance(pids, list) or len(pids) > MAX_APART or any(type(p) is not int for p in pids):
        raise InvalidError(f"pids must be a list of at most {MAX_APART} whole numbers.")
    return frozenset(pids), apart.whole("held") or 0


def _source_hash(cell: Fields) -> str:
    source_hash: str = cell.text("source_hash", required=True)
    if not re.fullmatch("[0-9a-f]{8}", source_hash):
        raise InvalidError("source_hash must be eight hexadecimal digits.")
    return source_hash


def _identity(start: Fields) -> RunIdentity:
    return {
        "kernel": start.text("kernel", required=True),
        "run": start.whole("run", required=True),
        "cell_id": start.text("cell_id"),
        "source_hash": _source_hash(start),
        "started": start.moment("started"),
        "seed": start.whole("seed", MAX_SEED),
        "seed_mode": start.text("seed_mode"),
    }


def _first_reading(memory: Fields) -> MemoryJson:
    why = None
    if memory.values.get("reason") is not None:
        why = reason(
            *(memory.part("reason").text(key, required=True) for key in ("code", "detail"))
        )
    start = memory.whole("start")
    return {
        "start": start,
        "end": start,
        "peak": start,
        "exact": memory.flag("exact"),
        "reason": why,
    }


def _cpu(cpu: Fields) -> CpuJson:
    return {
        **_first_reading(cpu),
        "metric": cpu.text("metric", required=True),
        "limit": cpu.whole("limit"),
        "limit_source": cpu.text("limit_source"),
        "mapped": cpu.whole("mapped"),
    }


def _gpu(row: Fields) -> GpuJson:
    driver = row.part("driver")
    scope = driver.text("scope")
    if scope not in ("process", "reserved", "card"):
        raise InvalidError("scope must be process, reserved or card.")
    return {
        "index": row.whole("index"),
        "uuid": row.text("uuid"),
        "name": row.text("name"),
        "capacity": row.whole("capacity"),
        "card_used": row.whole("card_used"),
        "utilization": None,
        "allocator": None,
        "driver": {**_first_reading(driver), "scope": scope},
    }

"""What the probe, the watcher and the front ends must agree on."""

from __future__ import annotations

import zlib
from typing import Any, Final, Literal, TypedDict

from .types import CpuJson, GpuJson, MemoryJson, PressureJson, ReasonJson, RefusalJson, WorkersJson

COMM_ID = "cellmeter"
RECORD_VERSION: Final = 1

Status = Literal["ok", "error", "interrupted", "died"]
# A request, a reply or a Jupyter message, whose sender may be of any version.
Json = dict[str, Any]


class RunIdentity(TypedDict):
    """The fields of a record that are known before its first reading."""

    kernel: str
    run: int
    cell_id: str | None
    source_hash: str
    started: float
    seed: int | None
    seed_mode: str | None


class Snapshot(TypedDict):
    cpu: CpuJson
    gpus: list[GpuJson]
    notes: list[ReasonJson]


class _Extras(TypedDict, total=False):
    workers: WorkersJson
    pressure: PressureJson
    child_killed: bool
    refusal: RefusalJson


class Measured(Snapshot, _Extras):
    """The fields of a record that are measured."""

    seconds: float
    cpu_seconds: float | None


def unread(why: ReasonJson | None) -> MemoryJson:
    return {"start": None, "end": None, "peak": None, "exact": False, "reason": why}


def source_hash(source: str) -> str:
    """Front ends differ in line ends and outer white space, so neither counts."""
    text = source.replace("\r\n", "\n").strip(" \t\r\n")
    return f"{zlib.crc32(text.encode('utf-8', 'replace')):08x}"

"""The runs that the strips show, as Python objects."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

from ._probe_client import call
from .probe.record.figures import Figures, cpu_figures, gpu_figures
from .probe.record.lines import line_amount, line_name
from .probe.record.protocol import Status
from .probe.record.split import split_of
from .probe.record.types import CpuJson, GpuJson, LineJson, RecordJson, WorkersJson
from .probe.record.units import duration, megabytes


@dataclass(frozen=True, repr=False)
class Memory:
    """In bytes. None is unknown."""

    consumed: int | None
    peaked: int | None
    needed: int | None
    total: int | None
    peak: int | None
    #: If false, `peaked` and `needed` are lower bounds, and except on a GPU so is `peak`.
    exact: bool
    limit: int | None

    def __repr__(self) -> str:
        return self._text(total_is_bound=False, peak_is_bound=not self.exact)

    def _text(self, *, total_is_bound: bool, peak_is_bound: bool) -> str:
        return (
            f"consumed {megabytes(self.consumed)}, "
            f"peaked {megabytes(self.peaked, bound=not self.exact)}, "
            f"total {megabytes(self.total, bound=total_is_bound)}, "
            f"peak {megabytes(self.peak, bound=peak_is_bound)} of {megabytes(self.limit)} MB"
        )


@dataclass(frozen=True, repr=False)
class GpuMemory(Memory):
    index: int | None
    uuid: str | None
    name: str | None
    #: What `total` is made of. "Other" is the context, other libraries and child processes.
    tensors: int | None
    cache: int | None
    other: int | None
    #: A lower bound unless `exact`.
    tensors_peak: int | None
    other_consumed: int | None
    #: A lower bound.
    other_needed: int | None
    # `total` and `peak` are the driver's, and `exact` may speak of the allocator.
    _scope: str
    _peak_is_exact: bool

    def __repr__(self) -> str:
        text = self._text(
            total_is_bound=self._scope == "reserved", peak_is_bound=not self._peak_is_exact
        )
        mark = " (whole card)" if self._scope == "card" else ""
        if self.tensors is not None:
            mark += (
                f" (tensors {megabytes(self.tensors)} with peak "
                f"{megabytes(self.tensors_peak, bound=not self.exact)}, "
                f"cache {megabytes(self.cache)}, other {megabytes(self.other)})"
            )
        return f"GPU{'?' if self.index is None else self.index} {text}{mark}"


@dataclass(frozen=True, repr=False)
class Line:
    """A line, or a range of them, and what it took in one run. Sizes are bytes."""

    #: From 1, as the editor numbers them.
    first: int
    last: int
    #: Of the cell in which they are written.
    execution_count: int | None
    needed: int | None
    consumed: int | None
    #: Of the frameworks' tensors. None if there were none on a card.
    gpu_needed: int | None
    gpu_consumed: int | None
    seconds: float
    # It also has the marks of the figures that are not exact.
    _text: str

    def __repr__(self) -> str:
        return f"<{self._text}>"


@dataclass(frozen=True, repr=False)
class Record:
    """One run of one cell."""

    status: Status
    seconds: float
    cpu: Memory
    gpus: list[GpuMemory]
    id: str | None
    execution_count: int | None
    started: datetime
    cpu_seconds: float | None
    seed: int | None
    #: Summed over Dask's workers. None if the kernel had no client.
    workers: Memory | None = None
    #: Those that took most, by `needed`, greatest first.
    lines: list[Line] = field(default_factory=list)

    def __repr__(self) -> str:
        cell = "" if self.execution_count is None else f" [{self.execution_count}]"
        workers = [f"Workers {self.workers!r}"] if self.workers else []
        memories = "; ".join([f"CPU {self.cpu!r}", *map(repr, self.gpus), *workers])
        return f"<Record{cell} {self.status} in {duration(self.seconds)}: {memories}>"


def _sizes(figures: Figures) -> dict[str, Any]:
    names = ("consumed", "peaked", "needed", "total", "peak", "exact")
    return {name: getattr(figures, name) for name in names}


def memory_from_json(memory: CpuJson | WorkersJson) -> Memory:
    return Memory(**_sizes(cpu_figures(memory)), limit=memory["limit"])


def _line(line: LineJson, *, has_gpu: bool) -> Line:
    count = line["execution_count"]
    parts = [f"needed {line_amount(line, 'cpu')}", f"consumed {megabytes(line['consumed'])} MB"]
    if line["gpu_needed"] is not None:
        parts.append(f"GPU needed {line_amount(line, 'gpu')}")
        parts.append(f"GPU consumed {megabytes(line['gpu_consumed'])} MB")
    parts.append(line_amount(line, "time") + " on the host" * has_gpu)
    return Line(
        first=line["first"],
        last=line["last"],
        execution_count=count,
        needed=line["needed"],
        consumed=line["consumed"],
        gpu_needed=line["gpu_needed"],
        gpu_consumed=line["gpu_consumed"],
        seconds=line["seconds"],
        _text=f"{line_name(line)}{'' if count is None else f' of [{count}]'}: {', '.join(parts)}",
    )


def gpus_from_json(rows: list[GpuJson]) -> list[GpuMemory]:
    return [
        GpuMemory(
            **_sizes(gpu_figures(gpu)),
            **split_of(gpu)._asdict(),
            limit=gpu["capacity"],
            index=gpu["index"],
            uuid=gpu["uuid"],
            name=gpu["name"],
            _scope=gpu["driver"]["scope"],
            _peak_is_exact=gpu["driver"]["exact"],
        )
        for gpu in rows
    ]


def from_json(record: RecordJson) -> Record:
    gpus = gpus_from_json(record["gpus"])
    workers = record.get("workers")
    return Record(
        status=record["status"],
        seconds=record["seconds"],
        cpu=memory_from_json(record["cpu"]),
        gpus=gpus,
        id=record["cell_id"],
        execution_count=record["execution_count"],
        started=datetime.fromtimestamp(record["started"], timezone.utc),
        cpu_seconds=record["cpu_seconds"],
        seed=record["seed"],
        workers=memory_from_json(workers) if workers else None,
        lines=[_line(line, has_gpu=bool(gpus)) for line in record.get("lines", [])],
    )


def last() -> Record | None:
    """The last run that finished, so not the cell that calls this. None before the first."""
    record = call("last")["record"]
    return from_json(record) if record else None


def history() -> list[Record]:
    """The kernel's last 10,000 measured runs, oldest first."""
    return [from_json(run["record"]) for run in call("history")["runs"]]

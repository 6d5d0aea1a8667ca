"""`cellmeter.variables()`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ._probe_client import call, running_shell
from .probe.record.account import account_report
from .probe.record.protocol import Json


class ColumnSize(NamedTuple):
    name: str
    type: str
    size: int
    narrower: str | None
    saving: int


class VariableSize(NamedTuple):
    """`size` is all that it reaches, and `frees` what `del` of this name alone would let go."""

    name: str
    type: str
    device: str
    size: int
    frees: int | None
    shared_with: list[str]
    columns: list[ColumnSize]
    graphs: bool


class NamedPart(NamedTuple):
    part: str
    kind: str
    name: str | None
    size: int | None


class GpuAccount(NamedTuple):
    index: int | None  # type: ignore[assignment]
    total: int | None
    parts: dict[str, int]


@dataclass(frozen=True, repr=False)
class MemoryAccount:
    """What holds the kernel's memory, in bytes. `parts` adds up to `total`."""

    total: int | None
    parts: dict[str, int]
    variables: list[VariableSize]
    gpus: list[GpuAccount]
    named: list[NamedPart]
    _text: str = field(compare=False)

    def __repr__(self) -> str:
        return self._text


def _each_name(entry: Json) -> list[VariableSize]:
    names = entry["names"]
    return [
        VariableSize(
            name=name,
            type=entry["type"],
            device=entry["device"],
            size=entry["reaches"],
            frees=entry["frees"] if len(names) == 1 else 0,
            shared_with=[other for other in names if other != name] + entry["shared_with"],
            columns=[ColumnSize(*map(each.get, ColumnSize._fields)) for each in entry["columns"]],
            graphs=entry["graphs"],
        )
        for name in names
    ]


def variables() -> MemoryAccount:
    """Account for the kernel's memory, on the CPU and each GPU, and list its largest variables."""
    if running_shell() is None:
        raise RuntimeError("cellmeter.variables() needs IPython or a Jupyter kernel.")
    reply = call("variables")
    if "parts" not in reply:
        raise RuntimeError(
            "The cellmeter probe in this kernel is too old for an account of its memory. "
            "Upgrade cellmeter in the Jupyter server's environment, then restart the kernel."
        )
    listed = [variable for entry in reply["variables"] for variable in _each_name(entry)]
    return MemoryAccount(
        total=reply["total"],
        parts=reply["parts"],
        variables=sorted(listed, key=lambda variable: -(variable.size >> 20)),
        gpus=[GpuAccount(*map(gpu.get, GpuAccount._fields)) for gpu in reply["gpus"]],
        named=[NamedPart(*map(each.get, NamedPart._fields)) for each in reply["named"]],
        _text=account_report(reply),
    )

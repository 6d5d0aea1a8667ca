"""`cellmeter.gpus()`."""

from __future__ import annotations

import html
import warnings
from dataclasses import dataclass
from typing import Any

from ..probe.gpu.listing import list_cards, why_incomplete
from ..probe.record.reasons import reason, sentence
from ..probe.record.units import UNKNOWN, megabytes
from .device_setting import device_setting
from .gpu_state import gpu_state

HEADINGS = ("Index", "Name", "Total MB", "Used MB", "Free MB", "Utilization", "Locked by", "UUID")


@dataclass(frozen=True)
class Gpu:
    """A card at the time of the call. Sizes are bytes, and None is unknown."""

    #: The N of `cuda:N`.
    index: int | None
    uuid: str
    name: str
    total: int | None
    used: int | None
    free: int | None
    #: In percent.
    utilization: int | None
    #: Text for people to read. None if nobody has locked it.
    locked_by: str | None


def _cells(gpu: Gpu) -> tuple[str, ...]:
    return (
        UNKNOWN if gpu.index is None else str(gpu.index),
        gpu.name,
        *map(megabytes, (gpu.total, gpu.used, gpu.free)),
        UNKNOWN if gpu.utilization is None else f"{gpu.utilization}%",
        gpu.locked_by or "nobody",
        gpu.uuid,
    )


def _html_row(tag: str, cells: tuple[str, ...]) -> str:
    # A `$` outside an element of its own would start a formula.
    texts = [html.escape(cell).replace("$", "<span>$</span>") for cell in cells]
    return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"


class GpuList(list[Gpu]):
    """A list that IPython shows as a table, with the reasons for what is unknown below it."""

    _notes: tuple[str, ...] = ()

    def _repr_html_(self) -> str | None:
        if not self:
            return None
        body = "".join(_html_row("td", _cells(gpu)) for gpu in self)
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self._notes)
        head = _html_row("th", HEADINGS)
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>{notes}"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        rows = [HEADINGS, *map(_cells, self)]
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        printer.text("\n".join([*lines, *self._notes]) if self else "[]")


def gpus() -> list[Gpu]:
    """The NVIDIA cards that this kernel can see, and who has locked them. Starts no CUDA."""
    found = GpuList()
    if device_setting() == "cpu":
        return found
    state = gpu_state()
    notes = []
    for card in list_cards(state.nvml, state.cuda):
        holder = card.holder.describe() if card.holder else None
        sizes = card.total, card.used, card.free
        found.append(Gpu(card.number, card.uuid, card.name, *sizes, card.utilization, holder))
        if card.free is None and card.reason:
            notes.append(sentence(card.reason))
        if card.number is None:
            notes.append(sentence(reason("unmatched-card")))
    found._notes = tuple(dict.fromkeys(notes))
    if failure := why_incomplete(state.nvml):
        warnings.warn(f"Not every GPU can be listed. {sentence(failure)}", stacklevel=2)
    return found

"""Which line to name for a run. `src/core/lines.ts` is its twin, and explains the rule."""

from __future__ import annotations

import re
from typing import Literal

from .figures import cpu_figures, gpu_figures, known_sum
from .types import LineJson, PlaceJson, RecordJson
from .units import MB, UNKNOWN, megabytes

Figure = Literal["cpu", "gpu", "time"]

NOTABLE: dict[Figure, int] = {"cpu": 16 * MB, "gpu": 16 * MB, "time": 1}
MOST_WEIGHT_OF_TIME = 8
SHARE_TO_LEAD = 0.25


def leading_line(record: RecordJson, source: str) -> tuple[LineJson, Figure] | None:
    lines = record.get("lines")
    if not lines:
        return None
    wholes = _wholes(record)
    weights = {figure: wholes[figure] / notable for figure, notable in NOTABLE.items()}
    weights["time"] = min(weights["time"], MOST_WEIGHT_OF_TIME)
    for figure in sorted(weights, key=lambda figure: -weights[figure]):
        amounts = [_amount(line, figure) for line in lines]
        line = lines[amounts.index(max(amounts))]
        explains = weights[figure] >= 1 and max(amounts) >= wholes[figure] * SHARE_TO_LEAD
        if explains and not (is_own(line, record) and _covers(line, source)):
            return line, figure
    return None


def is_own(place: PlaceJson, record: RecordJson) -> bool:
    return place["source_hash"] == record["source_hash"] and (
        place["cell_id"] == record["cell_id"]
        or place["execution_count"] == record["execution_count"]
    )


def line_name(place: PlaceJson) -> str:
    first, last = place["first"], place["last"]
    return f"Line {first}" if first == last else f"Lines {first}\N{EN DASH}{last}"


def line_amount(line: LineJson, figure: Figure) -> str:
    if figure == "time":
        seconds = line["seconds"]
        digits = 2 if seconds < 1 else 1 if seconds < 100 else 0
        return f"{int(seconds * 10**digits + 0.5) / 10**digits:.{digits}f} s"
    size = line["needed"] if figure == "cpu" else line["gpu_needed"]
    is_exact = line["exact"] if figure == "cpu" else line.get("gpu_exact", True)
    mark = "" if is_exact else "≈" if line.get("shared") else "≥"
    return UNKNOWN if size is None else f"{mark}{megabytes(size)} MB"


def _wholes(record: RecordJson) -> dict[Figure, float]:
    gpus = record["gpus"]
    # A whole card's figure and the kernel's own on another card make no sum.
    is_mixed = len({gpu["driver"]["scope"] == "card" for gpu in gpus}) > 1
    on_cards = None if is_mixed else known_sum([gpu_figures(gpu).needed for gpu in gpus])
    return {
        "cpu": cpu_figures(record["cpu"]).needed or 0,
        "gpu": on_cards or 0,
        "time": record["seconds"],
    }


def _amount(line: LineJson, figure: Figure) -> float:
    return {"cpu": line["needed"], "gpu": line["gpu_needed"], "time": line["seconds"]}[figure] or 0


def _covers(place: PlaceJson, source: str) -> bool:
    return all(
        place["first"] <= number <= place["last"] or re.match(r"[ \t]*($|#|%%)", text)
        for number, text in enumerate(re.split(r"\r\n?|\n", source), 1)
    )

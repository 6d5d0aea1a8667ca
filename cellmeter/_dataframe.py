"""The history as a table."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from ._probe_client import call, running_shell
from ._records import Record, from_json
from .probe.record.figures import known_sum
from .probe.record.protocol import source_hash
from .probe.record.split import Split
from .probe.record.types import CpuJson

if TYPE_CHECKING:
    import pandas

SIZES = ("consumed", "peaked", "needed", "total", "peak")

# Each column with its pandas type. The nullable ones keep unknown apart from 0.
COLUMNS = {
    "cell": "Int64",
    "id": "string",
    "execution_count": "Int64",
    "status": "string",
    "seconds": "float64",
    **{f"{device}_{size}": "Int64" for device in ("cpu", "gpu") for size in SIZES},
    "cpu_exact": "boolean",
    "gpu_exact": "boolean",
    **{f"workers_{size}": "Int64" for size in SIZES},
    "workers_exact": "boolean",
    "cpu_seconds": "float64",
    "seed": "Int64",
    "started": "datetime64[ns, UTC]",
    "first_line": "string",
    **{f"gpu_{part}": "Int64" for part in Split._fields},
    "gpu_whole_card": "boolean",
    "cpu_mapped": "Int64",
    "cpu_unmapped_peak": "Int64",
    "out_of_date": "boolean",
}


def row_of(record: Record) -> dict[str, Any]:
    gpus = record.gpus
    whole = {card._scope == "card" for card in gpus}

    def over_cards(name: str) -> int | None:
        sizes = [getattr(card, name) for card in gpus]
        # A whole card's figure and the kernel's own on another card make no sum.
        total = known_sum(sizes) if len(whole) == 1 else None
        return max(sizes) if total is not None and name.endswith("peak") else total

    return {
        "cell": None,  # a kernel does not know where its cells stand
        "out_of_date": None,  # nor what they say now
        "id": record.id,
        "execution_count": record.execution_count,
        "status": record.status,
        "seconds": record.seconds,
        **{f"cpu_{size}": getattr(record.cpu, size) for size in SIZES},
        **{f"gpu_{name}": over_cards(name) for name in (*SIZES, *Split._fields)},
        "gpu_whole_card": any(whole) if gpus else None,
        "cpu_exact": record.cpu.exact,
        "gpu_exact": all(card.exact for card in gpus) if gpus else None,
        "cpu_seconds": record.cpu_seconds,
        "seed": record.seed,
        "started": record.started,
        **{f"workers_{name}": getattr(record.workers, name, None) for name in (*SIZES, "exact")},
    }


def _mapped_columns(cpu: CpuJson) -> dict[str, int | None]:
    peak, mapped, without = cpu["peak"], cpu.get("mapped"), cpu.get("unmapped_peak")
    if without is None and peak is not None:
        without = max(peak - (mapped or 0), 0)
    return {"cpu_mapped": mapped, "cpu_unmapped_peak": without}


def _first_lines() -> dict[str, str]:
    """By each source's hash, since IPython's history can get out of step with its counts."""
    shell = running_shell()
    return {
        source_hash(source): line[0].rstrip()
        for source in (shell.history_manager.input_hist_raw if shell else [])
        if (line := re.search(r"\S[^\r\n]{0,199}", source))
    }


def dataframe() -> pandas.DataFrame:
    """`history()` with a row for each run. Sizes are bytes, and unknown is missing."""
    try:
        import pandas
    except ImportError as error:
        raise ImportError(
            "cellmeter.dataframe() needs pandas: run `%pip install pandas`, "
            "or use cellmeter.history()."
        ) from error
    lines = _first_lines()
    rows = [
        {
            **row_of(from_json(run["record"])),
            **_mapped_columns(run["record"]["cpu"]),
            "first_line": lines.get(run["record"]["source_hash"]),
        }
        for run in call("history")["runs"]
    ]
    return pandas.DataFrame(
        {
            name: pandas.Series([row[name] for row in rows], dtype=dtype)
            for name, dtype in COLUMNS.items()
        }
    )

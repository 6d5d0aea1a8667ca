"""Records as text, in the formats that ipyexperiments printed."""

from __future__ import annotations

import sys
from typing import TextIO

from .figures import Figures, cpu_figures, gpu_figures, gpu_label, known_sum
from .lines import is_own, leading_line, line_amount, line_name
from .protocol import Json
from .reasons import Reason, sentence
from .split import beyond, is_first_use, moved_outside, split_of
from .types import GpuJson, HolderJson, MemoryJson, RecordJson
from .units import MB, UNKNOWN, duration, megabytes

STEP_NAMES = {
    "traceback": "Last traceback",
    "outputs": "Out cache",
    "garbage": "Garbage cycles",
    "gpu-cache": "GPU caches",
    "free-pages": "Free C heap pages",
}
# The limits that a record names only if they stopped its run.
ULIMITS = {"ulimit-v": "ulimit -v", "ulimit-d": "ulimit -d"}


def _rows(record: RecordJson) -> list[tuple[str, Figures, str]]:
    rows = [("CPU", cpu_figures(record["cpu"]), "")]
    for gpu in record["gpus"]:
        mark = " (whole card)" if gpu["driver"]["scope"] == "card" else ""
        rows.append((gpu_label(gpu, len(record["gpus"])), gpu_figures(gpu), mark))
    if "workers" in record:
        rows.append(("Workers", cpu_figures(record["workers"]), ""))
    return rows


def _columns(figures: Figures, *, grouped: bool) -> list[str]:
    return [
        megabytes(figures.consumed, grouped=grouped),
        megabytes(figures.peaked, bound=not figures.exact, grouped=grouped),
        megabytes(figures.total, bound=figures.total_is_bound, grouped=grouped),
    ]


def full(record: RecordJson) -> str:
    time = duration(record["seconds"])
    lines = [f"･ RAM:  △Consumed    △Peaked    Used Total | Exec time {time}"]
    for label, figures, mark in _rows(record):
        consumed, peaked, total = _columns(figures, grouped=True)
        # A long label takes its room from the first column.
        head = f"{label}: ".ljust(15 - len(consumed)) + consumed
        lines.append(f"･ {head} {peaked:>10} {total:>10} MB |{mark}")
    return "\n".join(lines)


def compact(record: RecordJson) -> str:
    parts = [
        f"{label}: {'/'.join(_columns(figures, grouped=False))} MB{mark}"
        for label, figures, mark in _rows(record)
    ]
    time = duration(record["seconds"])
    return " | ".join([*parts, f"Time {time}", "(Consumed/Peaked/Used Total)"])


def leading(record: RecordJson, source: str) -> str | None:
    """The line that the strip would name."""
    found = leading_line(record, source)
    if found is None:
        return None
    line, figure = found
    name, amount, count = line_name(line), line_amount(line, figure), line["execution_count"]
    if not is_own(line, record):
        name += " of an earlier cell" if count is None else f" of cell [{count}]"
    if figure == "time":
        return f"{name} took {amount}{' on the host' if record['gpus'] else ''}."
    return f"{name} needed {amount}{' of GPU memory' if figure == 'gpu' else ''}."


def reasons_of(record: RecordJson) -> list[Reason]:
    memories: list[MemoryJson] = [record["cpu"]]
    for gpu in record["gpus"]:
        memories += filter(None, [gpu["allocator"], gpu["driver"]])
    memories += filter(None, [record.get("workers")])
    return [memory["reason"] for memory in memories if memory["reason"]] + list(record["notes"])


def _holder(holder: HolderJson) -> str:
    names = ", ".join(filter(None, [holder["name"], holder["user"]]))
    # Whoever runs a program chooses its name.
    names = "".join(filter(str.isprintable, names))
    return f"process {holder['pid']}{f' ({names})' if names else ''} {megabytes(holder['used'])} MB"


def named_sizes(sizes: dict[str, int | None]) -> str:
    """Those that are known and do not round to 0, without the unit."""
    shown = {name: size for name, size in sizes.items() if size and abs(size) >= MB / 2}
    return ", ".join(f"{name} {megabytes(size)}" for name, size in shown.items())


def _in_use(gpu: GpuJson) -> dict[str, int | None]:
    split, scope = split_of(gpu), gpu["driver"]["scope"]
    own = None if scope == "card" else gpu["driver"]["end"]
    rest = "other processes"
    if own is None:
        rest = "all processes"
    elif scope == "reserved":
        rest = "context, other libraries and other processes"
    return {
        "this kernel": None if gpu["allocator"] else own,
        "tensors": split.tensors,
        "cache, context and other libraries": (
            beyond(own, split.tensors) if split.cache is None else None
        ),
        "cache": split.cache,
        "context and other libraries": split.other,
        # With nobody else on it, the rest is the driver's own.
        rest: None if gpu.get("holders") == [] else beyond(gpu["card_used"], own or 0),
    }


def out_of_memory(gpu: GpuJson, count: int) -> str:
    sentences = [f"{gpu_label(gpu, count)} ran out of memory."]
    if parts := named_sizes(_in_use(gpu)):
        unit = "in MB" if gpu["capacity"] is None else f"of {megabytes(gpu['capacity'])} MB"
        sentences.append(f"In use afterwards, {unit}: {parts}.")
    if "holders" not in gpu:
        sentences.append("The driver cannot tell who else is on it.")
    elif gpu["holders"]:
        sentences.append(f"Also on it: {', '.join(map(_holder, gpu['holders']))}.")
    else:
        sentences.append("No other process is on it.")
    if size := gpu.get("reclaimable"):
        sentences.append(f"`%cellmeter reclaim` frees about {megabytes(size)} MB.")
    return " ".join(sentences)


def outside(gpu: GpuJson, count: int) -> str | None:
    """What Consumed and Peaked leave out, since they are the tensors'."""
    if not gpu["allocator"] or not moved_outside(gpu):
        return None
    split = split_of(gpu)
    peaked = beyond(split.other_needed, max(split.other_consumed or 0, 0))
    context = "the new context and by " if is_first_use(gpu) else ""
    return (
        f"{gpu_label(gpu, count)} outside {gpu['allocator']['framework']}: "
        f"consumed {megabytes(split.other_consumed)}, peaked {megabytes(peaked, bound=True)} MB, "
        f"by {context}other libraries or child processes."
    )


def reclaim_report(steps: list[Json]) -> str:
    columns = ["cpu", "gpu"] if any(step["gpu"] is not None for step in steps) else ["cpu"]
    total = {column: known_sum([step[column] for step in steps]) for column in columns}
    rows = [(STEP_NAMES.get(step["step"], step["step"]), step) for step in steps]
    lines = [f"{'Reclaimed':<18}" + "".join(f"{column.upper():>12}" for column in columns)]
    for name, sizes in [*rows, ("Total", total)]:
        lines.append(f"{name:<18}" + "".join(f"{megabytes(sizes[c]):>9} MB" for c in columns))
    return "\n".join(lines)


def write(text: str, stream: TextIO | None = None) -> None:
    """Print, by default to `sys.stdout` as it is now, even if that cannot encode the symbols."""
    try:
        print(text, file=stream)
    except UnicodeEncodeError:
        plain = text.translate(str.maketrans(f"･△≥≈{UNKNOWN}", "* >~-"))
        encoding = (stream or sys.stdout).encoding
        print(plain.encode(encoding, "replace").decode(encoding), file=stream)


def print_record(
    record: RecordJson, layout: str, reported: set[str], stream: TextIO, source: str | None = None
) -> None:
    """Print the figures, and each reason that is not yet among the `reported` codes.

    Given the cell's source, also name its leading line.
    """
    lines = [compact(record) if layout == "compact" else full(record)]
    if named := source and leading(record, source):
        lines.append(f"cellmeter: {named}")
    for why in reasons_of(record):
        # That one is the cell's own error, and news each time.
        if why["code"] not in reported or why["code"] == "gpu-work-failed":
            reported.add(why["code"])
            lines.append(f"cellmeter: {sentence(why)}")
    if refusal := record.get("refusal"):
        where = f" on {line_name(record['place']).lower()}" if "place" in record else ""
        lines.append(
            f"cellmeter: The guard refused an allocation{where} to keep the kernel alive. "
            f"The cell began with {megabytes(refusal['room'])} MB of room. "
            "`%cellmeter guardAllocations off` turns the guard off."
        )
    if ulimit := ULIMITS.get(record["cpu"]["limit_source"] or ""):
        lines.append(
            f"cellmeter: The cell ran out of memory under {ulimit}, which lets a process reserve "
            f"{megabytes(record['cpu']['limit'])} MB. That counts unused reservations too."
        )
    if record.get("child_killed"):
        lines.append("cellmeter: A child process was killed for lack of memory.")
    counts = record["workers"]["counts"] if "workers" in record else None
    if died := counts and counts["died"]:
        lines.append(f"cellmeter: {died} Dask worker{'s' * (died > 1)} died during the cell.")
    apart = [outside(gpu, len(record["gpus"])) for gpu in record["gpus"]]
    lines += [f"cellmeter: {line}" for line in apart if line]
    full_cards = [gpu for gpu in record["gpus"] if gpu.get("out_of_memory")]
    lines += [f"cellmeter: {out_of_memory(gpu, len(record['gpus']))}" for gpu in full_cards]
    if record.get("traceback_holds") and not full_cards:
        lines.append(
            "cellmeter: The traceback probably holds memory. `%cellmeter reclaim` frees it."
        )
    elif source and (unreturned := record["cpu"].get("unreturned")):
        lines.append(
            f"cellmeter: The kernel still has {megabytes(unreturned)} MB that this cell let go. "
            "`%cellmeter reclaim` gives it back."
        )
    write("\n".join(lines), stream)
    stream.flush()

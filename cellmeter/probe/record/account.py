"""The account of what holds memory, as text."""

from __future__ import annotations

from .protocol import Json
from .units import MB, megabytes

PARTS = {
    "variables": "Variables",
    "outputs": "Displayed results",
    "traceback": "The last traceback",
    "children": "Child processes",
    "mapped": "Mapped files",
    "free": "Free pages that allocators keep",
    "rest": "The rest",
    "other_tensors": "Tensors that no variable explains",
    "cache": "The framework's cache",
    "context": "The context and other libraries",
}
KINDS = {
    "joblib": "joblib workers",
    "duckdb": "DuckDB",
    "figures": "open figures",
    "cache": "the cache of",
    "libraries": "libraries' code",
    "shared-memory": "shared memory",
}
RECLAIMED = ("outputs", "traceback", "free")
MOST_COLUMNS = 5


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)


def _row(size: int | None, text: str, depth: int = 0) -> str:
    return f"{megabytes(size):>9} MB  {'  ' * depth}{text}"


def _parts(label: str, account: Json, named: list[Json]) -> list[str]:
    lines = [_row(account["total"], f"{label}, in all")]
    for part, size in account["parts"].items():
        if size >= MB / 2:
            lines.append(_row(size, PARTS.get(part, part), 1))
        for each in (each for each in named if each["part"] == part):
            words = [KINDS.get(each["kind"]), each["name"] and _printable(each["name"])]
            count = f" ({each['count']})" if each["kind"] in ("joblib", "figures") else ""
            lines.append(_row(each["size"], " ".join(filter(None, words)) + count, 2))
    return [*lines, ""]


def _variable(entry: Json) -> list[str]:
    about = [entry["type"], entry["shape"], entry["device"] != "cpu" and entry["device"]]
    notes = [f"{_printable(', '.join(entry['names']))} ({', '.join(filter(None, about))})"]
    if entry["graphs"]:
        notes.append("holds autograd graphs, which are not in its size")
    elif entry["frees"] is None:
        notes.append("something else may hold it too")
    elif entry["reaches"] - entry["frees"] >= MB:
        notes.append(f"del frees {megabytes(entry['frees'])} MB")
    if entry["shared_with"]:
        notes.append(f"shares with {_printable(', '.join(entry['shared_with']))}")
    if entry["narrowing"] >= MB:
        notes.append(f"smaller types save {megabytes(entry['narrowing'])} MB")
    lines = [_row(entry["reaches"], "; ".join(notes))]
    for column in entry["columns"][:MOST_COLUMNS]:
        text = f"{_printable(column['name'])} ({column['type']})"
        if column["saving"] >= MB:
            text += f": {column['narrower']} saves {megabytes(column['saving'])} MB"
        if column["size"] >= MB:
            lines.append(_row(column["size"], text, 1))
    return lines


def account_report(reply: Json) -> str:
    lines = _parts("CPU", reply, reply["named"])
    for gpu in reply["gpus"]:
        lines += _parts(f"GPU{'?' if gpu['index'] is None else gpu['index']}", gpu, [])
    shown = [each for each in reply["variables"] if each["reaches"] >= MB / 2 or each["graphs"]]
    lines.append("The largest variables:" if shown else "No variable holds half a MB.")
    for entry in sorted(shown, key=lambda entry: (not entry["graphs"], -(entry["reaches"] // MB))):
        lines += _variable(entry)
    if not reply["complete"]:
        lines.append("There were too many names to size them all.")
    loose = sum(reply["parts"].get(part, 0) for part in RECLAIMED)
    if loose >= 64 * MB:
        lines += ["", f"%cellmeter reclaim would give back about {megabytes(loose)} MB."]
    return "\n".join(lines)

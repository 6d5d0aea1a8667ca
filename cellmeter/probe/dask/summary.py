"""Adds up what the workers said at the start and at the end of a run."""

from __future__ import annotations

from typing import Any, NamedTuple, TypedDict

from ..record.protocol import unread
from ..record.reasons import Reason, reason
from ..record.types import MemoryJson, WorkerJson, WorkersJson

MAX_LISTED = 16
MAX_NAME = 80
LAGGING = reason("workers-lagging")


class Answer(TypedDict, total=False):
    """A worker's. It is empty if none came in time."""

    # Whether its heartbeats stand in for it.
    lags: bool
    error: str
    in_kernel: bool
    place: str
    pid: int
    used: int | None
    peak: int | None
    exact: bool
    # The peak of a worker that began during the run, and whether that covers its whole life.
    mark: int | None
    mark_is_lifelong: bool
    written: int | None
    on_disk: int | None


class Summary(TypedDict):
    """The scheduler's answer."""

    workers: WorkersJson
    # Of the workers that may be the kernel's children.
    pids: list[int]
    has_unseen: bool
    # Whether the cluster had no work as a run began.
    is_idle: bool


class Seen(NamedTuple):
    """A worker that the scheduler lists."""

    address: str
    name: str | None
    limit: int | None
    answer: Answer


# By the worker's id: a restarted worker keeps only its name.
Roll = dict[str, Seen]


class Changes(NamedTuple):
    """From the scheduler's events during a run, by address."""

    arrivals: set[str]
    # With whether each was retired.
    departures: dict[str, bool]


def unknown(why: Reason | None) -> WorkersJson:
    """A record's `workers`, where nothing could be read."""
    return {
        **unread(why),
        "limit": None,
        "spilled": None,
        "on_disk": None,
        "counts": None,
        "listed": [],
    }


def summarize(first: Roll | None, last: Roll, changes: Changes, kernel_place: str) -> Summary:
    """`first` is None if the run's start was not read."""
    arrivals, departures = changes
    gone = {key: seen for key, seen in (first or {}).items() if key not in last}
    known = {seen.address for seen in (*gone.values(), *last.values())}
    # These went without being in either roll, mostly because they also came during the run.
    passing = [Seen(address, None, None, {}) for address in departures if address not in known]

    pairs = [(seen, _present(first, key, seen, arrivals)) for key, seen in last.items()]
    pairs += [(seen, _gone(seen, seen.answer.get("used"), departures)) for seen in gone.values()]
    for seen in passing:
        pairs.append((seen, _gone(seen, 0 if seen.address in arrivals else None, departures)))
    entries = [entry for _, entry in pairs]

    # Workers that share a process count once, and those in the kernel count there.
    counted = {
        (seen.answer["place"], seen.answer["pid"]) if "pid" in seen.answer else seen.address: entry
        for seen, entry in pairs
        if not seen.answer.get("in_kernel")
    }.values()
    if entries and not counted:
        workers = unknown(reason("workers-in-kernel"))
    else:
        reasons = (entry["reason"] for entry in counted if entry["reason"])
        # Why a figure is missing matters more than why one lags.
        workers = unknown(min(reasons, key=LAGGING.__eq__, default=None))
        for size in "start", "end", "peak":
            workers[size] = _total(counted, size)
        workers["exact"] = all(entry["exact"] for entry in counted)
        workers["limit"] = _limit(first or {}, last)
    states = [entry["state"] for entry in entries]
    workers["spilled"], workers["on_disk"] = _total(entries, "spilled"), _total(entries, "on_disk")
    workers["counts"] = {
        "present": len(last),
        "unknown": sum(entry["end"] is None for entry in counted),
        "joined": states.count("joined"),
        "left": states.count("left"),
        "died": states.count("died"),
    }
    workers["listed"] = sorted(entries, key=_urgency)[:MAX_LISTED]
    nearby = [
        seen.answer["pid"]
        for seen in last.values()
        if seen.answer.get("place") == kernel_place and not seen.answer.get("in_kernel")
    ]
    return {"workers": workers, "pids": nearby, "has_unseen": bool(passing), "is_idle": False}


def _entry(
    seen: Seen, state: str, memory: MemoryJson, spilled: int | None, on_disk: int | None
) -> WorkerJson:
    name = seen.name and seen.name[:MAX_NAME]
    return {
        **memory,
        "name": name,
        "state": state,
        "limit": seen.limit,
        "spilled": spilled,
        "on_disk": on_disk,
    }


def _why_unread(answer: Answer) -> Reason:
    if answer.get("in_kernel"):
        return reason("workers-in-kernel")
    if answer:
        return reason("workers-unreadable", answer.get("error", ""))
    return reason("worker-silent")


def _present(first: Roll | None, key: str, seen: Seen, arrivals: set[str]) -> WorkerJson:
    now = seen.answer
    has_joined = seen.address in arrivals if first is None else key not in first
    before: Answer = {"used": 0, "written": 0} if has_joined else first[key].answer if first else {}
    start, end = before.get("used"), now.get("used")
    peak, exact = now.get("peak", end), bool(now.get("exact"))
    if has_joined and now.get("mark"):
        peak, exact = max(peak or 0, now["mark"] or 0), now["mark_is_lifelong"]
    elif has_joined:
        exact = False
    why = None
    if end is None:
        why = _why_unread(now)
    elif start is None:
        why = reason("workers-late") if first is None else _why_unread(before)
    elif before.get("lags") or now.get("lags"):
        why = LAGGING
    written = before.get("written"), now.get("written")
    spilled = None if written[0] is None or written[1] is None else written[1] - written[0]
    peak = None if end is None else max(peak or 0, end, start or 0)
    memory = MemoryJson(start=start, end=end, peak=peak, exact=exact and why is None, reason=why)
    return _entry(seen, "joined" if has_joined else "stayed", memory, spilled, now.get("on_disk"))


def _gone(seen: Seen, start: int | None, departures: dict[str, bool]) -> WorkerJson:
    """It holds nothing now, and took its peak with it."""
    state = "left" if departures.get(seen.address) else "died"
    why = _why_unread(seen.answer) if start is None else None
    why = LAGGING if seen.answer.get("lags") else why
    return _entry(
        seen, state, {**unread(why), "start": start, "end": 0, "peak": start or 0}, None, 0
    )


def _total(entries: Any, size: str) -> int | None:
    sizes = [entry[size] for entry in entries]
    return None if None in sizes else sum(sizes)


def _limit(first: Roll, last: Roll) -> int | None:
    """Of the cluster at its larger end, so that a restart does not add to it."""
    limits = [[seen.limit or 0 for seen in roll.values()] for roll in (first, last)]
    return None if 0 in limits[0] + limits[1] else max(map(sum, limits)) or None


def _urgency(entry: WorkerJson) -> tuple[bool, bool, float, int]:
    """The dead first, then the silent, then those closest to their limits."""
    peak = entry["peak"] or 0
    share = peak / entry["limit"] if entry["limit"] else 0.0
    return entry["state"] != "died", entry["end"] is not None, -share, -peak

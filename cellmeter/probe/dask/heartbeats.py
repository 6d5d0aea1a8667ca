"""Runs in the scheduler: what it knows of a worker's memory without asking."""

from __future__ import annotations

from typing import Any

from .summary import Answer


def sampled(state: Any) -> int:
    """Dask's own reading, in the last heartbeat."""
    return int(state.metrics.get("memory") or 0)


def heard(state: Any, peak: int) -> Answer:
    """The scheduler learns of each result at once, so that data does not wait for a heartbeat."""
    metrics, memory = state.metrics, sampled(state)
    if not memory:
        return {}
    gained = state.nbytes - metrics.get("managed_bytes", state.nbytes)
    # What does not fit has been spilled.
    used = min(max(memory + gained, 0), max(state.memory_limit or memory + gained, memory))
    return {
        "lags": True,
        "used": used,
        "peak": max(peak, used),
        "on_disk": metrics.get("spilled_bytes", {}).get("disk"),
    }


def note_peaks(peaks: dict[str, int], workers: Any, since: float) -> None:
    """The scheduler keeps only the last heartbeat. One from before `since` is another cell's."""
    for state in workers:
        if state.last_seen > since:
            peaks[state.server_id] = max(peaks.get(state.server_id, 0), sampled(state))

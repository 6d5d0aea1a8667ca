"""Runs in the scheduler: what it knows of a worker's memory without asking."""

from __future__ import annotations

from typing import Any

from .summary import Answer

# By default, Dask moves results to disk once they fill this share of the limit.
SPILL_SHARE = 0.6


def sampled(state: Any) -> int:
    """Dask's own reading, in the last heartbeat."""
    return int(state.metrics.get("memory") or 0)


def heard(state: Any, peak: int) -> Answer:
    if not sampled(state):
        return {}
    used = _estimated(state)
    on_disk = state.metrics.get("spilled_bytes", {}).get("disk")
    return {"lags": True, "used": used, "peak": max(peak, used), "on_disk": on_disk}


def _estimated(state: Any) -> int:
    """The scheduler learns of each result at once, so that data does not wait for a heartbeat."""
    metrics, memory = state.metrics, sampled(state)
    gained = state.nbytes - metrics.get("managed_bytes", state.nbytes)
    # A result may have been in memory before it was finished, so it is not added to the reading.
    results = state.nbytes - metrics.get("spilled_bytes", {}).get("memory", 0)
    held = results + getattr(state, "_memory_unmanaged_old", 0)
    if state.memory_limit:
        held = min(held, int(state.memory_limit * SPILL_SHARE))
    least, most = sorted((memory, memory + gained))
    return int(min(max(held, least, 0), most))


def note_peaks(peaks: dict[str, int], workers: Any, since: float) -> None:
    """The scheduler keeps only the last heartbeat. One from before `since` is another cell's."""
    for state in workers:
        if state.last_seen > since:
            peaks[state.server_id] = max(peaks.get(state.server_id, 0), sampled(state))

"""The workers' figures of one run, as the kernel gathers them."""

from __future__ import annotations

import os
import sys
import weakref
from time import monotonic
from typing import Any

from ..cpu.meter import CpuMeter
from ..record.reasons import reason
from ..record.types import WorkersJson
from ..system.descendants import descendants
from .link import LateError, UnansweredError
from .sparing import SparingLink, Start
from .summary import unknown

# The waits at a run's start and end together. The rest of 200 ms is for the kernel's own work.
BUDGET_SECONDS = 0.15
START_SHARE = 0.5

_links: weakref.WeakKeyDictionary[Any, SparingLink] = weakref.WeakKeyDictionary()
_last_started: weakref.WeakSet[SparingLink] = weakref.WeakSet()


def _current_link() -> SparingLink | None:
    try:
        client = sys.modules["distributed"].default_client()
    except (KeyError, AttributeError, ValueError):  # there is none, or the import is under way
        return None
    link = _links.get(client) or _links.setdefault(client, SparingLink(client))
    return link if link.is_open and client.status != "newly-created" else None


class WorkersTracker:
    """Tells the CPU meter which children are workers, so it goes before that at both ends."""

    def __init__(self, cpu: CpuMeter, began: float) -> None:
        self._cpu = cpu
        self._began = began
        self._run = os.urandom(8).hex()
        self._link: SparingLink | None = None
        self._first: Start | None = None
        self._was_sent = False
        self._spent = 0.0
        self._figures: WorkersJson | None = None

    def start(self, *, reset_mark: bool) -> None:
        self._link = _current_link()
        if self._link is None:
            self._cpu.set_apart(frozenset())
            return
        if self._link not in _last_started:
            # The workers of an earlier cluster are plain children again.
            self._cpu.set_apart(frozenset())
            _last_started.clear()
            _last_started.add(self._link)
        deadline = self._began + BUDGET_SECONDS * START_SHARE
        try:
            self._was_sent = True
            first = self._link.start(deadline, self._run, reset=reset_mark)
            self._run = first.run
            self._set_children_apart(first.summary["pids"])
            self._first = first
        except UnansweredError as error:
            self._was_sent = isinstance(error, LateError)
        except Exception:  # the end meets the same fault, and reports it
            self._was_sent = False
        self._spent = monotonic() - self._began

    def finish(self) -> WorkersJson | None:
        """None if the run had no client. If this is interrupted, a second call does not wait."""
        if self._figures is None:
            deadline = monotonic() + BUDGET_SECONDS - self._spent
            current = _current_link()
            link = self._link if self._link and self._link.is_open else current or self._link
            if link is None:
                return None
            self._figures = unknown(reason("scheduler-silent"))
            try:
                figures = self._read_end(link, deadline)
                # Figures of the client that the cell has replaced would mislead.
                is_replaced = current is not None and current is not link
                self._figures = unknown(reason("workers-late")) if is_replaced else figures
            except UnansweredError as error:
                self._figures = unknown(error.why)
            except Exception as error:  # a Dask that differs from what is expected here
                self._figures = unknown(reason("workers-unreadable", type(error).__name__))
        return self._figures

    def _read_end(self, link: SparingLink, deadline: float) -> WorkersJson:
        is_same = link is self._link
        if is_same and self._first and link.end_unasked(self._first, deadline):
            return self._first.summary["workers"].copy()
        reply = link.ask(
            deadline,
            insist=is_same and self._was_sent,
            action="end",
            run=self._run,
            age=monotonic() - self._began,
            began_in_time=is_same and self._first is not None,
        )
        has_new = self._set_children_apart(reply["pids"])
        # Where workers are children, one that came and went was a child too.
        if reply["has_unseen"] and self._cpu.reader.apart:
            self._cpu.discard_samples()
            has_new = True
        return {**reply["workers"], "new_children": True} if has_new else reply["workers"]

    def _set_children_apart(self, pids: list[int]) -> bool:
        """Says whether any is new. One that is silent now stays apart."""
        known = self._cpu.reader.apart
        if known.issuperset(pids) and len(known) == len(set(pids)):
            return False
        children = known.union(pids).intersection(descendants(os.getpid()))
        self._cpu.set_apart(children)
        return not children <= known

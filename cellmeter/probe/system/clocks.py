"""A thread's CPU time, by which the readers keep their cost down."""

from __future__ import annotations

import time

# Old Macs lack it. The wall clock overstates a cost, which only makes samples rarer.
thread_time = getattr(time, "thread_time", time.perf_counter)

"""Guesses whether a failed run's traceback is what holds its memory."""

from __future__ import annotations

import inspect
import sys
from traceback import walk_tb
from types import FrameType, TracebackType

from ..record.figures import cpu_figures, gpu_figures
from ..record.protocol import Snapshot
from ..tracebacks import related_errors

# Formatting a first traceback takes up to half of this by itself.
WORTH_SAYING = 32 * 2**20
# The cell's record waits for the sizing.
STEPS = 20_000
SECONDS = 0.05


def function_frames(traceback: TracebackType | None) -> list[FrameType]:
    """Of the traceback and of the errors behind the last one, without IPython's own."""
    error = getattr(sys, "last_value", None)
    tracebacks = [traceback, *(e.__traceback__ for e in related_errors(error))]
    return [
        frame
        for each in tracebacks
        for frame, _ in walk_tb(each)
        if frame.f_code.co_flags & inspect.CO_NEWLOCALS
        and not str(frame.f_globals.get("__name__")).startswith("IPython.")
    ]


def _hold_much_alone(frames: list[FrameType]) -> bool:
    """Whether they hold much that no variable or output holds, or may do so out of sight."""
    try:
        from .sizes.budget import Budget
        from .sizes.survey import Survey, collector_paused

        shell = sys.modules["IPython"].get_ipython()
        with collector_paused():
            _, _, held = Survey(shell, Budget(STEPS, SECONDS)).measure([*frames])
    except Exception:  # the record matters more than the hint
        return True
    return held.is_opaque or held.size >= WORTH_SAYING / 2


def probably_holds_memory(
    traceback: TracebackType, figures: Snapshot, *, replaced_another: bool
) -> bool:
    rows = [cpu_figures(figures["cpu"]), *map(gpu_figures, figures["gpus"])]
    # A cell that fails again frees as much as it takes, and so consumes nothing.
    sizes = [row.needed if replaced_another else row.consumed for row in rows]
    if all((size or 0) < WORTH_SAYING for size in sizes):
        return False
    frames = function_frames(traceback)
    return bool(frames) and _hold_much_alone(frames)

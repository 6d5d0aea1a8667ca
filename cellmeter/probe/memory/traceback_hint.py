"""Guesses whether a failed run's traceback holds its memory, and what reclaiming would free."""

from __future__ import annotations

import inspect
import sys
from traceback import walk_tb
from types import FrameType, TracebackType
from typing import TYPE_CHECKING

from ..record.figures import cpu_figures, gpu_figures
from ..record.split import split_of
from ..record.types import GpuJson, RecordJson
from ..tracebacks import related_errors

if TYPE_CHECKING:
    from .sizes.sizer import Tally

# Formatting a first traceback takes up to half of this by itself.
WORTH_SAYING = 32 * 2**20
# Freeing less of what the kernel holds on a full card would not get the user further.
HELPFUL_SHARE = 0.1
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


def _survey(frames: list[FrameType]) -> tuple[list[Tally], Tally, Tally] | None:
    """The variables, and what the outputs and the frames hold beyond them."""
    try:
        from .sizes.budget import Budget
        from .sizes.survey import Survey, collector_paused

        shell = sys.modules["IPython"].get_ipython()
        with collector_paused():
            variables, outputs, held = Survey(shell, Budget(STEPS, SECONDS)).measure([*frames])
    except Exception:  # the record matters more than the hint
        return None
    return [tally for _, tally in variables], outputs, held


def _is_pytorchs_own() -> bool:
    kinds = map(type, related_errors(getattr(sys, "last_value", None)))
    return any(k.__name__ == "OutOfMemoryError" and k.__module__.startswith("torch") for k in kinds)


def _tensors_freed(gpu: GpuJson, frames: list[FrameType], most_unseen: int, earlier: int) -> float:
    survey = _survey(frames)
    if survey is None:
        return most_unseen
    variables, outputs, held = survey
    spaces = [f"{backend}:{gpu['index']}" for backend in ("cuda", "mps")]

    def on_card(*tallies: Tally) -> float:
        return sum(tally.in_space.get(space, 0) for tally in tallies for space in spaces)

    # What a graph has saved cannot be seen, and is among the tensors that no variable has.
    unowned = (split_of(gpu).tensors or 0) - on_card(*variables)
    # So is what a replaced traceback held, which is garbage that waits for the collector.
    left_over = earlier + (gpu_figures(gpu).consumed or 0) if earlier else 0
    unseen = max(most_unseen if held.is_opaque else 0, left_over)
    return max(on_card(outputs, held), min(unowned, unseen))


def reclaimable(gpu: GpuJson, traceback: TracebackType, earlier: int | None) -> int:
    """About how much room reclaiming would make on a full card. 0 if that is too little to help.

    `earlier` is that figure for the tracebacks which this one replaced, if there were any.
    """
    replaced_another = earlier is not None
    row, split, allocator = gpu_figures(gpu), split_of(gpu), gpu["allocator"]
    frames = function_frames(traceback)
    taken = max((row.needed if replaced_another else row.consumed) or 0, 0) if frames else 0
    if allocator and allocator["framework"] == "PyTorch":
        most_unseen = (split.tensors or 0) if replaced_another else taken
        size = _tensors_freed(gpu, frames, most_unseen, earlier or 0)
        # PyTorch draws on its cache before it gives up. Another library cannot.
        size += 0 if _is_pytorchs_own() else split.cache or 0
    else:  # its arrays cannot be sized
        size = min(taken, (split.tensors if allocator else row.total) or 0)
    held = taken if gpu["driver"]["scope"] == "card" else row.total or 0
    return round(size) if size >= max(WORTH_SAYING, held * HELPFUL_SHARE) else 0


def probably_holds_memory(
    traceback: TracebackType, record: RecordJson, *, replaced_another: bool
) -> bool:
    """Whether it holds most of what the run kept, on the CPU or on some card."""
    rows = [cpu_figures(record["cpu"]), *map(gpu_figures, record["gpus"])]
    # A cell that fails again frees as much as it takes, and so consumes nothing.
    sizes = [(row.needed if replaced_another else row.consumed) or 0 for row in rows]
    frames = function_frames(traceback) if max(sizes) >= WORTH_SAYING else []
    if not frames:
        return False
    survey = _survey(frames)
    kept = min(size for size in sizes if size >= WORTH_SAYING)
    if survey and not survey[2].is_opaque:
        return survey[2].size >= kept / 2
    # What cannot be seen into is blamed for whatever no variable explains.
    variables = record["holdings"]["variables"] if "holdings" in record else []
    grown = sum(variable.get("grew", 0) for variable in variables)
    return max(survey[2].size if survey else 0, max(sizes) - grown) >= kept / 2

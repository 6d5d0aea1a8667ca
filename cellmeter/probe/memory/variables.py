"""What holds memory now: the largest variables, the last traceback and the `Out` cache."""

from __future__ import annotations

import sys
from typing import Any

from ..tracebacks import kept_traceback
from .sizes.budget import Budget
from .sizes.classes import class_name
from .sizes.sizer import Tally
from .sizes.survey import Survey, Variable, collector_paused

MOST_LISTED = 30
MOST_ALIASES = 20
LONGEST_TEXT = 200
STEPS = 200_000
SECONDS = 0.6


def _figure(tally: Tally) -> dict[str, Any]:
    return {"size": tally.size, "estimated": tally.is_estimate}


def _entry(variable: Variable, tally: Tally) -> dict[str, Any]:
    shape = variable.kind.shape(variable.value)
    return {
        "names": [name[:LONGEST_TEXT] for name in variable.names[:MOST_ALIASES]],
        "type": class_name(type(variable.value))[:LONGEST_TEXT],
        "shape": shape and shape[:LONGEST_TEXT],
        "device": ", ".join(sorted(tally.devices)) or "cpu",
        **_figure(tally),
    }


@collector_paused()
def list_variables(shell: Any) -> dict[str, Any]:
    """`complete` is false if there were too many names to size them all."""
    survey = Survey(shell, Budget(STEPS, SECONDS))
    last_error = [vars(sys).get(f"last_{name}") for name in ("exc", "value", "traceback")]
    sized, outputs, traceback = survey.measure([kept_traceback(shell), *last_error])
    sized.sort(key=lambda pair: -pair[1].size)
    return {
        "variables": [_entry(*pair) for pair in sized[:MOST_LISTED]],
        "more": len(sized[MOST_LISTED:]) + survey.passed_over,
        "complete": not survey.passed_over,
        "traceback": _figure(traceback),
        "outputs": _figure(outputs),
    }

"""What holds memory now: an account of the kernel's total, and its largest variables.

Sizes are bytes, and None is unknown. The reply has:

- `total`, and `parts`, which add up to it: `variables`, `outputs`, `traceback`, `children`,
  `mapped`, `free` and `rest`. Without a total there are no parts.
- `gpus`, each with `index`, `total` and `parts`: `variables`, `outputs`, `traceback`,
  `other_tensors`, `cache` and `context`. The last includes other libraries, and is absent where the
  driver does not tell the kernel's own use.
- `named`, largest first: what is within a `part` of the CPU's, with its `size`, `count`, `name` (or
  None) and `kind`: `joblib`, `duckdb`, `figures`, `cache`, `file`, `libraries` or `shared-memory`.
- `variables`, one for each object, with `names`, `type`, `shape`, `device`, `estimated`, and
  - `size`: what it reaches and no variable before it does, so that the sizes add up.
  - `reaches`: all that it reaches. Users know this one as its size.
  - `frees`: what deleting all of its `names` would let go, or None.
  - `shared_with`: the other names that hold much of it. `Out` stands for the displayed results,
    and `sys.last_traceback` for the traceback.
  - `columns`: a frame's largest, each with `name`, `type`, `size`, and `narrower` and `saving`,
    which are None and 0 unless a smaller type loses nothing. `narrowing` is the saving of all.
  - `graphs`: whether it holds autograd graphs, whose tensors are in `other_tensors` or `rest`.
- `more`, the number of variables left out, and `complete`, false if not all names were sized.
- `traceback` and `outputs`, each with `size` and `estimated`, over all devices.
"""

from __future__ import annotations

import sys
from collections import Counter
from typing import Any

from ..record.protocol import Snapshot
from ..tracebacks import kept_traceback
from .columns import columns_of, narrower
from .named import find_named
from .parts import cpu_account, gpu_account
from .regions import read_regions
from .sizes.budget import Budget
from .sizes.holders import FIRST_VARIABLE, OUTPUTS, TRACEBACK, UNSEEN, variables_in
from .sizes.sizer import Tally
from .sizes.survey import LONGEST_TEXT, SMALL, Holding, Survey, collector_paused

MOST_LISTED = 30
MOST_ALIASES = 20
MOST_COLUMNS = 8
STEPS = 200_000
SECONDS = 0.6
# If more of a variable may have a holder that was not seen, what it frees is unknown.
MOST_DOUBT = 0.1


def _figure(tally: Tally) -> dict[str, Any]:
    return {"size": tally.size, "estimated": tally.is_estimate}


def _frees(holding: Holding) -> int | None:
    sure = doubtful = 0
    for share, size in holding.shares.items():
        holders = share.holders & ~UNSEEN
        if holders >= FIRST_VARIABLE and not holders & (holders - 1):
            sure += 0 if share.holders & UNSEEN else size
            doubtful += size if share.holders & UNSEEN else 0
    return None if holding.is_cut_short or doubtful > max(sure * MOST_DOUBT, SMALL) else sure


def _shared_with(holding: Holding, held: list[Holding]) -> list[str]:
    sizes: Counter[str] = Counter()
    for share, size in holding.shares.items():
        others = [held[at] for at in variables_in(share.holders) if held[at] is not holding]
        names = [name for other in others for name in other.variable.names]
        names += ["Out"] * bool(share.holders & OUTPUTS)
        names += ["sys.last_traceback"] * bool(share.holders & TRACEBACK)
        sizes.update(dict.fromkeys(names, size))
    return [name[:LONGEST_TEXT] for name, size in sizes.most_common(MOST_ALIASES) if size >= SMALL]


def _columns(holding: Holding, budget: Budget) -> dict[str, Any]:
    entries: list[dict[str, Any]] = []
    for column in columns_of(holding.variable.value, budget) if holding.size >= SMALL else ():
        kind, saving = (budget.seconds > 0 and narrower(column, budget)) or (None, 0)
        own = {"name": column.name, "type": column.type, "size": column.size}
        entries.append({**own, "narrower": kind, "saving": saving})
    return {"columns": entries[:MOST_COLUMNS], "narrowing": sum(e["saving"] for e in entries)}


def _entry(holding: Holding, held: list[Holding]) -> dict[str, Any]:
    variable, tally = holding.variable, holding.tally
    shape = variable.kind.shape(variable.value)
    return {
        "names": [name[:LONGEST_TEXT] for name in variable.names[:MOST_ALIASES]],
        "type": variable.type_name,
        "shape": shape and shape[:LONGEST_TEXT],
        "device": ", ".join(sorted(tally.devices)) or holding.device,
        **_figure(tally),
        "reaches": holding.size,
        "frees": None if holding.has_graphs else _frees(holding),
        "shared_with": _shared_with(holding, held),
        "graphs": holding.has_graphs,
    }


@collector_paused()
def list_variables(shell: Any, now: Snapshot) -> dict[str, Any]:
    regions = read_regions()
    survey = Survey(shell, Budget(STEPS, SECONDS))
    last_error = [vars(sys).get(f"last_{name}") for name in ("exc", "value", "traceback")]
    _, outputs, traceback = survey.measure([kept_traceback(shell), *last_error])
    held = survey.holdings(Budget(0, SECONDS))
    # A graph may hold more than any variable that can be sized.
    chosen = sorted(held, key=lambda each: (not each.has_graphs, each.rank))[:MOST_LISTED]
    budget = Budget(0, SECONDS)
    entries = [
        {**_entry(each, held), **_columns(each, budget)}
        for each in sorted(chosen, key=lambda each: each.rank)
    ]
    if not survey.is_complete:
        entries = [{**entry, "frees": None} for entry in entries]
    return {
        **cpu_account(now["cpu"], survey.shares, regions),
        "gpus": [gpu_account(gpu, survey.shares) for gpu in now["gpus"]],
        "named": find_named(shell, survey, held, regions, Budget(STEPS, SECONDS / 2)),
        "variables": entries,
        "more": len(held) - len(chosen) + survey.passed_over,
        "complete": not survey.passed_over,
        "traceback": _figure(traceback),
        "outputs": _figure(outputs),
    }

"""The largest variables and who holds what, as a run's record notes them."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ..record.types import HoldingsJson, ShareJson, VariableJson
from ..record.units import MB
from .columns import likely_saving
from .plain import is_plain
from .sizes.budget import Budget
from .sizes.holders import OUTPUTS, TRACEBACK, UNSEEN, variables_in
from .sizes.survey import Holding, Survey, collector_paused

SECONDS = 0.03
SHARE_OF_RUN = 0.02
LONGEST = 0.5
# The rest is for telling the holders, and for looking at the largest variables.
WALKING = 0.5
STEPS = 200_000
SAMPLE = 200
MOST_VARIABLES, MOST_SHARES = 32, 64
LEAST = MB


def _shares(survey: Survey, held: list[Holding], listed: set[str]) -> list[ShareJson]:
    sizes: Counter[tuple[tuple[str, ...], bool, bool, str]] = Counter()
    for share, size in survey.shares.items():
        holders = [held[at] for at in variables_in(share.holders)]
        names = [name for each in holders for name in each.variable.names]
        is_unsure = bool(
            share.is_estimate
            or share.holders & (UNSEEN | TRACEBACK)
            or not listed.issuperset(names)
            or (holders and all(each.is_cut_short for each in holders))
        )
        known = tuple(filter(listed.__contains__, names))
        if known or share.holders & OUTPUTS:
            sizes[known, bool(share.holders & OUTPUTS), is_unsure, share.device] += size
    shares = []
    for (known, outputs, is_unsure, device), size in sizes.most_common(MOST_SHARES):
        if size >= LEAST:
            entry: ShareJson = {"names": list(known), "device": device, "size": size}
            if outputs:
                entry["outputs"] = True
            if is_unsure:
                entry["unsure"] = True
            shares.append(entry)
    return shares


def _growth(survey: Survey, held: list[Holding], before: dict[str, int]) -> list[int]:
    """What a variable shares with one that has not grown is not new."""
    gains = [each.size - max(before.get(name, 0) for name in each.variable.names) for each in held]
    fresh = [0] * len(held)
    for share, size in survey.shares.items():
        holders = list(variables_in(share.holders))
        if all(gains[at] >= min(LEAST, size) for at in holders):
            for at in holders:
                fresh[at] += size
    return list(map(min, gains, fresh))


@collector_paused()
def note_holdings(shell: Any, run_seconds: float, sizes: dict[str, int]) -> HoldingsJson:
    """`sizes` has the variables' sizes of the last time, and is brought up to date."""
    budget = Budget(0, max(SECONDS, min(run_seconds * SHARE_OF_RUN, LONGEST)))
    survey = Survey(shell, Budget(STEPS, budget.seconds * WALKING), SAMPLE)
    survey.measure([])
    held = survey.holdings(budget)
    ranked = sorted(zip(held, _growth(survey, held, sizes)), key=lambda pair: pair[0].rank)
    variables: list[VariableJson] = []
    for each, grew in ranked:
        if each.size < LEAST or len(variables) >= MOST_VARIABLES:
            continue
        entry: VariableJson = {
            "name": "",
            "type": each.variable.type_name,
            "device": each.device,
            "size": each.size,
            "plain": is_plain(each.variable.value, SAMPLE),
        }
        if grew >= LEAST:
            entry["grew"] = grew
        if (saving := likely_saving(each.variable.value, budget)) >= LEAST:
            entry["narrowing"] = saving
        variables += [{**entry, "name": name} for name in each.variable.names]
    variables = sorted(variables[:MOST_VARIABLES], key=lambda entry: -entry["size"])
    sizes.clear()
    sizes.update({name: each.size for each in held for name in each.variable.names})
    return {
        "variables": variables,
        "shares": _shares(survey, held, {entry["name"] for entry in variables}),
        "complete": survey.is_complete,
    }

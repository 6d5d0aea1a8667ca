"""The largest variables and who holds what, as a run's record notes them."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from ..record.types import HoldingsJson, ShareJson, VariableJson
from ..record.units import MB
from .columns import likely_saving
from .plain import is_plain
from .shields import Shields
from .sizes.budget import Budget
from .sizes.holders import OUTPUTS, TRACEBACK, UNSEEN, variables_in
from .sizes.sizer import LARGEST_SAMPLE, Sizer
from .sizes.survey import FOR_A_TABLE, Holding, Survey, collector_paused

SECONDS = 0.03
SHARE_OF_RUN = 0.02
LONGEST = 0.5
# The rest is for telling the holders, and for looking at the largest variables.
WALKING = 0.75
# Columns are sampled for at least so long.
SAMPLING = 0.004
# They also bound the number of names, each of which has its cost.
STEPS_A_SECOND, MOST_STEPS = 1_000_000, 200_000
# Items of each large container, for a second of the budget.
SAMPLED_A_SECOND = 2000
MOST_VARIABLES, MOST_SHARES = 32, 64
LEAST = MB
# The advice has no step that frees less.
WORTH_ADVICE = 16 * MB
# For a first look at the variables that a cell names.
GLANCE_STEPS, GLANCE_SECONDS, GLANCE_SAMPLE = 2000, 0.003, 10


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


class Notes:
    """Remembers enough of one noting for the next, and no object."""

    def __init__(self) -> None:
        self._sizes: dict[str, int] = {}
        # By a frame's id and buffers, since sampling all of them each time would take too long.
        self._savings: dict[tuple[int, int], int] = {}

    def _narrowing(self, holding: Holding, budget: Budget) -> int:
        exact = sum(size for share, size in holding.shares.items() if not share.is_estimate)
        key = id(holding.variable.value), exact // MB
        if key not in self._savings and budget.seconds > 0:
            own = Budget(0, max(budget.seconds, FOR_A_TABLE))
            self._savings[key] = likely_saving(holding.variable.value, own)
        return self._savings.get(key, 0)

    def may_be_outdated(self, shell: Any, source: str, count: int | None) -> bool:
        """Whether a run may have given a large variable another holder, which takes no memory."""
        names = set(re.findall(r"\w+", source))
        large = {name for name in names if self._sizes.get(name, 0) >= WORTH_ADVICE}
        if len(large) != 1:
            return bool(large)
        sizer, budget = Sizer(GLANCE_SAMPLE), Budget(GLANCE_STEPS, GLANCE_SECONDS)
        with collector_paused():
            others = [dict.get(shell.user_ns, name) for name in (f"_{count}", *names - large)]
            return any(
                sizer.measure(value, budget).size >= WORTH_ADVICE
                for value in others
                if value is not None and not sizer.kind_of(value).is_program
            )

    @collector_paused()
    def take(self, shell: Any, run_seconds: float) -> HoldingsJson:
        shields = Shields(shell)
        budget = Budget(0, max(SECONDS, min(run_seconds * SHARE_OF_RUN, LONGEST)))
        sample = min(int(budget.seconds * SAMPLED_A_SECOND), LARGEST_SAMPLE)
        steps = min(budget.seconds * STEPS_A_SECOND, MOST_STEPS)
        survey = Survey(shell, Budget(steps, budget.seconds * WALKING), sample)
        survey.measure([])
        held = survey.holdings(Budget(0, SECONDS))
        budget.topped_up(budget, SAMPLING)
        alive = {id(each.variable.value) for each in held}
        self._savings = {key: size for key, size in self._savings.items() if key[0] in alive}
        growth = dict(zip(held, _growth(survey, held, self._sizes)))
        self._sizes = {name: each.size for each in held for name in each.variable.names}
        large = sorted((each for each in held if each.size >= LEAST), key=lambda each: each.rank)
        variables: list[VariableJson] = []
        for each in sorted(large[:MOST_VARIABLES], key=lambda each: -each.size):
            entry: VariableJson = {
                "name": "",
                "type": each.variable.type_name,
                "device": each.device,
                "size": each.size,
                "plain": is_plain(each.variable.value, sample)
                and not shields.include(each.variable.value),
            }
            if growth[each] >= LEAST:
                entry["grew"] = growth[each]
            if (saving := self._narrowing(each, budget)) >= LEAST:
                entry["narrowing"] = saving
            variables += [{**entry, "name": name} for name in each.variable.names]
        del variables[MOST_VARIABLES:]
        return {
            "variables": variables,
            "shares": _shares(survey, held, {entry["name"] for entry in variables}),
            "complete": survey.is_complete,
        }

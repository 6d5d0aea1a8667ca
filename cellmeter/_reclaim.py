"""`cellmeter.reclaim()`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ._probe_client import call
from .probe.record.figures import known_sum
from .probe.record.text import reclaim_report


class Freed(NamedTuple):
    """In bytes. None is unknown, or for `gpu`, that no card is in use."""

    cpu: int | None
    gpu: int | None


@dataclass(frozen=True, repr=False)
class Reclaimed:
    """What `reclaim()` gave back, in all and by step."""

    cpu: int | None
    gpu: int | None
    steps: dict[str, Freed]

    def __repr__(self) -> str:
        return reclaim_report([{"step": name, **s._asdict()} for name, s in self.steps.items()])


def reclaim() -> Reclaimed:
    """Free the last traceback, the `Out` cache, garbage, GPU caches and the C heap's free pages.

    Your variables stay. `%debug` has nothing to show afterwards.
    """
    steps = {step["step"]: Freed(step["cpu"], step["gpu"]) for step in call("reclaim")["steps"]}
    return Reclaimed(
        cpu=known_sum([freed.cpu for freed in steps.values()]),
        gpu=known_sum([freed.gpu for freed in steps.values()]),
        steps=steps,
    )

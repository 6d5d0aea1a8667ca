"""Which cards a kernel may pick from, and what each has to offer."""

from __future__ import annotations

import contextlib
import os
import sys

from ..probe.gpu.listing import CardState, Numbered, numbered_cards, read_cards
from ..probe.record.reasons import reason, sentence
from ..probe.record.units import megabytes
from .gpu_state import GpuState
from .narrowing import VISIBLE, given_environment


def given_cards(state: GpuState, *, can_narrow: bool) -> list[CardState]:
    """The cards that the kernel was given and can still reach. Raises if there are none."""
    environ = given_environment(state) if can_narrow else os.environ
    cards: Numbered
    if can_narrow and VISIBLE not in environ:
        # Narrowing reaches every MIG instance, and needs no numbers.
        cards = [(None, card) for card in state.nvml.cards()]
    else:
        cards = numbered_cards(state.nvml, state.cuda, environ)
        if any(number is None for number, _ in cards):
            raise RuntimeError(f"No GPU can be picked. {sentence(reason('unmatched-card'))}")
    if not cards:
        raise RuntimeError(f"There is no GPU to pick. {_why_none(state, can_narrow)}")
    return read_cards(state.nvml, cards)


def _why_none(state: GpuState, can_narrow: bool) -> str:
    if state.nvml.failure:
        return sentence(state.nvml.failure)
    if not state.nvml.cards():
        return "The NVIDIA driver lists no card."
    if can_narrow:
        return f"{VISIBLE}={given_environment(state).get(VISIBLE)!r} shows none."
    return f"CUDA has started with none: check {VISIBLE}, then restart the kernel."


def is_lost(card: CardState) -> bool:
    return card.reason is not None and card.reason["code"] == "card-lost"


def room(card: CardState) -> int | None:
    """What is free or the kernel's own, so that a kernel never waits for itself."""
    if card.free is None:
        return None
    return card.free + (card.own or _reserved_by_torch(card.number))


def _reserved_by_torch(number: int | None) -> int:
    """For containers and WSL, where the driver does not say what is ours."""
    cuda = sys.modules.get("torch.cuda")
    with contextlib.suppress(Exception):
        if cuda and number is not None and cuda.is_initialized():
            return int(cuda.memory_reserved(number))
    return 0


def obstacle(card: CardState, min_free: int, count: int) -> str | None:
    """Why no amount of waiting would make this card fit."""
    if card.reason and is_lost(card):
        return sentence(card.reason)
    if count > 1 and card.uuid.startswith("MIG-"):
        return "It is a MIG instance, which CUDA uses only alone."
    if not min_free:
        return None
    if card.total is None:
        why = f" {sentence(card.reason)}" if card.reason else ""
        return f"Its free memory is unknown, so leave out min_free.{why}"
    most = card.total - (card.reserved or 0)
    return f"At most {megabytes(most)} MB of it can be free." if most < min_free else None

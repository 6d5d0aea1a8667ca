"""The cards that the kernel can see, with their memory and who has locked them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from ..record.reasons import Reason
from .locks.card_locks import read_holders
from .locks.holder import Holder
from .nvidia.cuda import Cuda
from .nvidia.cuda_start import devices_under
from .nvidia.nvml import Card, Nvml
from .nvidia.visible import visible_cards

# A card with its CUDA number, which is None where that cannot be known.
Numbered = list[tuple["int | None", Card]]


class CardState(NamedTuple):
    """In bytes and percent. None is unknown, and `reason` may say why."""

    number: int | None
    uuid: str
    name: str
    total: int | None
    used: int | None
    free: int | None
    # What this process holds there, as far as the driver says.
    own: int | None
    # What the driver keeps for itself, and so is never free.
    reserved: int | None
    utilization: int | None
    holder: Holder | None
    reason: Reason | None


def list_cards(nvml: Nvml, cuda: Cuda) -> list[CardState]:
    """In CUDA's order. Starts no CUDA here. If it is empty, `nvml.failure` may say why."""
    return read_cards(nvml, numbered_cards(nvml, cuda, os.environ))


def why_incomplete(nvml: Nvml) -> Reason | None:
    """Why cards may be missing from the list. A machine without the driver has none to miss."""
    failure = nvml.failure or nvml.unopened
    return failure if failure and failure["code"] != "no-driver" else None


def numbered_cards(nvml: Nvml, cuda: Cuda, environ: Mapping[str, str]) -> Numbered:
    cards = nvml.cards()
    if not cards:
        return []
    devices = cuda.devices()
    if devices is not None:
        return _matched([device.uuid for device in devices], nvml)
    visible = visible_cards(cards, environ)
    if visible.is_certain:
        return list(enumerate(visible.cards))
    uuids = devices_under(environ)
    return [(None, card) for card in visible.cards] if uuids is None else _matched(uuids, nvml)


def _matched(uuids: list[str], nvml: Nvml) -> Numbered:
    by_uuid = nvml.cards_by_uuid()
    return [(number, by_uuid[uuid]) for number, uuid in enumerate(uuids) if uuid in by_uuid]


def read_cards(nvml: Nvml, cards: Numbered) -> list[CardState]:
    holders = read_holders([card.uuid for _, card in cards])
    states = []
    for number, card in cards:
        reading = nvml.read(card)
        states.append(
            CardState(
                number=number,
                uuid=card.uuid,
                name=card.name,
                total=reading.total,
                used=reading.used,
                free=reading.free,
                own=(reading.processes or {}).get(os.getpid()),
                reserved=reading.reserved,
                utilization=nvml.utilization(card),
                holder=holders.get(card.uuid),
                reason=reading.reason,
            )
        )
    return states

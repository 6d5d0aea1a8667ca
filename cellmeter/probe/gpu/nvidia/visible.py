"""Works out from `CUDA_VISIBLE_DEVICES` which cards CUDA would show, and in which order."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from .nvml import Card


class Visible(NamedTuple):
    cards: list[Card]
    # CUDA counts from the fastest card and NVML by bus, so among unlike cards an index in the
    # variable, or a place in this list, may mean another card.
    is_certain: bool


def visible_cards(cards: list[Card], environ: Mapping[str, str]) -> Visible:
    # A card that this user may not open is not counted by CUDA either.
    positions = sorted({card.position for card in cards})
    by_index = [next(card for card in cards if card.position == at) for at in positions]
    orders_agree = (
        environ.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID"
        or len({card.name for card in by_index}) <= 1
    )
    setting = environ.get("CUDA_VISIBLE_DEVICES")
    if setting is None:
        return Visible(by_index, orders_agree)
    entries = [entry.strip() for entry in setting.split(",")]
    by_uuid = entries[0].startswith(("GPU-", "MIG-"))
    chosen: list[Card] = []
    for entry in entries:
        card = _by_uuid(entry, cards) if by_uuid else _by_index(entry, by_index)
        if card is None:  # the first invalid entry ends the list
            break
        if card in chosen:  # a repeated one hides every card
            return Visible([], is_certain=True)
        chosen.append(card)
    return Visible(chosen, by_uuid or orders_agree or not chosen)


def _by_index(entry: str, cards: list[Card]) -> Card | None:
    number = re.match(r"\+?[0-9]{1,9}(?![0-9])", entry)  # like strtoul, which ignores what follows
    return cards[int(number[0])] if number and int(number[0]) < len(cards) else None


def _by_uuid(entry: str, cards: list[Card]) -> Card | None:
    if not entry.startswith(("GPU-", "MIG-")):
        return None
    matches = [card for card in cards if card.uuid.startswith(entry) or card.alias == entry]
    instances = [card for card in cards if (card.parent_uuid or "").startswith(entry)]
    if len(matches) + len({card.parent_uuid for card in instances}) != 1:
        return None
    return (matches or instances)[0]

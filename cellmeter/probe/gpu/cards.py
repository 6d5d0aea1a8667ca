"""The cards, as the overview shows them."""

from __future__ import annotations

from typing import Any

from ..record.reasons import reason
from .lazy_meter import LazyGpuMeter
from .nvidia.driver import has_nvidia_driver


def describe_cards(gpus: LazyGpuMeter) -> dict[str, Any]:
    """The outer `reason` says why cards may be missing from the list."""
    meter = gpus.meter if has_nvidia_driver() else None
    if meter is None:
        return {"cards": [], "reason": None}
    from .listing import list_cards, why_incomplete

    states = list_cards(meter.nvml, meter.cuda)
    # The driver's silence means 0 only before CUDA starts, or if it knows us on another card.
    is_silence_zero = meter.cuda.devices() is None or any(card.own for card in states)
    cards = [
        {
            "index": card.number,
            "uuid": card.uuid,
            "name": card.name,
            "total": card.total,
            "used": card.used,
            "free": card.free,
            "own": card.own or (0 if is_silence_zero and not card.reason else None),
            "locked_by": card.holder.describe() if card.holder else None,
            "reason": card.reason or (reason("unmatched-card") if card.number is None else None),
        }
        for card in states
    ]
    return {"cards": cards, "reason": why_incomplete(meter.nvml)}

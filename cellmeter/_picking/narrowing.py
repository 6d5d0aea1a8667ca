"""Narrows `CUDA_VISIBLE_DEVICES` to a lease, and knows what it was before."""

from __future__ import annotations

import os

from .gpu_state import GpuState

VISIBLE = "CUDA_VISIBLE_DEVICES"
ORDER = "CUDA_DEVICE_ORDER"


def given_environment(state: GpuState) -> dict[str, str]:
    """The two variables without our changes. What the user has set since then stands."""
    variables = {name: os.environ.get(name) for name in (VISIBLE, ORDER)}
    for name, (before, ours) in state.narrowed.items():
        if variables[name] == ours:
            variables[name] = before
    return {name: value for name, value in variables.items() if value is not None}


def narrow(state: GpuState, uuids: list[str]) -> None:
    """Make these cards `cuda:0`, `cuda:1` and so on."""
    widen(state)
    for name, value in _settings_for(state, uuids).items():
        state.narrowed[name] = (os.environ.get(name), value)
        os.environ[name] = value


def widen(state: GpuState) -> None:
    given = given_environment(state)
    for name in state.narrowed:
        if name in given:
            os.environ[name] = given[name]
        else:
            os.environ.pop(name, None)
    state.narrowed.clear()


def _settings_for(state: GpuState, uuids: list[str]) -> dict[str, str]:
    """Numbers where they are beyond doubt, because some libraries call `int()` on the entries."""
    cards = state.nvml.cards()
    numbers_are_safe = (
        (os.environ.get(ORDER) == "PCI_BUS_ID" or len({card.name for card in cards}) == 1)
        and state.nvml.unopened is None
        and not any(card.parent_uuid for card in cards)
        and "GPU-" not in os.environ.get(VISIBLE, "")
    )
    if not numbers_are_safe:
        return {VISIBLE: ",".join(uuids)}
    positions = {card.uuid: str(card.position) for card in cards}
    return {ORDER: "PCI_BUS_ID", VISIBLE: ",".join(positions[uuid] for uuid in uuids)}

"""Puts PyTorch in its deterministic modes, and the user's own values back afterwards."""

from __future__ import annotations

import os
import sys
from typing import Any, Callable, NamedTuple

from ..imports import ImportHook
from ..record.reasons import Reason, describe, reason

CUBLAS = "CUBLAS_WORKSPACE_CONFIG"
INDUCTOR = "torch._inductor.config"


class Switch(NamedTuple):
    """One setting, which exists once its module has been imported."""

    module: str
    read: Callable[[Any], Any]
    write: Callable[[Any, Any], object]
    # The value to force, given the present one.
    force: Callable[[Any], Any]


def _cudnn(name: str, value: bool) -> Switch:
    return Switch(
        "torch",
        lambda torch: getattr(torch.backends.cudnn, name),
        lambda torch, new: setattr(torch.backends.cudnn, name, new),
        lambda _: value,
    )


def _write_cublas(_: Any, value: str | None) -> None:
    if value is None:
        del os.environ[CUBLAS]
    else:
        os.environ[CUBLAS] = value


CUDNN = [_cudnn("deterministic", True), _cudnn("benchmark", False)]
ALL = [
    *CUDNN,
    # Older releases refuse to multiply matrices without it, and it is read when CUDA starts.
    Switch("os", lambda _: os.getenv(CUBLAS), _write_cublas, lambda own: own or ":4096:8"),
    # `use_deterministic_algorithms` sets these two, but imports Dynamo to do it, which takes
    # seconds. Mode 1, which only warns, stays if the user has chosen it.
    Switch(
        "torch",
        lambda torch: torch.get_deterministic_debug_mode(),
        lambda torch, mode: torch.set_deterministic_debug_mode(mode),
        lambda own: own or 2,
    ),
    Switch(
        INDUCTOR,
        lambda config: getattr(config, "deterministic", True),  # older releases have none
        lambda config, value: setattr(config, "deterministic", value),
        lambda _: True,
    ),
]


class Determinism:
    def __init__(self) -> None:
        self._wanted: list[Switch] = []
        # For each switch that was changed: the user's value, and ours.
        self._changed: dict[Switch, tuple[Any, Any]] = {}
        self._imports: ImportHook | None = None
        self._failure: Reason | None = None

    def apply(self, *, everything: bool, cudnn: bool) -> None:
        """Takes effect now, and on what is imported later."""
        self._wanted = ALL if everything else CUDNN if cudnn else []
        if self._imports:
            self._imports.end()
        self._imports = ImportHook({switch.module for switch in self._wanted}, self._set_switches)
        self._imports.begin()
        self._set_switches()

    def take_notes(self) -> list[Reason]:
        failure, self._failure = self._failure, None
        return [failure] if failure else []

    def _set_switches(self, imported: str | None = None) -> None:
        for switch in ALL:
            module = sys.modules.get(switch.module)
            if module is None or imported not in (None, switch.module):
                continue
            try:
                if switch in self._wanted:
                    self._force(switch, module)
                elif switch in self._changed:
                    self._restore(switch, module)
            except Exception as error:
                self._failure = reason("determinism-failed", describe(error))

    def _force(self, switch: Switch, module: Any) -> None:
        """A value that is not ours is the user's latest choice."""
        own = switch.read(module)
        forced = switch.force(own)
        if forced != own:
            switch.write(module, forced)
            self._changed[switch] = (own, forced)

    def _restore(self, switch: Switch, module: Any) -> None:
        own, forced = self._changed.pop(switch)
        if switch.read(module) == forced:
            switch.write(module, own)

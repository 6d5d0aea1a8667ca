"""`CELLMETER_DEVICE`."""

from __future__ import annotations

import os
import re


def device_setting() -> str | None:
    text = os.environ.get("CELLMETER_DEVICE", "")
    device = text.strip().lower()
    if device and not re.fullmatch(r"cpu|mps|(cuda|xpu)(:(0|[1-9][0-9]?))?", device):
        raise ValueError(
            f"CELLMETER_DEVICE must be cpu, mps, cuda, cuda:N, xpu or xpu:N, not {text!r}."
        )
    return device or None

"""Whether this machine may have a GPU that is not NVIDIA's."""

from __future__ import annotations

import functools
import os
import sys

# ROCm's, and WSL's for a card of any make.
OTHER_GPU_DEVICES = ("/dev/kfd", "/dev/dxg")


@functools.cache
def may_have_other_gpu() -> bool:
    """Apple's or AMD's, on which a framework may start at any moment of a cell."""
    platform: str = sys.platform
    if platform == "win32":
        names = ("amdhip64.dll", "amdhip64_6.dll", "amdhip64_7.dll")
        return any(os.path.exists(f"{os.getenv('WINDIR')}/System32/{name}") for name in names)
    return platform == "darwin" or any(map(os.path.exists, OTHER_GPU_DEVICES))

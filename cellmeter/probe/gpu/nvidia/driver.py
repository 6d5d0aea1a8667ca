"""Whether this machine has NVIDIA's driver."""

from __future__ import annotations

import ctypes
import functools
import os
import sys


@functools.cache
def has_nvidia_driver() -> bool:
    """Spares other machines the import of `pynvml`, which takes longer than the whole probe."""
    platform: str = sys.platform
    if platform == "win32":
        places = (("WINDIR", "System32"), ("ProgramFiles", "NVIDIA Corporation/NVSMI"))
        return any(os.path.exists(f"{os.getenv(root)}/{path}/nvml.dll") for root, path in places)
    try:
        ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return False
    return True

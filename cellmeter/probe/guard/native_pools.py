"""What C libraries may reserve at any moment. OpenMP and OpenBLAS end the process if refused."""

from __future__ import annotations

import os
import sys
from typing import Any

from ..record.units import MB

BLAS_BUFFER = 36 * MB
STACK = 10 * MB
# For each of OpenMP's threads. Those of scikit-learn call OpenBLAS.
PER_THREAD = {
    "sklearn": STACK + BLAS_BUFFER,
    **dict.fromkeys(("torch", "xgboost", "lightgbm", "numba"), STACK),
}


def _threads() -> int:
    wanted = os.getenv("OMP_NUM_THREADS", "").partition(",")[0].strip()
    linux: Any = os
    return int(wanted) if wanted.isdecimal() else len(linux.sched_getaffinity(0))


def may_reserve(spare: int) -> int:
    """NumPy is nearly always there, so its one buffer is allowed for only within `spare`."""
    each = max((size for name, size in PER_THREAD.items() if name in sys.modules), default=0)
    if each:
        return max(each * _threads(), BLAS_BUFFER)
    return min(BLAS_BUFFER, spare) if "numpy" in sys.modules else 0

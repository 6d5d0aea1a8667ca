"""The parts of CuPy that the probe touches. The real one does not work without a card."""

import os
import sys
from random import Random
from types import SimpleNamespace

from .driver import cuda_library, use_gpu

CONTEXT = 300
_random_states = {}
random = SimpleNamespace(seed=lambda seed: _random_states[0].seed(seed))
OutOfMemoryError = type("OutOfMemoryError", (MemoryError,), {"__module__": "cupy.cuda.memory"})


def install():
    sys.modules["cupy"] = sys.modules["cupy.random._generator"] = sys.modules[__name__]


def draw(device):
    if device not in _random_states:
        seed = os.getenv("CUPY_SEED")
        _random_states[device] = Random(seed and int(seed))
    return _random_states[device].random()


def get_default_memory_pool():
    """Like the real one it acts on the current device, which is 0 unless another was chosen."""
    return SimpleNamespace(
        free_all_blocks=lambda: use_gpu(CONTEXT, max(cuda_library().current_device(), 0))
    )

"""Apple's back end, beneath the CPU build of PyTorch, and the loader that tells of its start."""

import ctypes
from types import SimpleNamespace

from . import MB

DRIVER = b"/System/Library/Extensions/AGXMetalG13X.bundle/Contents/MacOS/AGXMetalG13X"
images = [b"/System/Library/Frameworks/Metal.framework/Versions/A/Metal"]
state = SimpleNamespace(allocated=0, peak=0, held=0, waits=0)


def open_device():
    if DRIVER not in images:
        images.append(DRIVER)
    return state


def allocate(size):
    """In MB. What is freed stays in the cache."""
    open_device().allocated += size * MB
    state.peak = max(state.peak, state.allocated)
    state.held = max(state.held, state.allocated)


def _synchronize():
    open_device().waits += 1


def _statistics(index):
    sizes = {"allocated_bytes": (open_device().allocated, state.peak)}
    sizes["reserved_bytes"] = state.held, state.held
    return {name: {"all": {"current": now, "peak": peak}} for name, (now, peak) in sizes.items()}


def install(torch, *, has_peak):
    """Only new releases have a peak."""
    if has_peak:
        vars(torch._C).update(
            _accelerator_isAllocatorInitialized=lambda: DRIVER in images,
            _accelerator_getDeviceStats=_statistics,
            _accelerator_resetPeakStats=lambda index: setattr(state, "peak", state.allocated),
        )
    vars(torch._C).update(
        _has_mps=True,
        _mps_currentAllocatedMemory=lambda: open_device().allocated,
        _mps_driverAllocatedMemory=lambda: open_device().held,
        _mps_recommendedMaxMemory=lambda: 16384 * MB,
        _mps_emptyCache=lambda: setattr(open_device(), "held", state.allocated),
        _mps_deviceSynchronize=_synchronize,
    )
    ctypes.CDLL._dyld_image_count = staticmethod(lambda: len(images))
    ctypes.CDLL._dyld_get_image_name = staticmethod(lambda at: images[at])

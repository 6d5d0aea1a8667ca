"""Asks the CUDA library, if the user's code has started it, which card is which.

It is the one witness of the numbering that the process really got. These calls neither load
nor start it, and create no context.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple


class Device(NamedTuple):
    # Without NVML's `GPU-` or `MIG-` prefix.
    uuid: str
    handle: int


def loaded_library() -> Any:
    """None unless other code has loaded it."""
    platform: str = sys.platform
    try:
        if platform == "win32":
            windll = vars(ctypes)["WinDLL"]
            is_loaded = windll("kernel32").GetModuleHandleW("nvcuda.dll")
            return windll("nvcuda.dll") if is_loaded else None
        return ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
    except OSError:
        return None


class Cuda:
    def __init__(self) -> None:
        self._library: Any = None
        self._devices: list[Device] | None = None

    def devices(self) -> list[Device] | None:
        """In the order of `cuda:0`, `cuda:1` and so on. None until CUDA has started."""
        if self._devices is None:
            self._devices = self._enumerate()
        return self._devices

    def _enumerate(self) -> list[Device] | None:
        self._library = library = self._library or loaded_library()
        count = ctypes.c_int()
        if library is None or library.cuDeviceGetCount(ctypes.byref(count)) != 0:
            return None
        # The first version gives a MIG instance its card's UUID.
        get_uuid = getattr(library, "cuDeviceGetUuid_v2", None) or library.cuDeviceGetUuid
        devices = []
        for ordinal in range(count.value):
            handle, raw = ctypes.c_int(), ctypes.create_string_buffer(16)
            if library.cuDeviceGet(ctypes.byref(handle), ordinal) or get_uuid(raw, handle):
                return None
            devices.append(Device(str(uuid.UUID(bytes=raw.raw)), handle.value))
        return devices

    def in_use(self) -> dict[int, str]:
        """The devices on which the process has a context: their UUIDs, by their numbers."""
        devices = self.devices()
        if not devices:
            return {}
        found, state = {}, (ctypes.c_int * 2)()
        ask, active = self._library.cuDevicePrimaryCtxGetState, ctypes.byref(state, 4)
        for index, device in enumerate(devices):
            if ask(device.handle, state, active) == 0 and state[1]:
                found[index] = device.uuid
        return found

    @contextlib.contextmanager
    def entered(self, index: int) -> Iterator[None]:
        """Makes a device in use the current one for a while.

        A framework's own switch would create a context on the device that it returns to.
        """
        handle, context = (self._devices or [])[index].handle, ctypes.c_void_p()
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), handle)
        try:
            self._call("cuCtxPushCurrent_v2", context)
            try:
                yield
            finally:
                self._library.cuCtxPopCurrent_v2(ctypes.byref(context))
        finally:
            self._library.cuDevicePrimaryCtxRelease(handle)

    def synchronize(self, index: int) -> None:
        """Wait for the work of every library on a device in use."""
        with self.entered(index):
            self._call("cuCtxSynchronize")

    def _call(self, name: str, *arguments: Any) -> None:
        status = getattr(self._library, name)(*arguments)
        if status:
            text = ctypes.c_char_p()
            self._library.cuGetErrorName(status, ctypes.byref(text))
            raise RuntimeError(text.value.decode() if text.value else f"CUDA error {status}")

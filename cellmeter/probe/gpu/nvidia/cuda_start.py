"""Whether CUDA has fixed its list of cards, and what that list would be, without starting it."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from collections.abc import Mapping

from .cuda import loaded_library

FRAMEWORKS = ("torch", "jax", "tensorflow", "cupy", "numba", "pycuda", "paddle", "onnxruntime")
NOT_INITIALIZED = 3

LIST_DEVICES = """
import ctypes, os, uuid
cuda = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
count, device, raw = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
status = cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count))
assert status in (0, 100)  # 100: no device
get_uuid = getattr(cuda, "cuDeviceGetUuid_v2", None) or cuda.cuDeviceGetUuid
for ordinal in range(count.value):
    assert not (cuda.cuDeviceGet(ctypes.byref(device), ordinal) or get_uuid(raw, device))
    print(uuid.UUID(bytes=raw.raw))
"""


def may_have_started() -> bool:
    """If not, a change of `CUDA_VISIBLE_DEVICES` still takes effect."""
    torch_cuda = sys.modules.get("torch.cuda")
    if getattr(torch_cuda, "_initialized", False):
        return True
    has_started = _ask_library()
    return any(name in sys.modules for name in FRAMEWORKS) if has_started is None else has_started


def _ask_library() -> bool | None:
    if not hasattr(os, "RTLD_NOLOAD"):
        return None
    library = loaded_library()
    if library is None:
        return False
    status = library.cuDeviceGetCount(ctypes.byref(ctypes.c_int()))
    return {0: True, NOT_INITIALIZED: False}.get(status)


def devices_under(environ: Mapping[str, str]) -> list[str] | None:
    """The bare UUIDs of `cuda:0`, `cuda:1` and so on, from a child process. None if it fails."""
    names = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")
    return _ask_child(tuple((name, environ.get(name)) for name in names))


@functools.cache
def _ask_child(settings: tuple[tuple[str, str | None], ...]) -> list[str] | None:
    import subprocess

    variables = {**os.environ, **dict(settings)}
    try:
        return subprocess.run(
            [sys.executable, "-I", "-S", "-c", LIST_DEVICES],
            env={name: value for name, value in variables.items() if value is not None},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
            timeout=30,
        ).stdout.split()
    except (OSError, subprocess.SubprocessError):
        return None

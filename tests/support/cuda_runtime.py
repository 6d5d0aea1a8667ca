"""The stand-in CUDA runtime, under which PyTorch's CUDA build runs with no card. Sizes are MB."""

import ctypes
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import MB, python_of

CONTEXT = 300
RUNTIME = "libcudart-stand-in.so"
TORCH_LIBRARIES = ("c10_cuda", "torch_cuda", "torch_python", "caffe2_nvrtc")
# The real runtime words errors without a card.
RUNTIME_CALLS = r"cuda(?!GetError)[A-Z]|cublas|nccl(?!Get)[A-Z]|__cuda(Launch|Push|Pop|GetKernel)"
DRIVER_CALLS = r"cu[A-Z]"


def build_runtime(folder):
    """Compiles it for the PyTorch in .venvs/cuda, with a CUDA driver that has all it calls."""
    from .compiler import SOURCES, compile_library

    (packages,) = Path(python_of("cuda")).parents[1].glob("lib/python*/site-packages")
    libraries = [packages / f"torch/lib/lib{name}.so" for name in TORCH_LIBRARIES]
    symbols = subprocess.check_output(["nm", "-D", "--undefined-only", *libraries], text=True)
    needed = sorted(set(re.findall(r" [Uw] (\w+)", symbols)))
    folders = "nvidia/cu13/include", "triton/backends/nvidia/include"
    headers = [f"-isystem{packages / name}" for name in folders]
    parts = (RUNTIME, "runtime.c", RUNTIME_CALLS), ("libcuda.so.1", "cuda.c", DRIVER_CALLS)
    for library, source, pattern in parts:
        # Weak, so that those which the source defines win.
        template = "__attribute__((weak)) int {}(void) {{ return 0; }}\n"
        rest = folder / f"rest-of-{source}"
        rest.write_text("".join(template.format(n) for n in needed if re.match(pattern, n)))
        compile_library(folder / library, SOURCES / source, rest, *headers, "-ldl", "-pthread")
    return folder


def runtime_env(driver, folder):
    """Like `driver.env`, with the runtime that was built in this folder."""
    search_path = os.pathsep.join([str(folder), driver.env["LD_LIBRARY_PATH"]])
    preloaded = {"LD_PRELOAD": str(folder / RUNTIME), "LD_LIBRARY_PATH": search_path}
    return {**driver.env, **preloaded}


def cuda_malloc(size, index=0):
    """As another library in this process does, unknown to PyTorch. Returns the address."""
    runtime, address = ctypes.CDLL(None), ctypes.c_void_p()

    def allocate():
        wanted = ctypes.c_size_t(int(size * MB))
        return runtime.cudaSetDevice(index) or runtime.cudaMalloc(ctypes.byref(address), wanted)

    # Each thread has its own current card, so PyTorch's stays as it is.
    with ThreadPoolExecutor(1) as thread:
        status = thread.submit(allocate).result()
    if status:
        raise MemoryError(f"cudaMalloc returned {status}")
    return address.value


def cuda_free(address):
    assert ctypes.CDLL(None).cudaFree(ctypes.c_void_p(address)) == 0

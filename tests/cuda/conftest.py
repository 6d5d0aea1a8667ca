"""PyTorch's real CUDA build, over the stand-in runtime. Add cards before PyTorch starts CUDA."""

import platform
import shutil
import sys

import pytest
from support import python_of
from support.cells import GPU_SET_UP
from support.cuda_runtime import build_runtime, runtime_env

HELPERS = """
import os, sys
from support.cuda_runtime import cuda_free, cuda_malloc
from support.driver import *
from support.inside import meter, wait_for_sample
"""


@pytest.fixture(scope="session", autouse=True)
def runtime(tmp_path_factory):
    """The folder of the compiled runtime."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64") or not shutil.which("cc"):
        pytest.skip("The stand-in CUDA runtime needs Linux on x86_64 and a C compiler named cc.")
    return build_runtime(tmp_path_factory.mktemp("runtime"))


@pytest.fixture
def on_cuda(driver, runtime):
    """The arguments that start a kernel or a metered process there, given more variables."""
    return lambda **env: {"python": python_of("cuda"), "env": runtime_env(driver, runtime) | env}


@pytest.fixture
def start_torch(start_metered, on_cuda):
    """Starts a metered process, which runs `set_up` unmetered and then GPU_SET_UP as a cell."""

    def start(set_up="", **env):
        metered = start_metered(**on_cuda(**env))
        metered.execute(f"{HELPERS}\n{set_up}")
        metered.run(GPU_SET_UP)
        return metered

    return start


@pytest.fixture
def start_torch_kernel(start_kernel, on_cuda):
    """Starts a kernel that has run nothing, and so has neither the probe nor PyTorch yet."""
    return lambda **env: start_kernel(**on_cuda(**env))

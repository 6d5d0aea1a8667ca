"""Builds the C stand-ins for libraries that this machine lacks."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SOURCES = Path(__file__).with_name("c")
LIBRARIES = {
    "libnvidia-ml.so.1": "nvml.c",
    "libcuda.so.1": "cuda.c",
    "libproc.so": "libproc.c",
    "kernel32.so": "kernel32.c",
}


def compile_library(path, *arguments):
    compiler = shutil.which("cc")
    if sys.platform != "linux" or compiler is None:
        pytest.skip("The stand-in libraries need Linux and a C compiler named cc.")
    flags = ["-shared", "-fPIC", "-Wall", f"-Wl,-soname,{path.name}"]
    subprocess.run([compiler, *flags, "-o", path, *arguments], check=True)


def build_stand_ins(folder):
    for name, source in LIBRARIES.items():
        compile_library(folder / name, SOURCES / source)
    return folder

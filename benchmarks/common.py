"""What the Python benchmarks share. Importing it puts the tests' harness within reach."""

import argparse
import ctypes
import os
import platform
import sys
import time
from importlib.metadata import version
from math import sqrt
from pathlib import Path
from statistics import median

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

FEWEST_FOR_INTERVAL = 6


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def print_machine():
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} CPUs, "
        f"Python {platform.python_version()}, ipykernel {version('ipykernel')}"
    )


def cpu_seconds(pid):
    """psutil counts in steps of 10 ms on Linux, where a process's clock can be read instead."""
    if sys.platform != "linux":
        return sum(psutil.Process(pid).cpu_times()[:2])
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def verdict(value, target):
    return f"{target} {'met' if value <= target else 'MISSED'}"


def print_row(name, values, form, target):
    # The median's interval by ranks, which assumes nothing about the noise.
    ordered = sorted(values)
    rank = max(int(len(ordered) / 2 - 0.98 * sqrt(len(ordered))) - 1, 0)
    low, middle, high = ordered[rank], median(ordered), ordered[-1 - rank]
    judged = ""
    if target is not None:
        judged = verdict(middle, target) + (", within the noise" if low <= target < high else "")
    few = f", the range of only {len(ordered)}" if len(ordered) < FEWEST_FOR_INTERVAL else ""
    interval = f"({form.format(low)} to {form.format(high)}{few})"
    print(f"    {name:<30}{form.format(middle):>9}  {interval}  {judged}".rstrip(), flush=True)

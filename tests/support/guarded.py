"""Kernels with `guardAllocations`, in a real memory limit."""

import contextlib
import sys

import pytest

from . import MB
from .cgroup import NoCgroupError, limited_cgroup
from .kernel import Kernel

LIMIT = 1024 * MB
SOFT_LIMIT = "__import__('resource').getrlimit(__import__('resource').RLIMIT_DATA)[0]"


@contextlib.contextmanager
def guarded_kernel(python=sys.executable, size=LIMIT, **arguments):
    """Gives a front end whose kernel has the variable `kept`. Skips where there is no limit."""
    with contextlib.ExitStack() as stack:
        try:
            folder = stack.enter_context(limited_cgroup(size))
        except NoCgroupError as error:
            pytest.skip(str(error))
        kernel = Kernel(python, cgroup=folder, **arguments)
        stack.callback(kernel.close)
        lab = kernel.front_end(guardAllocations=True)
        lab.run("kept = 42")
        yield lab
        assert "cellmeter could not" not in kernel.log


def refused(lab, code):
    """Runs a cell that must be refused, after which the kernel must have its variables."""
    result = lab.run(code, status="error")
    assert "refusal" in result.record, result.reply
    assert result.record["cpu"]["limit_source"] == "cgroup"
    assert lab.run("kept").value == 42
    return result


def fill(lab, leaving):
    lab.run(f"full = b'1' * {lab.call('now')['available'] - leaving * MB}")


def tidy(lab):
    lab.run("%reset -f\nkept = 42")
    lab.call("reclaim")

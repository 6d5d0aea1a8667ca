"""A real memory limit, for the kernels that are started under it."""

import contextlib
import os
import signal
import uuid
from pathlib import Path

from cellmeter.probe.system.limit import cgroups

from .server import wait_for


class NoCgroupError(Exception):
    pass


def joining(folder, argv):
    """The command, as one that runs in the cgroup."""
    return ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(folder / "cgroup.procs"), *argv]


def _end_members(folder):
    """Only the caller's kernels join its cgroup, and one can outlive the request to shut down."""
    members = (folder / "cgroup.procs").read_text().split()
    for pid in members:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)
    return members


@contextlib.contextmanager
def limited_cgroup(size):
    """Below the one that this process runs in, and with no swap."""
    groups = cgroups()
    if not groups:
        raise NoCgroupError("There is no memory cgroup here.")
    folder = Path(groups[0].directory) / f"cellmeter-test-{uuid.uuid4().hex}"
    limit, no_swap = [
        ("memory.limit_in_bytes", "memory.swappiness"),
        ("memory.max", "memory.swap.max"),
    ][groups[0].version - 1]
    try:
        folder.mkdir()
    except OSError as error:
        raise NoCgroupError(f"This user may not make a cgroup: {error}") from error
    try:
        if not (folder / limit).exists():
            raise NoCgroupError("The memory controller is not delegated to this cgroup's children.")
        (folder / limit).write_text(str(size))
        if (folder / no_swap).exists():
            (folder / no_swap).write_text("0")
        yield folder
    finally:
        wait_for(lambda: not _end_members(folder))
        os.rmdir(folder)

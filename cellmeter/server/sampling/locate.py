"""Finds the kernel among the processes that the server launched. It may be none of them."""

from __future__ import annotations

import os
from typing import NamedTuple

from ...probe.system import files, process
from ...probe.system.descendants import descendants
from ..slate_file import SlateFile

# These stand for a kernel that runs elsewhere, and may listen on its ports.
RELAYS = {
    *("ssh", "autossh", "sshpass", "plink", "socat", "nc", "ncat", "wsl"),
    *("docker", "podman", "nerdctl", "kubectl", "oc", "srun"),
    *("rootlessport", "rootlesskit", "slirp4netns", "pasta"),
}
TCP_LISTEN = "0A"


class Launch(NamedTuple):
    """What the server started."""

    pid: int
    program: str
    # Of IOPub: a TCP port, or the path of a Unix socket.
    address: int | str
    slate: SlateFile = SlateFile(None)


def family(launch: Launch) -> list[int]:
    """Parents come before their children."""
    return [launch.pid, *descendants(launch.pid)]


def find_kernel(launch: Launch) -> int | None:
    """For a kernel that does not tell its pid. It must be listening by now."""
    sockets = _listening_sockets(launch.address)
    if sockets is None:
        return None if _is_relay(launch.program) or _runs_a_relay(launch) else launch.pid
    owner = next((pid for pid in family(launch) if sockets & _open_files(pid)), None)
    return None if owner is None or _is_relay(_name(owner)) else owner


def _is_relay(program: str) -> bool:
    return os.path.splitext(os.path.basename(program))[0].lower() in RELAYS


def _runs_a_relay(launch: Launch) -> bool:
    try:
        import psutil

        return any(_is_relay(psutil.Process(pid).name()) for pid in family(launch))
    except Exception:  # no psutil, or a process has ended
        return False


def _read(path: str) -> str | None:
    try:
        return os.fsdecode(files.read_file(f"{process.PROC}/{path}"))
    except OSError:
        return None


def _name(pid: int) -> str:
    return (_read(f"{pid}/comm") or "").strip()


def _listening_sockets(address: int | str) -> set[str] | None:
    """As /proc names them. None where the system does not list sockets."""
    tables = (
        [_read("net/unix")] if isinstance(address, str) else map(_read, ("net/tcp", "net/tcp6"))
    )
    lines = [line for table in tables for line in (table or "").splitlines()[1:]]
    if not lines:
        return None
    if isinstance(address, str):
        # Anyone's socket may have a line break in its name, which makes a line of any shape.
        rows = [line.split() for line in lines if line.endswith(f" {address}")]
        inodes = [row[6] for row in rows if len(row) > 7]
    else:
        port = f":{address:04X}"
        rows = [line.split() for line in lines if port in line]
        inodes = [
            row[9]
            for row in rows
            if len(row) > 9 and row[1].endswith(port) and row[3] == TCP_LISTEN
        ]
    return {f"socket:[{inode}]" for inode in inodes}


def _open_files(pid: int) -> set[str]:
    folder, opened = f"{process.PROC}/{pid}/fd", set()
    try:
        descriptors = os.listdir(folder)
    except OSError:
        return set()
    for descriptor in descriptors:
        try:
            opened.add(os.readlink(f"{folder}/{descriptor}"))
        except OSError:  # closed meanwhile
            continue
    return opened

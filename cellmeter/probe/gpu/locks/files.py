"""Opens files in a directory that every user of the machine can write to, and `flock`s them."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
import sys
import threading
import time
from types import SimpleNamespace

# Not `tempfile.gettempdir()`, which often differs from user to user.
DEFAULT_DIRECTORY = "/tmp/cellmeter-gpu-locks"

# On `sys`, so that a reload of this module does not forget what is open.
_open_files = vars(sys).setdefault(
    "_cellmeter_lock_files", SimpleNamespace(all=set(), no_fork=threading.RLock())
)


def has_flock() -> bool:
    try:
        import fcntl
    except ImportError:
        return False
    return hasattr(fcntl, "flock")


def directory() -> str:
    return os.path.expanduser(os.getenv("CELLMETER_LOCK_DIR") or DEFAULT_DIRECTORY)


def make_directory() -> None:
    """One that is already there keeps the mode that its owner gave it."""
    _make(os.path.abspath(directory()), 0o1777)


def _make(path: str, mode: int) -> None:
    if os.path.isdir(path):
        return
    _make(os.path.dirname(path), 0o755)
    with contextlib.suppress(FileExistsError):
        os.mkdir(path)
        os.chmod(path, mode)  # the umask has trimmed it


class LockFile:
    """Never deleted: the next process would lock a new file while the old one is still held."""

    def __init__(self, name: str) -> None:
        self.path = os.path.join(directory(), name)
        self._descriptor: int | None = None

    def open(self, *, create: bool) -> None:
        # Anyone could have put a link there. One that the user names is the user's choice.
        if directory() == DEFAULT_DIRECTORY and os.path.islink(DEFAULT_DIRECTORY):
            raise OSError(errno.ELOOP, "Is a symbolic link", DEFAULT_DIRECTORY)
        # Another user may be between creating the file and making it readable.
        for pause in 0.01, 0.1, None:
            try:
                self._open_once(create)
                break
            except PermissionError:
                if pause is None:
                    raise
                time.sleep(pause)
        if not stat.S_ISREG(os.fstat(self._opened).st_mode):
            raise OSError(errno.EINVAL, "Not a regular file", self.path)

    def _open_once(self, create: bool) -> None:
        with _open_files.no_fork:  # a child must know of every descriptor that it inherits
            _open_files.all.add(self)
            self._descriptor = _open_descriptor(self.path, create)

    @property
    def _opened(self) -> int:
        assert self._descriptor is not None
        return self._descriptor

    def lock(self, *, shared: bool = False, patience: float = 0) -> bool:
        """Never blocks in the system call, since whoever has the lock may be suspended."""
        import fcntl

        deadline = time.monotonic() + patience
        while True:
            try:
                fcntl.flock(
                    self._opened, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB
                )
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.002)
            else:
                return True

    @property
    def is_deleted(self) -> bool:
        return self._descriptor is not None and os.fstat(self._descriptor).st_nlink == 0

    def read(self) -> bytes:
        return os.pread(self._opened, 1024, 0)

    def write(self, data: bytes) -> None:
        if os.fstat(self._opened).st_nlink != 1:  # it is some other file as well
            raise OSError(errno.EMLINK, "Is a hard link", self.path)
        os.ftruncate(self._opened, 0)
        os.pwrite(self._opened, data, 0)

    def close(self) -> None:
        import fcntl

        with _open_files.no_fork:
            if self._descriptor is not None:
                # Closing is not enough while a child that was just forked still has its copy.
                with contextlib.suppress(OSError):
                    fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            self.abandon()

    def abandon(self) -> None:
        """Close without unlocking, which in a forked child would unlock for the parent too."""
        descriptor, self._descriptor = self._descriptor, None
        _open_files.all.discard(self)
        if descriptor is not None:
            with contextlib.suppress(OSError):
                os.close(descriptor)


def _open_descriptor(path: str, create: bool) -> int:
    flags = os.O_NOFOLLOW | os.O_NONBLOCK  # a named pipe must not block
    # `fs.protected_regular` refuses a plain O_CREAT on another user's file.
    if create and not os.path.lexists(path):
        with contextlib.suppress(FileExistsError):
            descriptor = os.open(path, flags | os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
            with contextlib.suppress(OSError):  # some file systems have no modes
                os.fchmod(descriptor, 0o666)
            return descriptor
    try:
        return os.open(path, flags | os.O_RDWR)  # NFS locks only what is open for writing
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        return os.open(path, flags | os.O_RDONLY)


def _after_fork_in_child() -> None:
    """Or a worker would keep the card locked after its parent has been killed."""
    for file in list(_open_files.all):
        file.abandon()
    _open_files.no_fork.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_open_files.no_fork.acquire,
        after_in_parent=_open_files.no_fork.release,
        after_in_child=_after_fork_in_child,
    )

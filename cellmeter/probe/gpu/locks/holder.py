"""Who has locked a card: the note that a holder leaves, and its reading as untrusted data."""

from __future__ import annotations

import json
import os
import time
from typing import Any, NamedTuple

# The year 3000, up to which every system can format a time.
LATEST = 32_503_680_000


class Holder(NamedTuple):
    """None is unknown. The texts are short and printable, but anyone may have written them."""

    user: str | None = None
    host: str | None = None
    pid: int | None = None
    # In seconds since the epoch.
    since: int | None = None
    # Why the lock cannot be read. The card may then be free, but cannot be locked.
    problem: str | None = None

    @property
    def local_pid(self) -> int | None:
        """None for a holder in another container, where process ids mean something else."""
        return self.pid if self.pid and self.host == _host() else None

    def describe(self) -> str:
        if self.problem:
            return f"unknown ({self.problem})"
        if self.pid is None:
            return "another process"
        if self.local_pid == os.getpid():
            return "this kernel"
        place = f" on {self.host}" if self.host and not self.local_pid else ""
        text = f"{self.user or 'someone'} (pid {self.pid}{place})"
        if self.since is None:
            return text
        return f"{text} since {time.strftime('%Y-%m-%d %H:%M', time.localtime(self.since))}"


def own_note() -> bytes:
    import pwd

    try:
        user = pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:  # usual in containers
        user = f"uid {os.geteuid()}"
    note = {"user": user, "host": _host(), "pid": os.getpid(), "since": int(time.time())}
    return json.dumps(note).encode()


def from_note(data: bytes) -> Holder:
    try:
        note = json.loads(data)
    except (ValueError, RecursionError):
        return Holder()
    if not isinstance(note, dict):
        return Holder()
    return Holder(
        _printable(note.get("user")),
        _printable(note.get("host")),
        _number(note.get("pid"), 2**32),
        _number(note.get("since"), LATEST),
    )


def _host() -> str | None:
    return _printable(os.uname().nodename)


def _printable(value: Any) -> str | None:
    """Without what a terminal would act on: escapes, line breaks, changes of direction."""
    if not isinstance(value, str):
        return None
    return "".join(letter if letter.isprintable() else "?" for letter in value[:64])


def _number(value: Any, limit: int) -> int | None:
    return value if type(value) is int and 0 < value < limit else None

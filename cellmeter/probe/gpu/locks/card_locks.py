"""Takes the locks on cards, and reads who has them. Every version must keep to these files.

- `<uuid>.lock`: whoever has this locked has the card. Nothing else decides that.
- `<uuid>.holder`: says who. The holder locks it after writing it, and it counts only while it is
  locked, so a dead holder's text is never shown.
- `turn`: locked for the moment of taking or reading. A lock can be read only by trying it, so
  without turns a reader, or a picker who gets only some of its cards, would look like a holder.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import re

from .files import LockFile, directory, has_flock, make_directory
from .holder import Holder, from_note, own_note

# After this many seconds we go on out of turn, so that a suspended process stops nobody.
PATIENCE = 2.0


def _file(uuid: str, ending: str) -> LockFile:
    return LockFile(f"{re.sub(r'[^A-Za-z0-9-]', '_', uuid)}.{ending}")


def _wait_for(turn: LockFile) -> None:
    with contextlib.suppress(OSError):
        turn.open(create=True)
        turn.lock(patience=PATIENCE)


def read_holders(uuids: list[str]) -> dict[str, Holder]:
    """Of those cards that are locked."""
    if not (uuids and has_flock() and os.path.exists(directory())):
        return {}
    turn = LockFile("turn")
    cards = {uuid: (_file(uuid, "lock"), _file(uuid, "holder")) for uuid in uuids}
    files = [*itertools.chain(*cards.values()), turn]
    # Not `finally`, which can itself be interrupted: a lock left here would block the card.
    try:
        _wait_for(turn)
        holders = {uuid: _read_holder(*pair) for uuid, pair in cards.items()}
        _close(files)
    except BaseException:
        _close(files)
        raise
    return {uuid: holder for uuid, holder in holders.items() if holder is not None}


def _is_locked(file: LockFile) -> bool:
    try:
        file.open(create=False)
    except FileNotFoundError:
        return False
    return not file.lock(shared=True)


def _read_holder(lock: LockFile, note: LockFile) -> Holder | None:
    try:
        if not _is_locked(lock):
            return None
    except OSError as error:
        return Holder(problem=f"{error.filename or lock.path}: {error.strerror}")
    with contextlib.suppress(OSError):
        if _is_locked(note):
            return from_note(note.read())
    return Holder()


def _close(files: list[LockFile]) -> None:
    for file in files:
        file.close()


class CardLocks:
    """The locks that one process has."""

    def __init__(self) -> None:
        self._files: dict[str, tuple[LockFile, LockFile]] = {}

    def take(self, uuids: list[str], count: int) -> list[str]:
        """Lock the first `count` of these cards that are free or ours, or lock nothing new.

        Raises OSError if it is unusable files, and not holders, that leave too few.
        """
        make_directory()
        # A lock on a file that a cleaner has deleted keeps nobody out.
        self.keep_only([uuid for uuid, (lock, _) in self._files.items() if not lock.is_deleted])
        before = list(self._files)
        turn = LockFile("turn")
        try:
            _wait_for(turn)
            taken = self._take_first(uuids, count)
            if len(taken) < count:
                taken = []
                self.keep_only(before)
            for uuid in set(taken).difference(before):
                self._sign(uuid)
            turn.close()
        except BaseException:
            self.keep_only(before)
            turn.close()
            raise
        return taken

    def _take_first(self, uuids: list[str], count: int) -> list[str]:
        taken: list[str] = []
        usable = len(uuids)
        for uuid in uuids:
            try:
                if len(taken) < count and (uuid in self._files or self._try(uuid)):
                    taken.append(uuid)
            except OSError:
                self._release(uuid)
                usable -= 1
                if usable < count:
                    raise
        return taken

    def _try(self, uuid: str) -> bool:
        # Listed before it is locked, so that an interruption at any point finds it.
        lock, _ = self._files[uuid] = _file(uuid, "lock"), _file(uuid, "holder")
        lock.open(create=True)
        if lock.lock():
            return True
        self._release(uuid)
        return False

    def _sign(self, uuid: str) -> None:
        _, note = self._files[uuid]
        with contextlib.suppress(OSError):  # the lock holds without a name
            note.open(create=True)
            note.write(own_note())
            note.lock(patience=PATIENCE)  # a killed holder's files close one by one

    def keep_only(self, uuids: list[str]) -> None:
        for uuid in set(self._files).difference(uuids):
            self._release(uuid)

    def _release(self, uuid: str) -> None:
        for file in reversed(self._files.get(uuid, ())):
            file.close()
        self._files.pop(uuid, None)

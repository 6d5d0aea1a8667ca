"""Cells that a client has asked the server to run. Such a request names neither client nor cell."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable
from typing import Callable, NamedTuple

MAX_WAITING = 10_000


class Announcement(NamedTuple):
    id: str
    client: str
    cell_id: str
    source_hash: str
    # After a failure the server cancels the cells that it has queued, but not those on their way.
    is_doubtful: bool = False


class Announcements:
    def __init__(
        self, is_front_end: Callable[[str | None], bool], departed: Container[str]
    ) -> None:
        self._is_front_end = is_front_end
        self._departed = departed
        self._waiting: list[Announcement] = []
        # The session that is working through them.
        self._server: str | None = None

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, announcements: Iterable[Announcement]) -> None:
        added = list(announcements)
        if added:
            self._server = None  # it may have been a console that happened to run the same source
        self._waiting = [*self._waiting, *added][-MAX_WAITING:]

    def withdraw(self, ids: Collection[str]) -> None:
        self._waiting = [each for each in self._waiting if each.id not in ids]

    def doubt(self) -> None:
        self._waiting = [each._replace(is_doubtful=True) for each in self._waiting]

    def drop_doubtful(self, client: str) -> None:
        self.withdraw({e.id for e in self._waiting if e.client == client and e.is_doubtful})

    def has(self, client: str) -> bool:
        return any(each.client == client for each in self._waiting)

    def take(self, session: str | None, source_hash: str) -> Announcement | None:
        """The announcement that a request answers, if any."""
        alike = [each for each in self._waiting if each.source_hash == source_hash]
        if not alike or self._server not in (None, session) or self._is_front_end(session):
            return None
        # A page may have closed between announcing a cell and asking for it.
        taken = min(alike, key=lambda each: (each.is_doubtful, each.client in self._departed))
        # The server keeps a client's order, so it has passed over that client's earlier ones.
        passed = self._waiting[: self._waiting.index(taken) + 1]
        self.withdraw({each.id for each in passed if each.client == taken.client})
        self._server = session
        return taken

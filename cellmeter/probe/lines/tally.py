"""Adds up what a line took over all the times that it ran."""

from __future__ import annotations

from ..record.course import Stretch


class Account:
    """Of one kind of memory."""

    def __init__(self, start: int) -> None:
        self.needed = 0
        self.exact = True
        self.is_shared = False
        # What its last time kept, and what all of its times probably hold still.
        self.last_kept = self.held = 0
        self._kept = 0
        self._lowest = self._highest = start

    def add(self, stretch: Stretch) -> None:
        start, end, high = stretch[:3]
        self._lowest, self._highest = min(self._lowest, start), max(self._highest, start)
        # Other lines may have freed what it kept, so it holds no more than the process has gained.
        self.needed = max(self.needed, min(self.held + high - start, high - self._lowest))
        self._lowest = min(self._lowest, end)
        self.last_kept = end - start
        self.held = min(max(self.held + self.last_kept, 0), end - self._lowest)
        self._kept += self.last_kept
        self.exact &= stretch.exact
        self.is_shared |= stretch.is_shared

    @property
    def consumed(self) -> int:
        """A line that makes or frees a temporary ten times has not moved ten times as much."""
        return max(min(self._kept, self.needed), self._lowest - self._highest)

    def absorb(self, other: Account) -> None:
        self._kept += other._kept
        self._lowest = min(self._lowest, other._lowest)
        self._highest = max(self._highest, other._highest)
        self.held = max(self._kept, 0)
        self.needed = max(self.needed, other.needed, self.held)
        self.exact &= other.exact
        self.is_shared |= other.is_shared


class LineTally:
    __slots__ = ("accounts", "seconds")

    def __init__(self) -> None:
        self.seconds = 0.0
        # By "cpu" and "gpu".
        self.accounts: dict[str, Account] = {}

    def account(self, kind: str, start: int) -> Account:
        if kind not in self.accounts:
            self.accounts[kind] = Account(start)
        return self.accounts[kind]

    def absorb(self, other: LineTally) -> None:
        self.seconds += other.seconds
        for kind, account in other.accounts.items():
            if self.accounts.setdefault(kind, account) is not account:
                self.accounts[kind].absorb(account)

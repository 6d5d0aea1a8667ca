"""Adds up a process and its descendants on Linux, with the pages that they share counted once.

Only a walk of the page tables tells each process's share (PSS) of what is shared, and it is slow.
So the shares are kept, and follow the cheap counters until those have moved too far.
"""

from __future__ import annotations

import os
from typing import NamedTuple

from . import files, process
from .family import Family, Member, Sizes
from .process import Reading, size_field
from .tree_reading import TreeReading

PAGE = os.sysconf("SC_PAGE_SIZE")
TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
# A kernel touches some pages in every cell. Shares stand until this much may have changed hands.
SLACK = 2**20
WALK_SECONDS_PER_BYTE = 0.01 / 2**30
LONG_WALK_BYTES = 2**30
WALK_ATTEMPTS = 3
# Between vfork and exec, a process runs only a few lines of C.
VFORK_FAULTS = 100
VFORK_SLACK = 2**18


class Share(NamedTuple):
    """What a process added to the total at a time when it had these sizes and faults."""

    part: Sizes
    sizes: Sizes
    faults: int


class Space(NamedTuple):
    """A member that has an address space of its own."""

    member: Member
    sizes: Sizes
    # Only a process and its forks can share anonymous pages. This is the first one's pid.
    clan: int


Spaces = dict[object, Space]


class LinuxTally:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._family = Family(pid)
        self._shares: dict[object, Share] = {}
        self._walked: object = None
        self._is_rough = False

    def add_children(
        self, own: Reading, apart: frozenset[int], *, may_estimate: bool
    ) -> TreeReading | None:
        members, others = _split(self._family.read(), apart)
        if len(members) == 1 and not others:
            self._shares, self._walked = {}, None
            return None
        spaces = _spaces(members)
        is_current = self._is_current(members, spaces)
        for _ in range(0 if may_estimate else WALK_ATTEMPTS):
            if is_current:
                break
            parts = {key: self._walk(space) for key, space in spaces.items()}
            before, roll = spaces, _roll(members)
            members, others = _split(self._family.read(), apart)
            spaces = _spaces(members)
            # A fork or an exit in mid-walk changes the shares of those not yet walked.
            is_current = _roll(members) == roll and spaces.keys() == before.keys()
            if is_current:
                self._keep(parts, before, spaces)
                self._walked = roll

        root, *children = members.values()
        if root.sizes is None:
            raise ValueError(f"process {self._pid} has ended")
        total = self._total(spaces, members)
        resident = sum(sum(space.sizes) for space in spaces.values())
        return TreeReading(
            used=sum(total),
            own=sum(root.sizes),
            mark=own.mark,
            mapped=None if own.mapped is None else total.mapped,
            children=sum(not child.has_ended for child in children),
            children_seconds=sum(child.ticks for child in children + others) / TICKS_PER_SECOND,
            children_state=[(child.identity, child.all_faults, child.sizes) for child in children],
            may_count_twice=len(spaces) > 1 and (self._is_rough or own.mapped is None),
            walk_seconds=0.0 if is_current else resident * WALK_SECONDS_PER_BYTE,
            apart=sum(other.sizes.anonymous for other in others if other.sizes),
            parts=tuple((child.pid, child.sizes.anonymous) for child in children if child.sizes),
            shared=total.shared,
        )

    def _is_current(self, members: dict[int, Member], spaces: Spaces) -> bool:
        if len(spaces) <= 1:
            self._shares, self._walked = {}, None
            return True
        if _roll(members) != self._walked or spaces.keys() != self._shares.keys():
            return False
        forked = {clan for member, _, clan in spaces.values() if clan != member.pid}
        moved = 0
        for key, (member, now, clan) in spaces.items():
            _, then, faults = self._shares[key]
            moved += abs(now.shared - then.shared) + abs(now.mapped - then.mapped)
            if clan in forked:
                # Writing to an inherited page copies it, which only the faults show.
                moved += max(abs(now.anonymous - then.anonymous), (member.faults - faults) * PAGE)
        return moved <= SLACK

    def _walk(self, space: Space) -> Sizes | None:
        try:
            text = files.read_file(
                f"{process.PROC}/{space.member.pid}/smaps_rollup",
                takes_long=sum(space.sizes) > LONG_WALK_BYTES,
            )
        except OSError:  # it has ended, it is not ours to read, or Linux is older than 4.14
            return None
        anonymous = size_field(text, b"\nPss_Anon:")
        if anonymous is not None:
            shared, mapped = size_field(text, b"\nPss_Shmem:"), size_field(text, b"\nPss_File:")
            return Sizes(anonymous, shared or 0, mapped or 0)
        # Before Linux 5.3 there is one figure, so a fork's share of libraries is counted again.
        whole = size_field(text, b"\nPss:")
        if whole is None:
            return None
        self._is_rough = True
        anonymous = min(whole, space.sizes.anonymous)
        return Sizes(anonymous, min(whole - anonymous, space.sizes.shared), 0)

    def _keep(self, parts: dict[object, Sizes | None], before: Spaces, after: Spaces) -> None:
        for key, part in parts.items():
            member, sizes, _ = before[key]
            if part is None:
                known = self._shares.get(key)
                part = _follow(known, sizes) if known else Sizes(0, 0, 0)
            # The walk may or may not have seen what changed meanwhile: never count it twice.
            self._shares[key] = Share(
                part, Sizes(*map(max, sizes, after[key].sizes)), member.faults
            )

    def _total(self, spaces: Spaces, members: dict[int, Member]) -> Sizes:
        self._shares = {
            key: self._shares.get(key) or _first_share(space, members)
            for key, space in spaces.items()
        }
        clans: dict[int, list[tuple[int, int]]] = {}
        shared = mapped = most_shared = most_mapped = 0
        for key, (_, sizes, clan) in spaces.items():
            part = _follow(self._shares[key], sizes)
            clans.setdefault(clan, []).append((part.anonymous, sizes.anonymous))
            shared, most_shared = shared + part.shared, max(most_shared, sizes.shared)
            mapped, most_mapped = mapped + part.mapped, max(most_mapped, sizes.mapped)
        # A share shrinks when a stranger maps the same pages, so the whole is never taken to be
        # less than what one process holds. That also makes a process alone come out at its RSS.
        anonymous = sum(
            max(sum(part for part, _ in clan), *(whole for _, whole in clan))
            for clan in clans.values()
        )
        return Sizes(anonymous, max(shared, most_shared), max(mapped, most_mapped))


def _split(
    members: dict[int, Member], apart: frozenset[int]
) -> tuple[dict[int, Member], list[Member]]:
    """Those that count here, and those that are set apart. Parents come before their children."""
    if not apart:
        return members, []
    root, *children = members.values()
    counted, others = {root.pid: root}, []
    for child in children:
        if child.pid in apart or child.parent not in counted:
            others.append(child)
        else:
            counted[child.pid] = child
    return counted, others


def _roll(members: dict[int, Member]) -> object:
    """A process that is exiting still shares pages, until it has ended."""
    return [member.identity for member in members.values() if not member.has_ended]


def _spaces(members: dict[int, Member]) -> Spaces:
    spaces: Spaces = {}
    clans: dict[int, int] = {}
    for pid, member in members.items():
        parent = members.get(member.parent) if member.is_fork else None
        clans[pid] = clans[parent.pid] if parent else pid
        if member.sizes and not (parent and _borrows_memory(member, parent)):
            spaces[member.identity] = Space(member, member.sizes, clans[pid])
    return spaces


def _borrows_memory(child: Member, parent: Member) -> bool:
    """A child of vfork shows its parent's counters. A true fork starts with fewer mapped pages."""
    if child.sizes is None or parent.sizes is None or child.faults > VFORK_FAULTS:
        return False
    return abs(child.sizes.mapped - parent.sizes.mapped) <= VFORK_SLACK


def _first_share(space: Space, members: dict[int, Member]) -> Share:
    """For a process not yet walked: the least that it can add."""
    member, sizes, clan = space
    anonymous = sizes.anonymous
    if clan != member.pid:
        inherited = members[member.parent].sizes or sizes
        anonymous = min(max(anonymous - inherited.anonymous, 0), member.faults * PAGE)
    return Share(Sizes(anonymous, 0, 0), sizes, member.faults)


def _follow(share: Share, now: Sizes) -> Sizes:
    """New anonymous pages are the process's own. Others that are new may be counted already."""
    part, then, _ = share
    if now == then:
        return part
    return Sizes(
        min(max(part.anonymous + now.anonymous - then.anonymous, 0), now.anonymous),
        max(part.shared + min(now.shared - then.shared, 0), 0),
        max(part.mapped + min(now.mapped - then.mapped, 0), 0),
    )

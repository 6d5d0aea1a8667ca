"""Who holds what: the references that the walks followed, and the memory by its set of holders.

A holder is a bit. An object with more references than the walks came across has one more holder,
which is not known: a cache, a class, a module, or something that a walk did not reach.
"""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple, Protocol

from .budget import Budget
from .contents import Block
from .ledger import Ledger

UNSEEN, OUTPUTS, TRACEBACK, FILE, FIRST_VARIABLE = (1 << bit for bit in range(5))
# What counting the references to a dictionary's value adds to them, that dictionary's included.
OWN_REFERENCES = next(map(sys.getrefcount, map({0: object()}.__getitem__, [0])))


class HeldBy(NamedTuple):
    holders: int
    device: str
    is_estimate: bool


class Walk(Protocol):
    @property
    def guesses_upheld(self) -> float: ...


class Node:
    __slots__ = ("anchor", "children", "holders", "library", "size")

    def __init__(self, anchor: Node | None = None) -> None:
        # What an object of a sample stands for belongs to what was sampled. None is itself.
        self.anchor = anchor
        self.children: list[int] = []
        self.holders = self.size = 0
        self.library: str | None = None


def device_of(space: Hashable) -> str:
    return space if type(space) is str else "cpu"


def variables_in(holders: int) -> Iterator[int]:
    """Their positions."""
    rest = holders // FIRST_VARIABLE
    while rest:
        lowest = rest & -rest
        yield lowest.bit_length() - 1
        rest ^= lowest


class Holders:
    def __init__(self) -> None:
        # By the id of the object.
        self.nodes: dict[int, Node] = {}
        self.blocks: list[tuple[Block, Node]] = []
        # Bytes that samples stand for, by owner, walk, space, and whether they have other owners.
        self.guesses: dict[tuple[Node, Walk, Hashable, bool], float] = defaultdict(float)
        # The libraries whose buffers something may hold without a reference that Python counts.
        self.hidden: set[str] = set()
        self._roots: list[Node] = []

    def root(self, holder: int, ids: list[int]) -> Node:
        """`ids` has an object once for each reference that the holder has to it."""
        node = Node()
        node.holders, node.children = holder, ids
        self._roots.append(node)
        return node

    def _mark_unseen(self, objects: dict[int, object]) -> None:
        known: Counter[int] = Counter()
        for node in (*self._roots, *self.nodes.values()):
            known.update(node.children)
        counts = map(sys.getrefcount, map(objects.__getitem__, self.nodes))
        for (key, node), count in zip(self.nodes.items(), counts):
            if count - OWN_REFERENCES > known[key]:
                node.holders |= UNSEEN

    def _spread(self, budget: Budget) -> bool:
        """Gives each object the holders of all that refer to it. False if time ran out."""
        changed = dict.fromkeys([*self._roots, *self.nodes.values()])
        while changed:
            waiting, changed = changed, {}
            for node in waiting:
                changed.pop(node, None)
                for child in filter(None, map(self.nodes.get, node.children)):
                    if node.holders & ~child.holders:
                        child.holders |= node.holders
                        changed[child] = None
            if changed and budget.seconds < 0:
                return False
        return True

    def _pieces(self, ledger: Ledger) -> Iterator[tuple[HeldBy, int]]:
        """The blocks, cut wherever their holders change."""
        steps: dict[Hashable, list[tuple[int, int, int]]] = defaultdict(list)
        held = [
            (block, node.holders | (UNSEEN if node.library in self.hidden else 0))
            for block, node in self.blocks
        ]
        for (space, address, size), holders in {*held, *((file, FILE) for file in ledger.files)}:
            steps[space] += [(address, 1, holders), (address + size, -1, holders)]
        for space, edges in steps.items():
            inside: dict[int, int] = {}
            start = 0
            for address, change, holders in sorted(edges):
                if inside and address > start and FILE not in inside:
                    union = 0
                    for each in inside:
                        union |= each
                    # Without addresses, a size is the library's own guess.
                    share = HeldBy(union, device_of(space), type(space) is tuple)
                    yield share, ledger.held(space, start, address)
                start = address
                if count := inside.pop(holders, 0) + change:
                    inside[holders] = count

    def shares(
        self, objects: dict[int, object], ledger: Ledger, budget: Budget
    ) -> tuple[dict[HeldBy, int], bool]:
        """And whether all holders were traced. Only `objects` may hold them on our side."""
        self._mark_unseen(objects)
        is_traced = self._spread(budget)
        own: dict[int, int] = defaultdict(int)
        for node in (*self._roots, *self.nodes.values()):
            own[node.holders] += node.size
        sizes = Counter({HeldBy(holders, "cpu", False): size for holders, size in own.items()})
        for share, size in self._pieces(ledger):
            sizes[share] += size
        for (node, tally, space, is_shared), guess in self.guesses.items():
            holders = node.holders | (UNSEEN if is_shared else 0)
            sizes[HeldBy(holders, device_of(space), True)] += round(guess * tally.guesses_upheld)
        return +sizes, is_traced

"""Walks from an object to all that it keeps alive, a level at a time, within a budget.

A level that is too wide is sampled, and each object taken has a weight: how many it stands for.
An object with several references is that much likelier to be taken, so its weight is divided by
their number. That keeps a million references to one array from counting as a million arrays.
"""

from __future__ import annotations

import random
import sys
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import filterfalse, repeat
from typing import Any

from .budget import Budget, clock
from .contents import Block, Children, listed
from .holders import HeldBy, Holders, Node
from .kinds import Kind, kind_for
from .ledger import Ledger

LARGEST_SAMPLE = 2000
# The pace of plain objects, for fitting a level into the time that is left.
STEPS_A_SECOND = 300_000
# Of more than MANY objects, so many are timed first, since a tensor takes far longer than a string.
PILOT = 64
MANY = 4 * PILOT
# So few are visited without a look at the clock.
FEW = 32
# An object of this size that has no like in its sample is taken to be the only one.
OUTLIER = 2**16
# What counting the references to an item of a list adds to them.
OWN_REFERENCES = next(map(sys.getrefcount, [object()]))

# A smaller string or number counts as a part of the first object that is found to hold it.
WORTH_TRACING = 2**12

Level = list[tuple[Children, float, Node]]


class Tally:
    """What one walk has found."""

    def __init__(self) -> None:
        self.devices: set[str] = set()
        self.is_estimate = False
        # It may hold any amount more than `size`.
        self.is_opaque = False
        # The bytes of its blocks in each space, such as "cuda:0".
        self.in_space: dict[Hashable, float] = {}
        self.is_cut_short = False
        self.graphs: list[Any] = []
        self.libraries: set[str] = set()
        # The bytes that were seen, and those that samples were first taken to stand for.
        self.seen = 0
        self.guessed = 0.0
        self._size = 0.0
        self._scaled_outliers: dict[int, list[float]] = {}
        self._scaled_blocks: dict[tuple[Hashable, int], float] = {}

    @property
    def size(self) -> int:
        lone = sum(extra[0] for extra in self._scaled_outliers.values() if len(extra) == 1)
        return round(self._size - lone)

    @property
    def guesses_upheld(self) -> float:
        return max(self.size - self.seen, 0) / self.guessed

    def add(self, size: int, weight: float) -> None:
        self._size += size * weight
        if weight > 1 and size >= OUTLIER:
            self._scaled_outliers.setdefault(size.bit_length() // 2, []).append(size * (weight - 1))

    def add_block(self, block: Block, new: int, weight: float) -> None:
        key = block.space, block.address
        if new:
            self.add(new, weight)
            self.in_space[block.space] = self.in_space.get(block.space, 0) + new * weight
            if weight > 1:
                self._scaled_blocks[key] = new * (weight - 1)
        elif extra := self._scaled_blocks.pop(key, 0):  # shared, so it stands only for itself
            self._size -= extra
            for extras in self._scaled_outliers.values():
                if extra in extras:
                    extras.remove(extra)
                    break

    def give_up(self) -> None:
        self.is_estimate = self.is_opaque = self.is_cut_short = True


class Sizer:
    """Counts nothing twice, over all its walks. It holds what it has seen, so drop it after use."""

    def __init__(self, largest_sample: int = LARGEST_SAMPLE) -> None:
        self.holders = Holders()
        self._largest_sample = largest_sample
        # Held, so that no other object can take the id of a temporary one.
        self._seen: dict[int, object] = {}
        # Those of them that have been counted only for one of their owners' shares.
        self._sampled: set[int] = set()
        self._shared: set[Block] = set()
        self._kinds: dict[int, Kind] = {}
        self.ledger = Ledger()
        self._random = random.Random(0)

    def kind_of(self, value: object) -> Kind:
        key = id(type(value))
        if key not in self._kinds:
            self._kinds[key] = kind_for(type(value))
        return self._kinds[key]

    def stop_at(self, values: list[object]) -> None:
        """No walk enters these, but one that starts from them."""
        self._seen.update(zip(map(id, values), values))

    def measure(self, value: object, budget: Budget) -> Tally:
        tally = Tally()
        level: Level = []
        self._visit(value, 1, tally, level, None)
        self._walk(level, tally, budget)
        if tally.is_cut_short:
            self.holders.hidden |= tally.libraries
        return tally

    def measure_new(self, values: Iterable[object], budget: Budget, holder: int = 0) -> Tally:
        """Only what has been neither counted nor stopped at."""
        tally = Tally()
        self._walk([(listed(values), 1, self.holders.root(holder, []))], tally, budget)
        if tally.graphs:
            self.holders.hidden.add("torch")
        return tally

    def shares(self, budget: Budget) -> tuple[dict[HeldBy, int], bool]:
        return self.holders.shares(self._seen, self.ledger, budget)

    def _walk(self, level: Level, tally: Tally, budget: Budget) -> None:
        while level:
            room = min(budget.steps, budget.seconds * STEPS_A_SECOND)
            if room < 1:
                return tally.give_up()
            level, most = self._fit(level, room, tally)
            below: Level = []
            for at, factor in self._paced(len(level), tally, budget):
                children, weight, parent = level[at]
                if clock() > budget.deadline:
                    return tally.give_up()
                try:
                    self._visit_some(children, weight * factor, parent, most, tally, below, budget)
                except Exception:  # such as a container that another thread has changed
                    tally.give_up()
            level = below
        return None

    def _fit(self, level: Level, room: float, tally: Tally) -> tuple[Level, int]:
        """The part of a level that there is room for, and the most to take from each parent."""
        lengths = [children.length for children, _, _ in level]
        if sum(lengths) <= room / 2:
            return level, sum(lengths)
        room = max(room / 4, 1)  # the rest is for the levels below
        if len(level) > room:
            tally.is_estimate = True
            taken = self._positions(len(level), int(room))
            factor = len(level) / len(taken)
            return [(level[at][0], level[at][1] * factor, level[at][2]) for at in taken], 1
        # Small parents are taken whole, and the large ones share what is left.
        for done, length in enumerate(sorted(lengths)):
            most = int(room / (len(lengths) - done))
            if length > most:
                break
            room -= length
        return level, max(min(most, self._largest_sample), 1)

    def _positions(self, length: int, count: int) -> Sequence[int]:
        """One at random from each stretch, since a fixed stride may beat with a pattern."""
        if count >= length:
            return range(length)
        draw = self._random.random
        edges = [at * length // count for at in range(count + 1)]
        return [start + int(draw() * (end - start)) for start, end in zip(edges, edges[1:])]

    def _paced(self, length: int, tally: Tally, budget: Budget) -> Iterator[tuple[int, float]]:
        """As many positions as fit in half of the time left, and how many each stands for."""
        if length <= MANY:
            yield from zip(range(length), repeat(1))
            return
        pilot, started = self._positions(length, PILOT), clock()
        yield from zip(pilot, repeat(1))
        pace = PILOT / max(clock() - started, 1e-9)
        rest = list(filterfalse(set(pilot).__contains__, range(length)))
        taken = self._positions(len(rest), max(int(pace * budget.seconds / 2), PILOT))
        tally.is_estimate |= len(taken) < len(rest)
        yield from zip(map(rest.__getitem__, taken), repeat(len(rest) / len(taken)))

    def _visit_some(
        self,
        children: Children,
        weight: float,
        parent: Node,
        most: int,
        tally: Tally,
        below: Level,
        budget: Budget,
    ) -> None:
        values = children.fetch(self._positions(children.length, min(most, children.most)))
        budget.steps -= len(values)
        if len(values) < children.length:
            tally.is_estimate = True
            weight *= children.length / len(values)
        seen, sampled = self._seen, self._sampled
        parent.children += map(id, values)
        if weight == 1 and len(values) <= FEW:
            for value in values:
                if id(value) not in seen:
                    seen[id(value)] = value
                    self._visit(value, 1, tally, below, parent)
            return None
        references = list(map(sys.getrefcount, values)) if weight > 1 or len(values) > MANY else []
        for done, (at, factor) in enumerate(self._paced(len(values), tally, budget), 1):
            if done % 16 == 0 and clock() > budget.deadline:
                return tally.give_up()
            value = values[at]
            key, share = id(value), weight * factor
            owners = max(references[at] - OWN_REFERENCES - (key in seen), 1) if share > 1 else 1
            share /= owners
            is_new = key not in seen
            if is_new or (share > 1 and key in sampled):
                seen[key] = value
                if share > 1:
                    sampled.add(key)
                self._visit(value, max(share, 1), tally, below, parent, is_new, owners > 1)
        return None

    def _visit(
        self,
        value: Any,
        weight: float,
        tally: Tally,
        below: Level,
        parent: Node | None,
        is_new: bool = True,
        is_shared: bool = False,
    ) -> None:
        holders = self.holders
        anchor = parent and (parent.anchor or parent) if weight > 1 else None

        def note(space: Hashable, size: int) -> None:
            tally.seen += size * is_new
            if anchor and size:
                tally.guessed += size * (weight - is_new)
                holders.guesses[anchor, tally, space, is_shared] += size * (weight - is_new)

        try:
            kind = self._kinds.get(id(type(value))) or self.kind_of(value)
            if kind.is_program:
                return
            size = kind.own_size(value) + kind.header
            tally.add(size, weight)
            note("cpu", size)
            if parent and kind.is_leaf and size < WORTH_TRACING:
                parent.size += size * is_new
                return
            node = holders.nodes.setdefault(id(value), Node(anchor))
            node.size += size * is_new
            if kind.is_leaf:
                return
            contents = kind.read(value)
            for block in contents.blocks:
                if is_new:
                    new = self.ledger.claim(block)
                    tally.add_block(block, new, weight)
                    note(block.space, new)
                    holders.blocks.append((block, node))
                    if not new:
                        self._shared.add(block)
                elif block not in self._shared:  # another owner's share of a sampled object
                    tally.add(block.size, weight)
                    note(block.space, block.size)
        except Exception:
            tally.give_up()
            return
        below += [(children, weight, node) for children in contents.children if children.length]
        if contents.device:
            tally.devices.add(contents.device)
        if contents.library:
            node.library = contents.library
            tally.libraries.add(contents.library)
            if contents.is_opaque and (contents.graph is None or weight > 1):
                holders.hidden.add(contents.library)
        tally.is_estimate |= contents.is_estimate
        tally.is_opaque |= contents.is_opaque
        if contents.graph is not None:
            tally.graphs.append(contents.graph)

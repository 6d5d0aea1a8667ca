"""Tells whether a Mersenne Twister is still on the stream that a seed began."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

# The state without its position: the block of words that is being drawn from.
Key = Sequence[int]

WORDS = 624
# Together 16 million words, or 8 million floats. A stream drawn from further counts as the user's.
BLOCKS_AT_ONCE, ROUNDS = 100, 260


def _at(key: Key, position: int) -> Random:
    generator = Random(0)
    generator.setstate((Random.VERSION, (*map(int, key), position), None))
    return generator


def comes_from(key: Key, start: Key) -> bool:
    if list(key) == list(start):
        return True
    if not len(key) == len(start) == WORDS:
        return False
    opening, stream = _at(key, 0).randbytes(16), _at(start, WORDS)
    return any(opening in stream.randbytes(4 * WORDS * BLOCKS_AT_ONCE) for _ in range(ROUNDS))

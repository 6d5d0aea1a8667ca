"""Finds the editor's lines behind those that IPython compiles."""

from __future__ import annotations

import ast
import json
import re
from typing import NamedTuple

from ..record.types import PlaceJson

LINE_END = re.compile(r"\r\n?|\n")


class WrittenCell:
    """As it was in one run. Its functions outlive that."""

    def __init__(self, cell_id: str | None, source_hash: str, source: str) -> None:
        top = source[: len(source) - len(source.lstrip())]
        self._blank_lines = len(LINE_END.findall(top))
        self._id = cell_id
        self._source_hash = source_hash
        self._rest_of_json = f"{json.dumps(cell_id)},{json.dumps(source_hash)},{self._blank_lines}"
        self.count_as(None)

    def count_as(self, execution_count: int | None) -> None:
        """The count is known only once the cell has run."""
        self._execution_count = execution_count
        self.json = (
            f"[{'null' if execution_count is None else execution_count},{self._rest_of_json}]"
        )

    def describe(self, first: int, last: int) -> PlaceJson:
        place: PlaceJson = {
            "first": first,
            "last": last,
            "execution_count": self._execution_count,
            "cell_id": self._id,
            "source_hash": self._source_hash,
        }
        if self._blank_lines:
            place["blank_lines"] = self._blank_lines
        return place


# A cell, and the first and the last of some lines there.
Place = tuple[WrittenCell, int, int]


class Numbering(NamedTuple):
    cell: WrittenCell
    # For each compiled line, where it starts in the editor. One more entry ends the last.
    starts: list[int]

    def place(self, first: int, last: int) -> Place:
        """Of compiled lines. One that a transformer made up is kept within the cell."""
        cell, starts = self
        if not 0 < first <= last < len(starts):
            first = min(max(first, 1), len(starts) - 1)
            last = min(max(last, first), len(starts) - 1)
        return cell, starts[first - 1], starts[last] - 1


def span_of(statement: ast.stmt) -> tuple[int, int]:
    decorators = vars(statement).get("decorator_list")
    first = decorators[0].lineno if decorators else statement.lineno
    return first, statement.end_lineno or statement.lineno


def split_lines(source: str) -> list[str]:
    return LINE_END.split(source.rstrip())


def align(compiled: str, typed: list[str], at: int) -> list[int] | None:
    """The starts of a `Numbering`, if `compiled` is what IPython made of `typed[at:]`."""
    starts = []
    for line in split_lines(compiled):
        if at >= len(typed):
            return None
        starts.append(at + 1)
        # Prompts and a common indent are dropped, and a magic's continuation lines are joined.
        if line != typed[at] and not typed[at].rstrip().endswith(line.strip()):
            if "get_ipython()." not in line:
                return None
            while typed[at].endswith("\\") and at + 1 < len(typed):
                at += 1
        at += 1
    return [*starts, at + 1] if at == len(typed) else None

"""The statements and the loops within one statement of a cell, by its compiled lines."""

from __future__ import annotations

import ast

from .numbering import Numbering, span_of

Span = tuple[int, int]
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
LOOPS = (ast.For, ast.AsyncFor, ast.While)


class Outline:
    def __init__(self, statements: list[ast.stmt], numbering: Numbering) -> None:
        self.numbering = numbering
        # Outer ones come first.
        self.loops: list[Span] = []
        self._long_statements: dict[int, Span] = {}
        for statement in statements:
            self._add(statement)

    def _add(self, node: ast.AST) -> None:
        inner = [each for name in BLOCKS for each in getattr(node, name, ())]
        if isinstance(node, ast.stmt):
            first, last = span_of(node)
            if isinstance(node, LOOPS):
                self.loops.append((first, last))
            if inner:
                last = _end_of_header(node, inner)
            if last > first:
                self._long_statements.update(dict.fromkeys(range(first, last + 1), (first, last)))
        for each in inner:
            self._add(each)

    def statement_at(self, line: int) -> Span:
        """Of one with a block, only the header."""
        return self._long_statements.get(line, (line, line))


def _end_of_header(statement: ast.stmt, inner: list[ast.AST]) -> int:
    parts = [part for part in ast.iter_child_nodes(statement) if part not in inner]
    ends = (getattr(node, "end_lineno", None) or 0 for part in parts for node in ast.walk(part))
    return max(statement.lineno, *ends, 0)

"""Splits the body of `%%time`, which is compiled as a whole, by calls between its statements."""

from __future__ import annotations

import ast
from types import CodeType
from typing import Any, Callable

# Stands for the callable until the code is compiled, so that no name is needed.
PLACEHOLDER = "\0cellmeter"


def compile_with_markers(
    statements: list[ast.stmt], build: Callable[[Any], CodeType], before: Callable[[int], None]
) -> CodeType:
    """`before` gets the index of each statement but the first."""
    body = statements[:1]
    for index, statement in enumerate(statements[1:], 1):
        if getattr(statement, "module", None) != "__future__":
            method = ast.Attribute(ast.Constant(PLACEHOLDER), "__call__", ast.Load())
            marker = ast.Expr(ast.Call(method, [ast.Constant(index)], []))
            body.append(ast.fix_missing_locations(ast.copy_location(marker, statement)))
        body.append(statement)
    code = build(ast.Module(body, []))
    constants = (
        before if type(each) is str and each == PLACEHOLDER else each for each in code.co_consts
    )
    return code.replace(co_consts=tuple(constants))

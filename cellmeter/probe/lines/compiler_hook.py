"""Hears what IPython parses and compiles, which is each statement just before it runs."""

from __future__ import annotations

import ast
import threading
from types import CodeType
from typing import Any, Callable, Protocol


class CompileListener(Protocol):
    def on_parsed(self, source: str, filename: str, tree: ast.AST) -> None: ...

    def compile(self, tree: Any, filename: str, build: Callable[[Any], CodeType]) -> CodeType: ...


class CompilerHook(threading.local):
    """Subshells compile on threads of their own, so each thread has its listener."""

    listener: CompileListener | None = None

    def install(self, shell: Any) -> None:
        compiler = shell.compile
        if not hasattr(compiler, "_unhooked_class"):
            compiler.__class__ = self._hooked(type(compiler))

    @staticmethod
    def remove(shell: Any) -> None:
        original = vars(type(shell.compile)).get("_unhooked_class")
        if original:
            shell.compile.__class__ = original

    def _hooked(self, base: Any) -> type:
        """A subclass, since Python looks `__call__` up on the class."""

        def ast_parse(compiler: Any, source: str, *more: Any, **named: Any) -> Any:
            __tracebackhide__ = True
            try:
                tree = base.ast_parse(compiler, source, *more, **named)
            except SyntaxError as error:
                error.__traceback__ = None  # IPython would list even hidden frames
                raise
            if self.listener:
                self.listener.on_parsed(
                    source, more[0] if more else named.get("filename", ""), tree
                )
            return tree

        def call(compiler: Any, source: Any, filename: str, *more: Any, **named: Any) -> Any:
            __tracebackhide__ = True

            def build(tree: Any) -> Any:
                __tracebackhide__ = True
                return base.__call__(compiler, tree, filename, *more, **named)

            listener = self.listener
            try:
                return listener.compile(source, filename, build) if listener else build(source)
            except SyntaxError as error:
                error.__traceback__ = None
                raise

        members = {"ast_parse": ast_parse, "__call__": call, "_unhooked_class": base}
        return type(base.__name__, (base,), {**members, "__module__": base.__module__})

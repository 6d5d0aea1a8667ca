"""Sizes what a kernel holds: its variables, then the `Out` cache, then the last traceback."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from .budget import GRACE, Budget
from .classes import class_name
from .contents import HOLDER, Block
from .holders import FIRST_VARIABLE, OUTPUTS, TRACEBACK, UNSEEN, HeldBy, device_of, variables_in
from .kinds import Kind
from .names import candidates
from .sizer import LARGEST_SAMPLE, Sizer, Tally
from .torch_tensors import saved_blocks

FUNCTIONS = {
    "builtins.function",
    "builtins.builtin_function_or_method",
    "numpy.ufunc",
    "numpy._ArrayFunctionDispatcher",
}
UNDERSCORES = ("_", "__", "___")
# So that even in a crowd each variable gets a small sample.
STEPS_A_NAME = 50
NAMES_A_VARIABLE = 10
LONGEST_TEXT = 200
SMALL = 2**19
# The seconds that a walk may take at least. Most need far less.
FOR_A_TABLE, FOR_ANOTHER = 0.02, 0.006


class Variable(NamedTuple):
    names: list[str]
    value: object
    kind: Kind

    @property
    def type_name(self) -> str:
        return class_name(type(self.value))[:LONGEST_TEXT]


class Holding:
    """A variable with all that it reaches. Its `tally` has only what no earlier one reached."""

    def __init__(self, variable: Variable, tally: Tally) -> None:
        self.variable = variable
        self.tally = tally
        self.is_cut_short = tally.is_cut_short
        self.shares: dict[HeldBy, int] = {}
        self.has_graphs = False

    @property
    def size(self) -> int:
        return sum(self.shares.values())

    @property
    def device(self) -> str:
        """Of most of it."""
        sizes: Counter[str] = Counter()
        for share, size in self.shares.items():
            sizes[share.device] += size
        return max(sizes, key=sizes.__getitem__, default="cpu")

    @property
    def rank(self) -> tuple[int, int]:
        """Many views of one array must not crowd the other variables out."""
        return -self.tally.size if self.tally.size >= SMALL else 0, -self.size


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """A collection that the walk set off would run the user's finalizers, and may take seconds."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def machinery(shell: Any) -> list[object]:
    """What much points to, and through which a walk would reach everything."""
    modules = [m for m in list(sys.modules.values()) if issubclass(type(m), ModuleType)]
    namespaces = list(map(vars(ModuleType)["__dict__"].__get__, modules))
    parts = [shell, getattr(shell, "kernel", None), shell.user_ns, shell.user_ns_hidden]
    return [*namespaces, *parts, sys.modules, sys.stdout, sys.stderr, None, True, False]


class Survey:
    def __init__(self, shell: Any, budget: Budget, largest_sample: int = LARGEST_SAMPLE) -> None:
        self._shell = shell
        self._budget = budget
        self._sizer = Sizer(largest_sample)
        self._sized: list[tuple[Variable, Tally]] = []
        self.shares: dict[HeldBy, int] = {}
        self.is_complete = self._is_late = False
        most = int(budget.steps / STEPS_A_NAME)
        namespace = shell.user_ns
        # A long history or an `import *` must not crowd the variables out.
        if dict.__len__(namespace) <= most * NAMES_A_VARIABLE:
            namespace = dict(filter(self._is_variable, list(dict.items(namespace))))
        named = candidates(namespace, most, Budget(0, budget.seconds / 2))
        # How many names were not looked at.
        self.passed_over = max(dict.__len__(namespace) - len(named), 0)
        self._variables = self._group(filter(self._is_variable, named))
        # A variable is credited with its own value, whatever else holds that.
        self._sizer.stop_at([*machinery(shell), *(each.value for each in self._variables)])

    def _is_variable(self, item: tuple[Any, Any]) -> bool:
        name, value = item
        if type(name) is not str or (name.startswith("__") and name.endswith("__")):
            return False
        shell = self._shell
        if value is shell.user_ns_hidden.get(name, shell) or value is shell.user_ns:
            return False
        if name in UNDERSCORES and value is getattr(shell.displayhook, name, shell):
            return False  # before the first result, these are not among the hidden names
        if type(value) is FunctionType:
            return bool(value.__closure__ or value.__defaults__) and (
                value.__globals__ is shell.user_global_ns
            )
        kind = self._sizer.kind_of(value)
        return not kind.is_program and FUNCTIONS.isdisjoint(kind.paths)

    def _group(self, named: Iterable[tuple[str, Any]]) -> list[Variable]:
        by_value: dict[int, Variable] = {}
        for name, value in named:
            variable = Variable([], value, self._sizer.kind_of(value))
            by_value.setdefault(id(value), variable).names.append(name)
        return sorted(by_value.values(), key=lambda variable: variable.kind.rank(variable.value))

    def _outputs(self) -> list[object]:
        """Each once for every reference that IPython has to it."""
        shell = self._shell
        results = [getattr(shell.displayhook, name, None) for name in UNDERSCORES]
        results += shell.history_manager.output_hist.values()
        results.append(getattr(shell.last_execution_result, "result", None))
        for name, value in list(shell.user_ns_hidden.items()):
            if name in UNDERSCORES or (name[:1] == "_" and name[1:].isdigit()):
                results += [value] * (1 + (dict.get(shell.user_ns, name) is value))
        return [value for value in results if type(value) is not str or value]

    def measure(self, traceback: list[object]) -> tuple[list[tuple[Variable, Tally]], Tally, Tally]:
        """The variables, and what the outputs and then the traceback's objects hold beyond them."""
        sizer, sized = self._sizer, self._sized
        # Some is kept back, however many variables there are.
        budget = Budget(self._budget.steps * 3 / 4, self._budget.seconds * 7 / 8)
        for share, variable in zip(budget.shares(len(self._variables) or 1), self._variables):
            is_table = variable.kind.rank(variable.value)[0] < HOLDER
            budget.topped_up(share, FOR_A_TABLE if is_table else FOR_ANOTHER)
            sized.append((variable, sizer.measure(variable.value, share)))
        rest = Budget(self._budget.steps / 4 + max(budget.steps, 0), self._budget.seconds)
        outputs, frames = (
            sizer.measure_new(roots, rest.topped_up(share, FOR_A_TABLE), holder)
            for share, roots, holder in zip(
                rest.shares(2), (self._outputs(), traceback), (OUTPUTS, TRACEBACK)
            )
        )
        self._is_late = self._budget.seconds < -GRACE
        # They may include what belongs to a variable that was not seen whole.
        is_unsure = bool(self.passed_over) or any(tally.is_estimate for _, tally in sized)
        for tally in outputs, frames:
            tally.is_estimate |= is_unsure and tally.size > 0
        return list(sized), outputs, frames

    def holdings(self, budget: Budget) -> list[Holding]:
        """After `measure`. They are in the order of their bits in `shares`."""
        held = [Holding(*pair) for pair in self._sized]
        for at, each in enumerate(held):
            # The one more reference is the `Variable`'s.
            references = [id(each.variable.value)] * (len(each.variable.names) + 1)
            self._sizer.holders.root(FIRST_VARIABLE << at, references)
        for each in held:
            if each.tally.graphs:
                self._note_graphs(each, Budget(0, budget.seconds / 4))
        self.shares, is_traced = self._sizer.shares(budget)
        self.is_complete = is_traced and not self.passed_over and not self._is_late
        for share, size in self.shares.items():
            for at in variables_in(share.holders):
                held[at].shares[share] = size
        return held

    def _note_graphs(self, holding: Holding, budget: Budget) -> None:
        """What they have saved is no variable's, but deleting a variable would not free it."""
        holders = self._sizer.holders
        keeper = holders.root(UNSEEN, [])
        for block in saved_blocks(holding.tally.graphs, budget):
            holding.has_graphs = True
            if block is None:
                holders.hidden.add("torch")
            else:
                holders.blocks.append((block, keeper))

    def beyond(self, values: list[object], budget: Budget) -> int:
        """What these hold on the CPU and nothing that was measured before does."""
        tally = self._sizer.measure_new(values, budget)
        on_cards = [size for space, size in tally.in_space.items() if device_of(space) != "cpu"]
        return round(tally.size - sum(on_cards))

    def uncounted(self, start: int, end: int) -> int:
        return self._sizer.ledger.claim(Block("cpu", start, end - start))

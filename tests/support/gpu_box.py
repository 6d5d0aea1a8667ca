"""A machine with stand-in cards and a lock directory of its own, for the tests of picking."""

import nbformat

from . import ROOT
from .driver import STRANGER

SET_UP = """
import os, sys, warnings, cellmeter
from cellmeter import best_device, gpus, pick_gpu
from support.driver import Driver, cuda_has_started, start_cuda, use_gpu

def failure(call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except BaseException as error:
        return f"{type(error).__name__}: {error}"
    return "none"

def warned(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return call(), " ".join(str(warning.message) for warning in caught)

def holders():
    return [gpu.locked_by for gpu in gpus()]

def visible():
    return os.environ.get("CUDA_VISIBLE_DEVICES")
"""


class Box:
    def __init__(self, driver, locks, start_metered):
        self.driver, self.locks, self._start = driver, locks, start_metered
        self.env = {**driver.env, "CELLMETER_LOCK_DIR": str(locks), "CELLMETER_DEVICE": None}

    def add_cards(self, *used):
        """Like cards, on which a stranger holds so many MB."""
        cards = [self.driver.add_card() for _ in used]
        for card, size in zip(cards, used):
            self.driver.hold(card, size, STRANGER)
        return cards

    def process(self, code="", **variables):
        process = self._start(env={**self.env, **variables})
        process.execute(f"{SET_UP}\n{code}")
        return process


def example_cells():
    cells = nbformat.read(ROOT / "examples/gpus.ipynb", 4).cells
    return {cell.id: cell.source for cell in cells if cell.cell_type == "code"}

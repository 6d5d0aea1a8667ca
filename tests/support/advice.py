"""Runs the realistic notebooks through the command, and follows its advice as a reader would."""

import copy
import re
from typing import NamedTuple

import nbformat

from . import MB, ROOT, python_of
from .command import code, record_of
from .server import IPYKERNEL

NOTEBOOKS = {
    "pandas": ROOT / "examples/returns.ipynb",
    "polars": ROOT / "benchmarks/notebooks/trips.ipynb",
    "torch": ROOT / "benchmarks/notebooks/training.ipynb",
}
# On a busy machine, the libraries' threads spend their time waiting for each other.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
STEP = re.compile(r"^  (`.*`) after cell (\d+) (may )?frees? ([\d,]+) MB", re.MULTILINE)


class Step(NamedTuple):
    code: str
    after: int
    is_sure: bool
    saving: int


def frameworks_kernel():
    return [python_of("frameworks"), *IPYKERNEL[1:]]


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def realistic(name, scale=1):
    notebook = nbformat.read(NOTEBOOKS[name], 4)
    (size,) = [cell for cell in notebook.cells if cell.id == "size"]
    size.source = f"ROWS = {int(int(size.source.partition('=')[2]) * scale)}"
    return notebook


def measured(workspace, notebook, *options, kernel="frameworks", status=0):
    nbformat.write(notebook, workspace.input)
    workspace.run("--kernel", kernel, *options, status=status, **ONE_THREAD)
    return workspace.read()


def report_of(workspace, notebook):
    nbformat.write(notebook, workspace.output)
    return workspace.start("report", workspace.output).finish().stdout


def bytes_in(figure):
    return int(figure.replace(",", "")) * MB


def steps_in(report):
    return [
        Step("\n".join(re.findall("`(.*?)`", lines)), int(after), not may, bytes_in(saving))
        for lines, after, may, saving in STEP.findall(report)
    ]


def following(notebook, steps):
    """A copy, with a cell for each step, whose id is `step-` and its place."""
    notebook = copy.deepcopy(notebook)
    originals = code_cells(notebook)
    for step in steps:
        at = notebook.cells.index(originals[step.after - 1]) + 1
        notebook.cells.insert(at, code(step.code, id=f"step-{step.after}"))
    return notebook


def records_by_id(notebook):
    return {cell.id: record for cell in notebook.cells if (record := record_of(cell))}


def peak_of(notebook):
    return max(record["cpu"]["peak"] for record in records_by_id(notebook).values())


def results_of(notebook):
    """What the notebook's own cells showed."""
    return {
        cell.id: [output.get("text") or output.get("data") for output in cell.outputs]
        for cell in code_cells(notebook)
        if not cell.id.startswith("step-")
    }

"""The report's advice, followed on notebooks as people write them."""

import json
import re

import nbformat
import pytest
from support import MB, advice
from support.cgroup import joining
from support.command import code
from support.server import IPYKERNEL


@pytest.fixture
def lab(workspace):
    workspace.add_kernelspec("frameworks", advice.frameworks_kernel())
    return workspace


@pytest.mark.parametrize("name", advice.NOTEBOOKS)
def test_following_it_gives_what_it_promised_and_changes_no_result(lab, name):
    notebook = advice.realistic(name, scale=0.5)
    plain = advice.measured(lab, notebook)
    report = advice.report_of(lab, plain)
    steps = advice.steps_in(report)
    followed = advice.measured(lab, advice.following(notebook, steps))
    assert advice.results_of(followed) == advice.results_of(plain)

    before, after = advice.peak_of(plain), advice.peak_of(followed)
    assert after < before * 0.8, report
    surely, expected = re.search(r"the peak (should|may) fall to about ([\d,]+)", report).groups()
    if surely == "should":
        assert before - advice.bytes_in(expected) == pytest.approx(before - after, rel=0.2), report

    sure = [step for step in steps if step.is_sure]
    assert sure, report
    # Polars gives pages back when it likes, so only the peak can tell.
    for step in sure if name != "polars" else []:
        cpu = advice.records_by_id(followed)[f"step-{step.after}"]["cpu"]
        assert cpu["start"] - cpu["end"] > step.saving * 0.8, step


def test_it_makes_a_notebook_fit_whose_kernel_died(workspace, limit_memory):
    workspace.add_kernelspec("limited", joining(limit_memory(400 * MB), IPYKERNEL))
    cells = [
        "import numpy as np, time",
        "raw = np.ones(25 * 2**20)",
        "mean = raw.mean()",
        # A kill in a cell's first milliseconds can lose the news that it had begun.
        "time.sleep(0.5)\nbig = np.full(30 * 2**20, mean)",
        "big.sum()",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(code, cells)))
    died = advice.measured(workspace, notebook, kernel="limited", status=1)
    report = advice.report_of(workspace, died)
    assert "in cell 4, where the kernel died." in report
    steps = advice.steps_in(report)
    assert steps == [("del raw", 3, True, 200 * MB)]
    advice.measured(workspace, advice.following(notebook, steps), kernel="limited")


@pytest.mark.parametrize(
    "summing",
    [
        "data = np.memmap('data', mode='r')\nint(data.sum())",
        "int(np.memmap('data', mode='r').sum())",
    ],
    ids=["kept", "dropped"],
)
def test_a_machine_needs_no_room_for_a_mapped_file(workspace, limit_memory, summing):
    writing = "with open('data', 'wb') as file:\n    file.truncate(600 * 2**20)"
    cells = ["import numpy as np", writing, summing]
    notebook = nbformat.v4.new_notebook(cells=list(map(code, cells)))
    output = advice.measured(workspace, notebook, kernel="python3")
    report = advice.report_of(workspace, output)
    needed = advice.bytes_in(re.search(r"needs at least ([\d,]+) MB", report)[1])
    # The system may take some of the pages back meanwhile.
    assert needed < 150 * MB < 400 * MB < advice.peak_of(output)
    assert "Of it mapped" in report
    rows = workspace.start("report", workspace.output, "--format", "json").finish().stdout
    assert json.loads(rows)[-1]["cpu_unmapped_peak"] < 150 * MB

    workspace.add_kernelspec("limited", joining(limit_memory(needed + 64 * MB), IPYKERNEL))
    advice.measured(workspace, notebook, kernel="limited")

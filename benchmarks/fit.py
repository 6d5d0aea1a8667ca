"""How far `--free-unused` and the advice lower the example notebook's peak, and at what cost."""

import argparse
import random
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from common import positive, print_machine, verdict
from support import MB, advice, environment, python_of
from support.cgroup import NoCgroupError, joining, limited_cgroup
from support.command import Workspace
from tools import CellMeter

from kernel import started_kernel

FREE = "--free-unused"
# As a share of the plain run's peak. Meeting the target for the peak is enough to fit in it.
LIMIT = 0.75
EMPTY_CELLS = 400


def run_in_turns(workspace, notebook, runs):
    """The last output, and each run's peak and seconds, for a plain run and for one that frees."""
    outputs, peaks, seconds = {}, {(): [], (FREE,): []}, {(): [], (FREE,): []}
    for _ in range(runs):
        # A new order each round spreads the machine's drift over both sides alike.
        for options in random.sample(list(peaks), 2):
            start = time.perf_counter()
            outputs[options] = advice.measured(workspace, notebook, *options)
            seconds[options].append(time.perf_counter() - start)
            peaks[options].append(advice.peak_of(outputs[options]))
    require_same_results(*outputs.values())
    return outputs[()], peaks.values(), seconds.values()


def require_same_results(one, other):
    if advice.results_of(one) != advice.results_of(other):
        raise SystemExit("Freeing changed what the notebook shows.")


def print_peak(name, peak, plain, target):
    ratio = peak / plain
    print(f"  {name:<22}{peak / MB:>7,.0f} MB{ratio:>7.2f}  {verdict(ratio, target)}", flush=True)


def print_limited(workspace, notebook, limit):
    def status(*options, exits_with):
        output = advice.measured(workspace, notebook, *options, kernel="limited", status=exits_with)
        return list(advice.records_by_id(output).values())[-1]["status"]

    try:
        with limited_cgroup(limit) as cgroup:
            workspace.add_kernelspec("limited", joining(cgroup, advice.frameworks_kernel()))
            plain, freed = status(exits_with=1), status(FREE, exits_with=0)
    except NoCgroupError as error:
        print(f"Not run under a limit. {error}")
    else:
        print(f"Under a limit of {limit // MB:,} MB: a plain run {plain}, and {FREE} {freed}")


def print_empty_cell(notebook):
    """In one kernel that holds the notebook's variables, with noting on and off in turns."""
    seconds = {True: [], False: []}
    with started_kernel(environment(advice.ONE_THREAD), python_of("frameworks")) as kernel:
        CellMeter().start(kernel)
        for cell in advice.code_cells(notebook):
            kernel.run(cell.source)
        for turn in range(EMPTY_CELLS // 10):
            is_on = turn % 2 == 0
            kernel.run(f"%cellmeter listVariables {'on' if is_on else 'off'}")
            seconds[is_on] += [kernel.run("pass").seconds for _ in range(20)]
    on, off = (median(each) * 1000 for each in seconds.values())
    print(f"An empty cell: {on:.2f} ms with listVariables, {off:.2f} ms without: {on / off:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=positive, default=5, help="runs of each (default 5)")
    args = parser.parse_args()
    notebook = advice.realistic("pandas")

    print_machine()
    with tempfile.TemporaryDirectory() as folder, closing(Workspace(Path(folder))) as workspace:
        workspace.add_kernelspec("frameworks", advice.frameworks_kernel())
        output, peaks, seconds = run_in_turns(workspace, notebook, args.runs)
        plain, freed = map(median, peaks)
        print(f"Time, median of {args.runs} runs")
        for name, each in zip(("plain", FREE), seconds):
            print(f"  {name:<22}{median(each):>7.1f} s  ({min(each):.1f}-{max(each):.1f})")
        before, after = map(median, seconds)
        print(f"  ratio {after / before:.2f}  {verdict(after / before, 1.05)}")
        print(f"Peak\n  {'plain':<22}{plain / MB:>7,.0f} MB")
        print_peak(FREE, freed, plain, 0.7)

        steps = advice.steps_in(advice.report_of(workspace, output))
        followed = advice.measured(workspace, advice.following(notebook, steps))
        require_same_results(output, followed)
        print_peak(f"the advice's {len(steps)} cells", advice.peak_of(followed), plain, 0.5)
        print_limited(workspace, notebook, int(plain * LIMIT) // MB * MB)
    print_empty_cell(advice.realistic("pandas", scale=0.25))


if __name__ == "__main__":
    main()

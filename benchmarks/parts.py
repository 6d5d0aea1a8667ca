"""Where a short cell's cost goes: the probe's parts are added one by one, in one kernel."""

import argparse
import random
from statistics import median

from common import positive, print_machine, print_row
from overhead import WORKLOADS
from sides import PLAIN, SERVED, Launcher, Side
from tools import BARE, CELLMETER, CellMeter

CELLS = {each.name: (each.code, each.runs) for each in WORKLOADS if each.name in ("pass", "writes")}
HOOKS = [("hooks", "Hooks", "_begin"), ("hooks", "Hooks", "_end")]
MESSAGES = [("channel", "Channel", "send_and_wait"), ("channel", "Channel", "send_with_next")]
WITHOUT_LINES = CellMeter(measureLines=False)
# Each with its tool, and the methods that do nothing meanwhile.
STAGES = {
    "bare": (BARE, []),
    "hooks that do nothing": (CELLMETER, HOOKS),
    "with readings and a record": (WITHOUT_LINES, MESSAGES),
    "with lines": (CELLMETER, MESSAGES),
    "with both messages": (CELLMETER, []),
}

DISABLE = """import sys
disabled = []
for module, owner, method in {methods}:
    (found,) = [each for name, each in sys.modules.items() if name.endswith(f".runs.{{module}}")]
    owner = getattr(found, owner)
    disabled.append((owner, method, getattr(owner, method)))
    setattr(owner, method, lambda *arguments: None)"""
RESTORE = "for each in disabled: setattr(*each)"


def take_turn(kernel, tool, methods, code, runs):
    tool.start(kernel)
    kernel.polls = tool is not BARE
    kernel.run(DISABLE.format(methods=methods), silent=True)
    kernel.run("pass")
    outcomes = [kernel.run(code) for _ in range(runs)]
    kernel.run(RESTORE, silent=True)
    tool.stop(kernel)
    if not all((BARE if methods else tool).has_measured(outcome) for outcome in outcomes):
        raise SystemExit(f"Without {methods}, the kernel sent other messages: {outcomes}")
    return median(outcome.seconds for outcome in outcomes) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive, default=100, help="turns a stage")
    rounds = parser.parse_args().rounds
    print_machine()
    with Launcher() as launcher:
        for kind in (PLAIN, SERVED):
            kernel = launcher.start(Side(CELLMETER, kind))
            for name, cell in CELLS.items():
                times = {stage: [] for stage in STAGES}
                for _ in range(rounds):
                    for stage in random.sample(list(STAGES), len(STAGES)):
                        times[stage].append(take_turn(kernel, *STAGES[stage], *cell))
                bare = times.pop("bare")
                print(f"\n{name} {kind}".rstrip() + f": what is added to {median(bare):.2f} ms")
                for stage, own in times.items():
                    print_row(stage, [a - b for a, b in zip(own, bare)], "{:.2f} ms", None)


if __name__ == "__main__":
    main()

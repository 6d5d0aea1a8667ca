"""What measuring by line costs, on a Python without line events and on one with them."""

import argparse
import random
from collections import defaultdict
from statistics import median

from common import positive, print_machine, print_row
from support import environment, python_of
from tools import BARE, CELLMETER, CellMeter

from kernel import started_kernel

TARGET_RATIO = 1.02
TARGET_MS = 2
ENVIRONMENTS = ["frameworks", "newest-torch"]
SIDES = {
    "bare": BARE,
    "bare again": BARE,
    "measureLines off": CellMeter(measureLines=False),
    "cellmeter": CELLMETER,
}

SET_UP = """\
import platform, torch
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
inputs, targets = torch.randn(8, 32), torch.randn(8, 1)
print(platform.python_version())
"""
# Run before each turn, so that no side inherits the code that another has watched.
FUNCTIONS = """\
def scaled(value):
    doubled = value * 2
    return doubled + 1

def loss_of(batch):
    outputs = model(batch)
    return torch.nn.functional.mse_loss(outputs, targets)
"""
# Each takes under a tenth of a second: the shorter a turn, the less the machine drifts in a round.
LOOPS = {
    "a hot loop": """\
total = 0
for i in range(500_000):
    rest = i % 7
    total += rest
""",
    "calls to a notebook function": """\
total = 0
for i in range(400_000):
    total += scaled(i)
""",
    "training on batches of 8": """\
steps = 250
for step in range(steps):
    optimizer.zero_grad()
    loss = loss_of(inputs)
    loss.backward()
    optimizer.step()
""",
}
EMPTY, TRIVIAL = "an empty cell", "100 trivial lines"
CELLS = {EMPTY: "pass", TRIVIAL: "\n".join(f"v{i} = {i}" for i in range(100)), **LOOPS}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive, default=100, help="turns a side (default 100)")
    rounds = parser.parse_args().rounds
    print_machine()
    for name in ENVIRONMENTS:
        with started_kernel(environment(), python_of(name)) as kernel:
            version = kernel.run(SET_UP).stdout.strip()
            measure(kernel, 1)  # the first turn imports and compiles
            seconds = measure(kernel, rounds)
        print(f"\nlines, on Python {version}: the median of {rounds} rounds, and its 95% interval")
        print_loops(seconds)
        print_trivial(seconds)


def measure(kernel, rounds):
    """The sides take turns in one kernel, since two processes differ in speed by more than 2%."""
    seconds = defaultdict(list)
    for _ in range(rounds):
        for cell, code in CELLS.items():
            for side in random.sample([*SIDES], len(SIDES)):
                tool = SIDES[side]
                tool.start(kernel)
                kernel.run(FUNCTIONS)
                outcome = kernel.run(code)
                tool.stop(kernel)
                if not has_measured(tool, cell, outcome):
                    raise SystemExit(f"{side} did not measure {cell} as it should: {outcome}")
                seconds[cell, side].append(outcome.seconds)
    return seconds


def has_measured(tool, cell, outcome):
    if tool is BARE or cell not in LOOPS or not tool.has_measured(outcome):
        return tool.has_measured(outcome)
    return ("lines" in outcome.probe_messages[1]["record"]) == (tool is CELLMETER)


def print_loops(seconds):
    def work(cell, side):
        """Less an empty cell's round trip, whose cost has its own benchmark."""
        fixed = median(seconds[EMPTY, side])
        return [each - fixed for each in seconds[cell, side]]

    for cell in LOOPS:
        bare = work(cell, "bare")
        print(f"  {cell}, beyond an empty cell: {median(bare) * 1000:.0f} ms in a bare kernel")
        for side in [*SIDES][1:]:
            ratios = [own / base for own, base in zip(work(cell, side), bare)]
            print_row(side, ratios, "{:.3f}", TARGET_RATIO if side == "cellmeter" else None)


def print_trivial(seconds):
    print(f"  {TRIVIAL}: {median(seconds[TRIVIAL, 'bare']) * 1000:.1f} ms, and cellmeter adds")
    for side, target in ("bare", None), ("measureLines off", TARGET_MS):
        pairs = zip(seconds[TRIVIAL, "cellmeter"], seconds[TRIVIAL, side])
        print_row(f"to {side}", [(own - base) * 1000 for own, base in pairs], "{:.2f} ms", target)


if __name__ == "__main__":
    main()

"""Cells whose true figures are known, and how often each tool gets them right."""

import argparse
from collections import Counter

import hungriest
from common import positive
from sides import Launcher, Side
from support.cells import CPU_CELLS, CPU_SET_UP
from tools import CELLMETER, PEERS

TOOLS = [CELLMETER, *PEERS]
WITHIN_MB = 3
# What a forked interpreter takes by itself is not known to the MB.
WITH_CHILDREN_WITHIN_MB = 12

SET_UP = f"""{CPU_SET_UP}
import multiprocessing, time
def hold(seconds, ready=None):
    held = a()
    if ready:
        ready.set()
    time.sleep(seconds)
def fork(*args, target=hold):
    child = multiprocessing.get_context("fork").Process(target=target, args=args, daemon=True)
    child.start()
    return child
ready = multiprocessing.get_context("fork").Event()
"""

# In order: what each is called, its code, its Consumed and Peaked in MB, and the margin.
CELLS = [
    *((code, code, figures, WITHIN_MB) for code, figures in CPU_CELLS),
    ("nothing", "pass", (0, 0), WITHIN_MB),
    ("128 MB held for a second", "hold(1)", (0, 128), WITHIN_MB),
    ("a spike of 64 MB, with the GIL held", 'len(b"x" * 2**26);', (0, 64), WITHIN_MB),
    ("a child that takes 128 MB and ends", "fork(1).join()", (0, 128), WITH_CHILDREN_WITHIN_MB),
    (
        "a child that keeps 128 MB",
        "child = fork(60, ready); ready.wait();",
        (128, 0),
        WITH_CHILDREN_WITHIN_MB,
    ),
    (
        "a fork that only shares memory",
        "idle = fork(60, target=time.sleep); time.sleep(0.3)",
        (0, 0),
        WITH_CHILDREN_WITHIN_MB,
    ),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=positive, default=3, help="kernels a tool (default 3)")
    parser.add_argument("--only", choices=["figures", "lines"], help="one of the two parts")
    args = parser.parse_args()
    if args.only != "lines":
        compare_figures(args.kernels)
    if args.only != "figures":
        hungriest.compare(args.kernels)


def compare_figures(count):
    right = Counter()
    for tool in TOOLS * count:
        with Launcher() as launcher:
            kernel = launcher.start(Side(tool))
            tool.start(kernel)
            kernel.run(SET_UP)
            for name, code, truth, margin in CELLS:
                figures = tool.figures(kernel.run(code))
                right[tool, name] += all(abs(a - b) <= margin for a, b in zip(figures, truth))

    def print_row(name, truth, fields):
        print(f"  {name:<38}{truth:>10}" + "".join(f"{field:>22}" for field in fields))

    print(f"\naccuracy: in how many of {count} kernels both Consumed and Peaked were right")
    print_row("cell", "true MB", [tool.name for tool in TOOLS])
    for name, _, truth, _ in CELLS:
        print_row(name, "{}/{}".format(*truth), [right[tool, name] for tool in TOOLS])
    for title, margin in ("kernel alone", WITHIN_MB), ("with children", WITH_CHILDREN_WITHIN_MB):
        names = [cell[0] for cell in CELLS if cell[3] == margin]
        totals = [sum(right[tool, name] for name in names) for tool in TOOLS]
        print_row(f"all, {title}", "", [f"{total} of {count * len(names)}" for total in totals])


if __name__ == "__main__":
    main()

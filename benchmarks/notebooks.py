"""What the meter adds to three realistic notebooks, through a server and with all defaults."""

import argparse
import compileall
import random
from contextlib import ExitStack, closing
from statistics import median
from typing import NamedTuple

from common import positive, print_machine, print_row
from sides import CONFIG
from support import ROOT, advice
from support.server import Server
from tools import BARE, CELLMETER

from kernel import ServedKernel

TARGET = 1.02
SIDES = {"bare": BARE, "bare again": BARE, "cellmeter": CELLMETER}

# Every side times the notebook's own statements alike. The meter works before, between and after.
STOPWATCH = """
def stopwatch(shell):
    from time import perf_counter
    run_code, shell.own_seconds = shell.run_code, 0
    async def timed(*arguments, **named):
        began = perf_counter()
        try:
            return await run_code(*arguments, **named)
        finally:
            shell.own_seconds += perf_counter() - began
    shell.run_code = timed
stopwatch(get_ipython())
del stopwatch
"""
READ_STOPWATCH = "print(get_ipython().own_seconds)"


class Times(NamedTuple):
    """The seconds of one run of a notebook."""

    whole: float
    # Less the time of the cells' own statements, which is nearly all of the noise.
    outside: float


def run_round(servers, cells):
    """Each side's times, in new kernels. They take turns by cell, so that drift reaches all."""
    with ExitStack() as stack:
        kernels, whole = {}, dict.fromkeys(SIDES, 0)
        for name, tool in SIDES.items():
            kernel = ServedKernel(servers[tool], "frameworks", polls=tool is CELLMETER)
            kernels[name] = stack.enter_context(closing(kernel))
            tool.start(kernel)
            kernel.run(STOPWATCH, silent=True)
        for cell in cells:
            for name in random.sample(list(SIDES), len(SIDES)):
                outcome = kernels[name].run(cell.source)
                if len(outcome.probe_messages) != 2 * (SIDES[name] is CELLMETER):
                    raise SystemExit(f"{name} measured a run wrongly: {outcome}")
                whole[name] += outcome.seconds
        own = {name: float(kernel.run(READ_STOPWATCH).stdout) for name, kernel in kernels.items()}
        return {name: Times(whole[name], whole[name] - own[name]) for name in SIDES}


def report(rounds):
    """Each side is set against the bare one of the same round."""
    bare = [each["bare"] for each in rounds]
    print(f"  bare: {median(each.whole for each in bare):.2f} s")
    for name, target in ("bare again", None), ("cellmeter", TARGET):
        pairs = [(each[name], base) for each, base in zip(rounds, bare)]
        print_row(name, [own.whole / base.whole for own, base in pairs], "{:.3f}", target)
        between = [1 + (own.outside - base.outside) / base.whole for own, base in pairs]
        print_row("  between statements alone", between, "{:.3f}", target)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive, default=4, help="runs a side (default 4)")
    parser.add_argument("--only", choices=advice.NOTEBOOKS, help="one notebook")
    parser.add_argument("--scale", type=float, default=1, help="of the data (default 1)")
    args = parser.parse_args()

    print_machine()
    compileall.compile_dir(ROOT / "cellmeter/probe", quiet=1)  # as pip does
    with ExitStack() as stack:
        servers = {}
        for tool in BARE, CELLMETER:
            server = Server(CONFIG, extensions={"cellmeter": tool is CELLMETER})
            servers[tool] = stack.enter_context(closing(server))
            server.add_kernelspec("frameworks", advice.frameworks_kernel(), env=advice.ONE_THREAD)
        for name in [args.only] if args.only else advice.NOTEBOOKS:
            cells = advice.code_cells(advice.realistic(name, args.scale))
            print(f"\n{advice.NOTEBOOKS[name].name}: {len(cells)} cells, {args.rounds} rounds")
            report([run_round(servers, cells) for _ in range(args.rounds)])


if __name__ == "__main__":
    main()

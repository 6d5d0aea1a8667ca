"""What each tool adds to a cell. The method is in docs/performance.md."""

import argparse
import random
import time
from collections import defaultdict
from math import ceil
from statistics import median
from typing import NamedTuple

from common import cpu_seconds, positive, print_machine, print_row
from sides import CAN_STAND_IN, CARD, PLAIN, POOL, SERVED, Launcher, Side
from tools import BARE, CELLMETER, PEERS

# Only the first has the other tools, and nvidia-ml-py.
ENVIRONMENTS = {"3.11": "peers", "3.13": "bare"}
# The other tools are so slow that they get only one round for this many.
PEERS_EVERY = 10
# And cellmeter's sides that have no target.
OTHERS_EVERY = 3
# The watcher hears of a cell late, and its CPU time belongs to that cell.
SETTLE_SECONDS = 0.05
LISTENING_ROUNDS = 100
# A bare kernel that waits so long for a cell uses a tenth of that CPU time.
RESTING_SECONDS, RESTING_CPU_SECONDS = 0.3, 0.0005


class Workload(NamedTuple):
    name: str
    code: str
    rounds: int
    # The highest ratio to a bare kernel, or with `is_cpu` the most milliseconds.
    target: float
    targeted: tuple = (PLAIN, SERVED)
    others: tuple = (CARD,)
    # In a turn, whose figure is their median.
    runs: int = 1
    # Measures CPU time, and not the round trip.
    is_cpu: bool = False

    def has_target(self, side):
        return side.tool is CELLMETER and side.kind in self.targeted


# It makes no objects, whose cost moves by several percent with the state of the heap.
LOOP = """import itertools
def flip(bit=0):
    for _ in itertools.repeat(None, 8_000_000):
        bit ^= 1
flip()"""
WRITES = """import os
with open(os.devnull, "wb", buffering=0) as file:
    for _ in range(50_000):
        file.write(b"x")"""

WORKLOADS = [
    Workload("pass", "pass", 100, 1.15, others=(CARD, POOL), runs=9),
    Workload("loop", LOOP, 100, 1.02, others=()),
    Workload("writes", WRITES, 60, 1.05),
    Workload("sleep", "import time; time.sleep(3)", 6, 40, (SERVED,), (PLAIN, CARD), is_cpu=True),
]


def cost_of(code, kernel, *, is_cpu):
    """The seconds, and the outcome."""
    if not is_cpu:
        outcome = kernel.run(code)
        return outcome.seconds, outcome
    time.sleep(SETTLE_SECONDS)
    before = sum(map(cpu_seconds, kernel.pids))
    outcome = kernel.run(code)
    time.sleep(SETTLE_SECONDS)
    return sum(map(cpu_seconds, kernel.pids)) - before, outcome


def take_turn(workload, side, kernel):
    side.tool.start(kernel)
    kernel.polls = side.tool is CELLMETER
    kernel.run("pass")
    costs = [cost_of(workload.code, kernel, is_cpu=workload.is_cpu) for _ in range(workload.runs)]
    side.tool.stop(kernel)
    for _, outcome in costs:
        if not side.has_measured(outcome):
            raise SystemExit(f"{side.name} did not measure a run: {outcome}")
    return median(seconds for seconds, _ in costs)


def listening_cost(watched, unwatched, rounds, *, is_cpu):
    """The watcher cannot be turned off, and what it costs a bare turn is cellmeter's too."""
    differences = []
    for _ in range(rounds):
        kernels = random.sample([watched, unwatched], 2)
        costs = {each: cost_of("pass", each, is_cpu=is_cpu)[0] for each in kernels}
        differences.append(costs[watched] - costs[unwatched])
    return max(median(differences), 0)


def is_at_rest(kernel):
    before = cpu_seconds(kernel.pids[0])
    time.sleep(RESTING_SECONDS)
    return cpu_seconds(kernel.pids[0]) - before < RESTING_CPU_SECONDS


def measure(workload, side, kernel, rounds):
    """The sides take turns in one kernel, since two processes differ in speed by more than 2%."""
    sides = [side.baseline, side]
    if workload.has_target(side) and not workload.is_cpu:
        sides.append(Side(BARE, side.kind, is_control=True))
    seconds = defaultdict(list)
    for _ in range(rounds):
        for each in random.sample(sides, len(sides)):
            seconds[each].append(take_turn(workload, each, kernel))
    if not any(is_at_rest(kernel) for _ in range(5)):
        raise SystemExit(f"{side.name} works on after it is stopped, so no turn was a bare one.")
    return {each: seconds[each] for each in sides}


def report(workload, seconds, listening):
    milliseconds = {
        side: [(each - listening * (side.tool is BARE)) * 1000 for each in turns]
        for side, turns in seconds.items()
    }
    (baseline, bare), *others = milliseconds.items()
    less = f", less {listening * 1000:.2f} ms for the watcher's listening" if listening else ""
    print(f"  {baseline.name}: {median(bare):.2f} ms{less}, in {len(bare)} rounds")
    for side, own in others:
        target = workload.target if workload.has_target(side) else None
        added = [each - base for each, base in zip(own, bare)]
        if workload.is_cpu:
            print_row(side.name, added, "{:+.1f} ms", target)
        else:
            print_row(side.name, [each / base for each, base in zip(own, bare)], "{:.3f}", target)
            if side.tool is CELLMETER:
                print_row("  which adds", added, "{:.2f} ms", None)


def compare(version, workloads, args):
    is_full = ENVIRONMENTS[version] == "peers"
    with Launcher(ENVIRONMENTS[version]) as launcher:
        kernels = {}
        for workload in workloads:
            print(f"\n{workload.name}, on Python {version}: the median, and its 95% interval")
            sides = [
                Side(CELLMETER, kind)
                for kind in workload.targeted + workload.others
                if kind != CARD or (CAN_STAND_IN and is_full)
            ]
            for side in sides + [Side(tool) for tool in PEERS if is_full and args.peers]:
                for each in [side, side.baseline] if side.kind == SERVED else [side]:
                    kernels[each] = kernels.get(each) or launcher.start(each)
                rounds, listening = args.rounds or workload.rounds, 0
                if not workload.has_target(side):
                    rounds = ceil(rounds / (PEERS_EVERY if side.tool in PEERS else OTHERS_EVERY))
                seconds = measure(workload, side, kernels[side], rounds)
                # Afterwards, since the watcher listens differently once it has heard the probe.
                if side.kind == SERVED:
                    count = rounds if args.rounds or workload.is_cpu else LISTENING_ROUNDS
                    pair = kernels[side], kernels[side.baseline]
                    listening = listening_cost(*pair, count, is_cpu=workload.is_cpu)
                report(workload, seconds, listening)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive, help="turns a side (default: by workload)")
    parser.add_argument("--only", choices=[each.name for each in WORKLOADS], help="one workload")
    parser.add_argument("--python", choices=ENVIRONMENTS, help="one version")
    parser.add_argument("--no-peers", dest="peers", action="store_false", help="no other tool")
    args = parser.parse_args()
    print_machine()
    for version in [args.python] if args.python else ENVIRONMENTS:
        compare(version, [each for each in WORKLOADS if args.only in (None, each.name)], args)


if __name__ == "__main__":
    main()

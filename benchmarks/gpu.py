"""What a GPU in use adds to an empty cell: PyTorch's CUDA build, over the tests' stand-ins."""

import argparse
import random
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median

from common import positive, print_machine, verdict
from support import environment, python_of
from support.compiler import build_stand_ins
from support.cuda_runtime import build_runtime, runtime_env
from support.driver import Driver
from tools import BARE, CELLMETER

from kernel import started_kernel

TARGET_MS = 0.3
CARDS = 2
NO_GPU, IDLE, IN_USE = "with no GPU", "beside idle GPUs", "with a GPU in use"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=positive, default=2, help="kernels a side (default 2)")
    parser.add_argument("--rounds", type=positive, default=60, help="of 10 cells (default 60)")
    args = parser.parse_args()
    print_machine()
    with ExitStack() as stack:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2)]
        driver = Driver.create(folders[0] / "driver", build_stand_ins(folders[0]))
        for _ in range(CARDS):
            driver.add_card()
        on_cards = runtime_env(driver, build_runtime(folders[1]))
        kernels = []
        for side in [NO_GPU, IDLE, IN_USE] * args.kernels:
            variables = environment({} if side == NO_GPU else on_cards)
            kernel = stack.enter_context(started_kernel(variables, python_of("cuda")))
            device = "cuda" if side == IN_USE else "cpu"
            kernel.run(f"import torch; x = torch.ones(2**20, device={device!r})")
            kernels.append((side, kernel))
        added = {side: mean(own) for side, own in measure(kernels, args.rounds).items()}
    for side, own in added.items():
        print(f"The meter adds {own:.2f} ms {side}")
    for side in IDLE, NO_GPU:
        extra = added[IN_USE] - added[side]
        print(f"A GPU in use costs {extra:.2f} ms more than {side}: {verdict(extra, TARGET_MS)}")


def measure(kernels, rounds):
    """Each kernel is its own baseline, since two processes differ in speed."""
    seconds = {(kernel, tool): [] for _, kernel in kernels for tool in (BARE, CELLMETER)}
    for _ in range(rounds):
        for side, kernel in random.sample(kernels, len(kernels)):
            for tool in random.sample([BARE, CELLMETER], 2):
                tool.start(kernel)
                outcomes = [kernel.run("pass") for _ in range(12)][2:]
                tool.stop(kernel)
                if not has_measured(tool, side, outcomes[-1]):
                    raise SystemExit(f"{tool.name} did not measure a run: {outcomes[-1]}")
                seconds[kernel, tool] += [outcome.seconds for outcome in outcomes]
    added = {side: [] for side, _ in kernels}
    for side, kernel in kernels:
        extra = median(seconds[kernel, CELLMETER]) - median(seconds[kernel, BARE])
        added[side].append(extra * 1000)
    return added


def has_measured(tool, side, outcome):
    if tool is BARE or not tool.has_measured(outcome):
        return tool.has_measured(outcome)
    rows = outcome.probe_messages[1]["record"]["gpus"]
    seen = [(row["allocator"]["exact"], row["driver"]["scope"]) for row in rows]
    return seen == [(True, "process")] * (side == IN_USE)


if __name__ == "__main__":
    main()

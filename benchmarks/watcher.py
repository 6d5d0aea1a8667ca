"""What the watcher costs a server with many busy kernels, and with one large one."""

import argparse
import time
from statistics import quantiles

import psutil
from common import positive, print_machine
from support.server import Server

from kernel import POLL_SECONDS, LivePoll

TARGET_PERCENT = 2
PING_SECONDS = 0.02
SETTLE_SECONDS = 1

# The kernels mostly sleep, so that the server need not wait for a core. They and their workers
# keep taking and freeing memory, so that no reading can be reused.
CHURN = """
import os, random, time
def churn():
    while True:
        block = b"x" * random.randrange(2**19, 2**21)
        time.sleep(0.1)
"""
LARGE = """
import multiprocessing
held = b"x" * int({gigabytes} * 2**30)
for _ in range({workers}):
    multiprocessing.get_context("fork").Process(target=churn, daemon=True).start()
"""


def cpu_percent(server, seconds, meanwhile):
    """Of one core, while `meanwhile` is called over and over."""
    process = psutil.Process(server.process.pid)
    began, before = time.monotonic(), sum(process.cpu_times()[:2])
    while time.monotonic() < began + seconds:
        meanwhile()
    return 100 * (sum(process.cpu_times()[:2]) - before) / (time.monotonic() - began)


def latencies(server, seconds):
    """The median and the 99th percentile, in ms, of a request that needs only the event loop."""
    taken, deadline = [], time.monotonic() + seconds
    while time.monotonic() < deadline or len(taken) < 2:
        began = time.perf_counter()
        server.ask("GET", "api")
        taken.append(1000 * (time.perf_counter() - began))
        time.sleep(PING_SECONDS)
    percentiles = quantiles(taken, n=100, method="inclusive")
    return percentiles[49], percentiles[98]


def tick(polls):
    for poll in polls:
        poll.tick()
        time.sleep(POLL_SECONDS / len(polls))


def measure(count, set_up, seconds, *, watched):
    server = Server(extensions={"cellmeter": watched, "support.spy": True})
    try:
        kernels = [server.start_kernel() for _ in range(count)]
        # A guard that is set, though never reached, asks for the most samples.
        pages = [kernel.front_end(guardMegabytes=2**30) for kernel in kernels]
        for page in pages:
            page.run(CHURN + set_up)
        for page in pages:
            page.send("churn()")
        time.sleep(SETTLE_SECONDS)
        readings = -sum(server.spy()["readings"].values())
        figures = {"cpu": cpu_percent(server, seconds, lambda: time.sleep(seconds)) / count}
        readings += sum(server.spy()["readings"].values())
        figures.update(rate=readings / seconds / count, latency=latencies(server, seconds))
        if watched:
            if not readings:
                raise SystemExit("The watcher took no reading.")
            polls = [LivePoll(kernel) for kernel in kernels]
            figures["polled"] = cpu_percent(server, seconds, lambda: tick(polls)) / count
        return figures
    finally:
        server.close()


def compare(title, count, set_up, seconds):
    print(f"\n{title}\n  {'':<10}{'CPU/kernel':>11}{'readings/s':>12}{'loop p50':>11}{'p99':>11}")
    sides = {}
    for name, watched in ("without", False), ("with", True):
        side = sides[name] = measure(count, set_up, seconds, watched=watched)
        latency = "".join(f"{each:>8.2f} ms" for each in side["latency"])
        print(f"  {name:<10}{side['cpu']:>10.2f}%{side['rate']:>12.1f}{latency}")
    print(f"  {'and polls':<10}{sides['with']['polled']:>10.2f}%")
    cost = sides["with"]["cpu"] - sides["without"]["cpu"]
    verdict = "met" if cost <= TARGET_PERCENT else "MISSED"
    print(f"  Sampling takes {cost:.2f}% of a core for each kernel: {TARGET_PERCENT}% {verdict}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=positive, default=20, help="busy kernels (default 20)")
    parser.add_argument("--gigabytes", type=float, default=10, help="the large kernel (default 10)")
    parser.add_argument("--workers", type=positive, default=16, help="its workers (default 16)")
    parser.add_argument("--seconds", type=positive, default=30, help="a figure (default 30)")
    parser.add_argument("--only", choices=["many", "large"], help="one case")
    args = parser.parse_args()

    print_machine()
    if args.only != "large":
        compare(f"{args.kernels} busy kernels", args.kernels, "", args.seconds)
    if args.only != "many":
        title = f"One kernel of {args.gigabytes:g} GB with {args.workers} workers"
        compare(title, 1, LARGE.format(**vars(args)), args.seconds)


if __name__ == "__main__":
    main()

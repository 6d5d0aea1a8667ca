"""Many cells through one kernel on a server. CELLMETER_SOAK=full makes them 50,000."""

import ast
import json
import os
import sys
import time

import pytest
from support import kernel as harness
from support.records import validate
from support.server import Gate, Server

IS_FULL = os.getenv("CELLMETER_SOAK") == "full"

# Each with the status that it must end in. The watcher samples the one that sleeps.
ROUND = [
    ("1 / 0", "error"),
    ("subprocess.run(['sleep', '0.02'], check=True); pass", "ok"),
    ("use_gpu(600); time.sleep(0.07); use_gpu(500)", "ok"),
    ("block = b'x' * 2**22", "ok"),
    ("del block", "ok"),
    *[("pass", "ok"), ("total = sum(range(100))", "ok"), ("6 * 7", "ok")] * 15,
]
# The first rounds fill the probe's history and the watcher's log, which the short run makes small.
FILLING, STEP, STEPS = (400, 100, 6) if IS_FULL else (4, 4, 2)
LOG_BOUNDS = {} if IS_FULL else {"MAX_KEPT": 2, "MAX_KNOWN": 50}
SMALL_HISTORY = """
history = probe_module("runs.history")
history.MAX_RUNS = 50
get_ipython()._cellmeter_probe._history.__init__()
"""
# Jupyter's own memory of signatures grows for 65,536 messages, and IPython's of outputs for ever.
SET_UP = """
%xmode minimal
import subprocess, time
from support.census import count
from support.driver import use_gpu
from support.inside import probe_module
get_ipython().kernel.session.digest_history_size = 0
def census():
    get_ipython().history_manager.outputs.clear()
    return count()
use_gpu(500)
"""
CONFIG = {
    "Session": {"digest_history_size": 0},
    "ZMQChannelsWebsocketConnection": {"limit_rate": False},
}
# One object kept for each cell is at least one block.
BLOCKS_PER_CELL = 0.1 if IS_FULL else 0.8


@pytest.fixture
def page(driver):
    driver.add_card()
    env = {**driver.env, "LOG_BOUNDS": json.dumps(LOG_BOUNDS)}
    server = Server(CONFIG, env, extensions={"support.census": True})
    try:
        page = server.start_kernel().front_end()
        page.run(SET_UP + ("" if IS_FULL else SMALL_HISTORY), silent=True)
        yield page
        assert "cellmeter could not" not in server.log
        assert "cellmeter/server" not in server.log
    finally:
        server.close()


def warm_up(page):
    """The first child and the first sample load code, and any number of rounds may miss both."""
    gate = Gate(page.kernel.server)
    code = f"child = subprocess.Popen('cat', stdin=subprocess.PIPE)\n{gate.code}"
    result = page.send(code, cell_id="warm-up", store_history=False)
    page.kernel.wait_for_run(result, lambda record: "curve" in record["gpus"][0])
    gate.open()
    assert page.finish(result).record["cpu"]["children"]["count"] == 1
    page.run("child.communicate(); pass", silent=True)
    take_census(page)  # its first has things to import


def run_rounds(page, first, count):
    for number in range(first, first + count):
        cells = [(f"{number}-{at}", *cell) for at, cell in enumerate(ROUND)]
        results = [page.send(code, cell_id=name, store_history=False) for name, code, _ in cells]
        for at, (result, (name, _, status)) in enumerate(zip(results, cells)):
            record = page.finish(result).record
            # The warm-up was run 1.
            expected = (number * len(ROUND) + at + 2, name, status, None)
            assert (
                record["run"],
                record["cell_id"],
                record["status"],
                record["cpu"]["reason"],
            ) == expected
            assert len(record["gpus"]) == 1
        validate("record", results[number % len(ROUND)].record)
        page.forget_results()
        page.kernel.server.ask("GET", f"{page.kernel.path}/runs?after={10**9}")  # as a page polls


def take_census(page):
    reply = page.run("", silent=True, user_expressions={"census": "census()"}).reply
    in_kernel = ast.literal_eval(reply["user_expressions"]["census"]["data"]["text/plain"])
    return {"kernel": in_kernel, "server": page.kernel.server.ask("GET", "census")}


@pytest.mark.skipif(sys.platform != "linux", reason="Needs the stand-in driver.")
def test_each_run_has_one_record_and_nothing_grows(page, monkeypatch):
    monkeypatch.setattr(harness, "validate", lambda *_: None)  # it takes longer than a cell
    warm_up(page)
    began, rounds, counts = time.monotonic(), 0, []
    for count in FILLING, *[STEP] * STEPS:
        run_rounds(page, rounds, count)
        rounds += count
        counts.append(take_census(page))
        print(f"{rounds * len(ROUND):,} cells, {time.monotonic() - began:.0f} s: {counts[-1]}")
    sampled = {run["record"]["cell_id"] for run in page.kernel.report()["runs"] if run["by_probe"]}
    assert sampled - {"warm-up"}, "Nothing was sampled."
    cells = (rounds - FILLING) * len(ROUND)
    for side in "kernel", "server":
        first, *later = (each[side] for each in counts)
        # The lesser of the last two, since a reading may be under way.
        grown = {name: min(each[name] for each in later[-2:]) - first[name] for name in first}
        assert max(grown["threads"], grown["descriptors"]) <= 0, (side, counts)
        assert grown["blocks"] < BLOCKS_PER_CELL * cells, (side, counts)
        assert grown["MB"] < 12, (side, counts)

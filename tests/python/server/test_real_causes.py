"""What the watcher, the probe and the command blame when a real limit fills."""

import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from support import MB
from support.cgroup import joining
from support.command import code, record_of
from support.server import IPYKERNEL, Gate, take, wait_for

LIMIT = 700 * MB
KILLED = "A child process was killed for lack of memory."
POOL = """
import concurrent.futures, multiprocessing, os, time
def grow():
    kept = []
    while True:
        kept.append(b"x" * 2**24)
        time.sleep(0.005)
def in_pool(*work):
    fork = multiprocessing.get_context("fork")
    with concurrent.futures.ProcessPoolExecutor(1, fork) as pool:
        pool.submit(*work).result()
"""


@pytest.fixture
def cgroup(limit_memory):
    return limit_memory(LIMIT)


@pytest.fixture
def shm(cgroup):
    """A file in /dev/shm."""
    path = Path("/dev/shm") / f"cellmeter-test-{uuid.uuid4().hex}"
    try:
        subprocess.run(["fallocate", "-l", str(LIMIT), path], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("/dev/shm has no room for the whole limit.")
    finally:
        path.unlink(missing_ok=True)
    yield path
    path.unlink(missing_ok=True)


@pytest.fixture
def limited(cgroup, server, serve):
    return serve(server.add_kernelspec("in-700", joining(cgroup, IPYKERNEL)))


def filling(path, megabytes):
    return (
        f"import time\nwith open({str(path)!r}, 'wb') as file:\n"
        f"    for _ in range({megabytes // 4}): file.write({take(4)}); time.sleep(0.01)"
    )


def test_the_guard_stops_shared_memory_and_spares_a_cell_that_does_not_grow(
    cgroup, shm, server, limited
):
    page = limited.front_end(guardPercent=70)
    pid = page.kernel_pid
    record = limited.finished(page.finish(page.send(filling(shm, 800))))["record"]
    assert (record["status"], record["guard"]["option"]) == ("interrupted", "guardPercent")
    assert record["pressure"]["shared"] > 350 * MB > record["cpu"]["peak"]

    gate = Gate(server)
    result = page.send(f"{gate.code}\nos.remove({str(shm)!r})")
    limited.wait_for_samples(pid, 2)
    neighbour = [sys.executable, "-c", f"x = {take(24)}; print(flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(joining(cgroup, neighbour), **pipes) as process:
        process.stdout.readline()
        limited.wait_for_samples(pid, 3)
        process.communicate(b"\n")
    gate.open()
    assert page.finish(result).record["status"] == "ok"
    assert "guard" not in limited.finished(result)["record"]


@pytest.mark.parametrize("guard", [0, 50])
@pytest.mark.parametrize("grower", ["cell", "child", "neighbour"])
def test_growth_after_a_sleep_is_seen_at_once(cgroup, server, limited, grower, guard):
    asleep, has_grown, end = Gate(server), Gate(server), Gate(server)
    growth = f"{asleep.code}\nx = {take(400)}\nopen({str(has_grown.path)!r}, 'w')\n{end.code}"
    program = [sys.executable, "-c", growth]
    work = {
        "cell": growth,
        "child": f"{asleep.code}\nimport subprocess; subprocess.run({program!r})",
        "neighbour": end.code,
    }[grower]
    page = limited.front_end(guardPercent=guard)
    pid = page.kernel_pid
    with subprocess.Popen(joining(cgroup, program if grower == "neighbour" else ["true"])):
        try:
            # The guard spares a cell that has not grown at all.
            result = page.send(f"little = {take(32)}\n{work}")
            limited.wait_for_samples(pid, 3)
            asleep.open()
            if guard:
                assert limited.finished(result)["record"]["guard"]["option"] == "guardPercent"
                assert str(pid) not in server.spy()["repeats"]
            else:
                wait_for(has_grown.path.exists)
                limited.wait_for_samples(pid, 1)
                assert limited.run_of(result)["record"]["pressure"]["used"] > 432 * MB
                assert not limited.report()["still"]
        finally:
            asleep.open()
            end.open()


def test_a_death_before_any_sample_has_its_line_and_what_filled_the_limit(shm, server, limited):
    page = limited.front_end()
    page.run(filling(shm, 400))
    hold = server.folder / f"hold-{page.kernel_pid}"
    hold.touch()
    try:
        gate = Gate(server)
        result = page.send(f"{gate.code}\nx = {take(400)}\nx = 1")
        wait_for(lambda: (run := limited.run_of(result)) and run["by_probe"])
        gate.open()
        record = limited.finished(result)["record"]
    finally:
        hold.unlink()
    assert "curve" not in record["cpu"]
    assert (record["death"]["out_of_memory"], record["place"]["first"]) == (True, 3)
    assert record["pressure"]["limit"] == LIMIT
    assert record["pressure"]["shared"] == pytest.approx(400 * MB, abs=8 * MB)


def test_what_is_left_after_a_kill_outweighs_an_early_sample(shm, server, limited):
    page, gate = limited.front_end(), Gate(server)
    hold = server.folder / f"hold-{page.kernel_pid}"
    result = page.send(f"{gate.code}\n{filling(shm, 400)}\nx = {take(400)}")
    limited.wait_until_sampled(result)
    hold.touch()
    try:
        gate.open()
        pressure = limited.finished(result)["record"]["pressure"]
    finally:
        hold.unlink()
    assert pressure["shared"] == pytest.approx(400 * MB, abs=8 * MB)
    assert pressure["used"] - pressure["shared"] - pressure["own"] < 16 * MB


def test_a_killed_child_is_told_only_on_evidence(cgroup, server, limited):
    page = limited.front_end()
    page.run(f"%cellmeter text on\n{POOL}")
    broken = page.run("in_pool(grow)", status="error")
    assert (broken.record["error"], broken.record["child_killed"]) == ("BrokenProcessPool", True)
    assert f"cellmeter: {KILLED}" in broken.stdout
    crashed = page.run("in_pool(os._exit, 1)", status="error")
    assert crashed.record["error"] == "BrokenProcessPool"
    assert "child_killed" not in crashed.record

    # The victim is a neighbour, and the cell's own child ends well.
    gate = Gate(server)
    result = page.send(f"def wait():\n    exec({gate.code!r})\nin_pool(wait)")
    limited.wait_for_run(result, lambda record: "children" in record["cpu"])
    neighbour = joining(cgroup, [sys.executable, "-c", take(800)])
    assert subprocess.run(neighbour, check=False).returncode == -9
    gate.open()
    assert "child_killed" not in page.finish(result).record
    assert "child_killed" not in limited.finished(result)["record"]

    # This pool raises nothing, and waits for its worker forever.
    result = page.send("multiprocessing.get_context('fork').Pool(1).apply(grow)")
    assert limited.wait_for_run(result, lambda record: "child_killed" in record)["running"]


def test_the_command_names_each_cause(cgroup, shm, workspace):
    workspace.add_kernelspec("in-700", joining(cgroup, IPYKERNEL))
    workspace.write(
        POOL,
        code("in_pool(grow)", "raises-exception"),
        "%cellmeter guardPercent 30",
        "try: grow()\nexcept KeyboardInterrupt: pass",
        "%cellmeter guardPercent off",
        filling(shm, 400),
        "size = 0\ngrow()",
    )
    run = workspace.run("--kernel=in-700", status=1)
    assert record_of(workspace.read().cells[-1])["status"] == "died"
    stderr, last_line = run.stderr, run.last_line
    report = workspace.start("report", workspace.output).finish().stdout
    # Before Python 3.12, lines are told apart only at the top of a cell.
    line = "line 2 (grow())" if sys.version_info < (3, 12) else "of cell 1 ("
    for text in (last_line, report):
        assert line in text
        assert "The limit of 700 MB was full." in text
        assert "tmpfs files (such as /dev/shm) 400 MB" in text
    for text in (stderr, report):
        assert f"Cell 2: {KILLED}" in text
        assert "Cell 4: The guard sent an interrupt" in text
        assert "but the cell went on" in text
    assert "needs at least" not in report
    assert "Cell 7 did not fit in the limit of 700 MB" in report

    shm.unlink()
    workspace.write("%cellmeter guardPercent 30", filling(shm, 800))
    last_line = workspace.run("--kernel=in-700", status=1).last_line
    assert "was stopped by guardPercent. The guard interrupted this cell at" in last_line
    assert "KeyboardInterrupt" not in last_line
    assert "Last seen in the limit: shared memory" in last_line
    report = workspace.start("report", workspace.output).finish().stdout
    assert "The guard interrupted this cell" in report
    assert "(such as /dev/shm) took up to" in report

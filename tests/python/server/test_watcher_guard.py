"""The guard, which interrupts a cell that grows too far."""

import sys

import pytest
from support import MB
from support.server import IPYKERNEL, Gate, take, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc.")

# Stops by itself, so that a guard that fails costs the machine little. Takes no block from malloc,
# which would keep the freed ones resident and hand them to a later test's cell.
GROW = f"""
import mmap, time
kept = []
while True:
    if len(kept) < 60:
        kept.append(mmap.mmap(-1, {8 * MB}, mmap.MAP_PRIVATE | mmap.MAP_POPULATE))
    time.sleep(0.01)
"""


def megabytes_held(page):
    cpu = page.run("1").record["cpu"]
    return (cpu["end"] - cpu["mapped"]) // MB


def test_a_growing_cell_is_stopped_with_no_page_open_and_the_variables_survive(served):
    page, gate = served.front_end(), Gate(served.server)
    threshold = megabytes_held(page) + 64
    page.run(f"%cellmeter guardMegabytes {threshold}\nanswer = 42")
    result = page.send(gate.code + GROW)
    wait_for(lambda: served.run_of(result))
    served.disconnect_all()
    gate.open()
    record = served.finished(result)["record"]
    assert record["status"] == "interrupted"
    guard = record["guard"]
    assert (guard["option"], guard["threshold"]) == ("guardMegabytes", threshold * MB)
    assert threshold * MB <= guard["used"] <= record["cpu"]["peak"]

    # The kernel is still past the threshold, but a cell that does not grow may run.
    page, gate = served.front_end(), Gate(served.server)
    pid = page.kernel_pid
    result = page.send(f"{gate.code}\ndel kept\nanswer")
    served.wait_for_samples(pid, 4)
    gate.open()
    assert page.finish(result).value == 42
    assert "guard" not in served.finished(result)["record"]


def test_it_interrupts_once_a_run(served):
    page, gate = served.front_end(guardMegabytes=1), Gate(served.server)
    pid = page.kernel_pid
    caught = f"try:\n    exec({GROW!r})\nexcept KeyboardInterrupt:\n    print('caught')"
    result = page.send(f"{caught}\nmore = {take(64)}\n{gate.code}")
    page.wait_until(lambda: result.stdout)
    served.wait_for_samples(pid, 5)
    gate.open()
    assert page.finish(result).record["status"] == "ok"
    assert "guard" in served.finished(result)["record"]


def test_a_mapped_file_is_harmless(served, tmp_path):
    file = tmp_path / "data"
    file.write_bytes(b"x" * 128 * MB)
    page, gate = served.front_end(), Gate(served.server)
    pid = page.kernel_pid
    page.run(f"%cellmeter guardMegabytes {megabytes_held(page) + 48}")
    result = page.send(
        f"import mmap\nfile = open({str(file)!r})\n"
        "view = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)\n"
        f"view.find(b'y')\n{gate.code}\nview.close()"
    )
    served.wait_for_run(result, lambda record: (record["cpu"]["mapped"] or 0) > 128 * MB)
    served.wait_for_samples(pid, 2)
    gate.open()
    assert page.finish(result).record["status"] == "ok"


def test_mem_limit_counts_the_whole_server_and_a_slow_kernel_delays_no_other(server, served, serve):
    slow = served.front_end()
    slow_pid = slow.kernel_pid
    slow.run(f"x = {take(512)}")
    hold = server.folder / f"hold-{slow_pid}"
    kernel = serve(server.add_kernelspec("limited", IPYKERNEL, env={"MEM_LIMIT": "600M"}))
    page = kernel.front_end(guardPercent=90)
    # This kernel alone stays far below the limit.
    result = page.send(f"x = {take(32)}\n{Gate(server).code}")
    record = kernel.finished(page.finish(result))["record"]
    assert record["guard"]["option"] == "guardPercent"
    assert record["guard"]["threshold"] == 540 * MB
    assert (record["pressure"]["source"], record["cpu"]["limit"]) == ("hub", 600 * MB)
    assert record["pressure"]["used"] > record["cpu"]["peak"] + 512 * MB

    readings = server.spy()["readings"][str(slow_pid)]
    hold.touch()
    try:
        slow.send(Gate(server).code)
        wait_for(lambda: server.spy()["readings"][str(slow_pid)] > readings)
        page.run("%cellmeter guardMegabytes 1")
        assert page.finish(page.send(GROW)).record["status"] == "interrupted"
    finally:
        hold.unlink()

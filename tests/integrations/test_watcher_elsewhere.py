"""The watcher with a real R kernel, and on servers that manage their kernels differently."""

import shutil
import subprocess

import pytest
from support.records import change
from support.server import Gate, Server, grown, take, wait_for

from cellmeter.probe.record.protocol import source_hash

R_KERNEL = ["R", "--slave", "-e", "IRkernel::main()", "--args", "{connection_file}"]


@pytest.fixture
def start_server():
    started = []
    yield lambda config: started.append(Server(config)) or started[-1]
    for server in started:
        server.close()


@pytest.fixture
def r(server):
    check = ["Rscript", "-e", "library(IRkernel)"]
    if not shutil.which("Rscript") or subprocess.run(check, capture_output=True).returncode:
        pytest.skip("R or IRkernel is missing. On Debian: apt-get install r-cran-irkernel.")
    kernel = server.start_kernel(server.add_kernelspec("ir", R_KERNEL, language="R"))
    yield kernel
    kernel.close()


def test_r_cells_get_whole_records(r):
    page = r.connect()
    first = page.run("Sys.sleep(0.2)")
    run = r.finished(first)
    assert (run["by_probe"], run["notebook"]) == (False, None)
    assert run["record"]["source_hash"] == source_hash("Sys.sleep(0.2)")
    assert run["record"]["execution_count"] == 1
    assert run["record"]["seconds"] >= 0.2

    page.register("book")
    assert r.run_of(first)["notebook"] == "book"
    r.finished(page.run("1"))
    code = "x <- rep(1, 2^24); y <- rep(1, 2^25); rm(y); invisible(gc())"
    cpu = r.finished(page.run(code))["record"]["cpu"]
    assert change(cpu) == pytest.approx((128, 256), abs=16)
    assert cpu["exact"]
    assert r.finished(page.run("stop('no')", status="error"))["record"]["status"] == "error"

    page.register("book", enabled=False)
    assert r.run_of(page.run("1")) is None


def test_the_guard_and_last_words_in_r(r):
    page = r.connect().register(guardMegabytes=200)
    r.finished(page.run("answer <- 42"))
    result = page.finish(page.send("x <- rep(1, 2^25); repeat Sys.sleep(0.01)"))
    record = r.finished(result)["record"]
    assert (record["status"], record["guard"]["option"]) == ("interrupted", "guardMegabytes")
    assert page.run("cat(answer)").stdout == "42"

    result = page.send("Sys.sleep(0.3); tools::pskill(Sys.getpid(), 9)")
    assert r.finished(result)["record"]["death"]["signal"] == "SIGKILL"


def test_under_a_gateway_kernels_work_and_are_remote(server, start_server):
    front = start_server({"GatewayClient": {"url": server.origin, "auth_token": server.token}})
    kernel = front.start_kernel()
    assert kernel.connect().register().run("6 * 7").value == 42
    report = kernel.report()
    assert (report["reason"]["code"], report["runs"]) == ("remote-kernel", [])
    kernel.close()
    assert "cellmeter/server" not in front.log


def test_a_kernel_manager_that_announces_nothing_is_watched_once_a_client_asks(start_server):
    silent = "jupyter_client.ioloop.AsyncIOLoopKernelManager"
    server = start_server({"AsyncMappingKernelManager": {"kernel_manager_class": silent}})
    kernel = server.start_kernel()
    kernel.report()
    page = kernel.front_end()
    result = page.send(f"x = {take(64)}\n{Gate(server).code}")
    kernel.wait_for_run(result, lambda record: grown(record) > 60)
    before = kernel.report()["kernel"]
    kernel.act("restart")
    wait_for(lambda: kernel.report()["kernel"] != before)
    assert kernel.report()["runs"] == []

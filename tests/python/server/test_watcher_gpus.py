"""The watcher's GPU rows, over the stand-in driver."""

import os

import pytest
from support import MB
from support.driver import STRANGER, Driver, reads_of
from support.server import Gate, Server, wait_for

SET_UP = "import os; from support.driver import *"


@pytest.fixture
def server(driver):
    server = Server(env=driver.env)
    yield server
    server.close()


def live_rows(server, page, code, condition):
    gate = Gate(server)
    result = page.send(f"{SET_UP}\n{code}\n{gate.code}")
    run = page.kernel.wait_for_run(result, lambda record: condition(record["gpus"]))
    gate.open()
    page.finish(result)
    return run["record"]["gpus"]


def sizes(row):
    return [row["driver"][key] and row["driver"][key] / MB for key in ("start", "end", "peak")]


def test_gpu_rows_are_the_drivers(driver, server):
    first, second = driver.add_card(), driver.add_card()
    driver.hold(first, 1000, pid=os.getpid())
    page = server.start_kernel().front_end()
    page.run(f"{SET_UP}\nuse_gpu(300, 1)")
    code = "use_gpu(500, 1); use_gpu(200, 0)"
    announced, new = live_rows(server, page, code, lambda rows: len(rows) == 2)
    assert (announced["uuid"], announced["index"], announced["allocator"]) == (second, 1, None)
    assert (sizes(announced), max(announced["curve"])) == ([300, 500, 500], 500 * MB)
    assert (new["uuid"], new["index"], new["capacity"]) == (first, 0, 8192 * MB)
    assert sizes(new) == [0, 200, 200]


def test_only_a_card_in_use_is_read_and_the_kernels_file_goes_with_it(driver, server):
    hidden, shown = driver.add_card(), driver.add_card()
    kernel, gate = server.start_kernel(), Gate(server)
    page = kernel.front_end()
    result = page.send(f"{SET_UP}\n{gate.code}")
    kernel.wait_until_sampled(result)
    gate.open()
    page.finish(result)
    assert not driver.nvml_calls()

    code = "os.environ['CUDA_VISIBLE_DEVICES'] = '1'; use_gpu(300); child = start_child(200)"
    (row,) = live_rows(server, page, code, lambda rows: rows and sizes(rows[0])[1] == 500)
    assert (row["uuid"], row["index"]) == (shown, 0)
    assert driver.nvml_calls(pid=server.process.pid, card=shown)
    assert not reads_of(driver, hidden)

    (file,) = server.folder.glob("runtime/cellmeter/*")
    assert file.stat().st_mode & 0o777 == 0o600
    kernel.close()
    wait_for(lambda: not file.exists())


def test_a_kernel_without_the_probe_is_read_once_it_uses_a_card(driver, card, server):
    page = server.start_kernel().connect().register()
    page.run("pass")
    assert not driver.nvml_calls()
    (row,) = live_rows(server, page, "use_gpu(300)", bool)
    assert (row["uuid"], sizes(row)[1]) == (card, 300)


@pytest.mark.parametrize(
    ("hide_processes", "code"),
    [
        (Driver.list_foreign_pids, "foreign-pids"),
        (lambda driver: driver.list_wrong_sizes("unavailable"), "no-process-figures"),
    ],
    ids=["container", "wsl"],
)
def test_without_a_figure_for_the_process_a_running_cell_has_the_whole_cards(
    driver, card, server, hide_processes, code
):
    hide_processes(driver)
    driver.hold(card, 1000, STRANGER)
    page = server.start_kernel().front_end()
    (row,) = live_rows(server, page, "use_gpu(300)", bool)
    assert (sizes(row), row["driver"]["scope"]) == ([None, 1300, 1300], "card")
    (row,) = live_rows(
        server, page, "use_gpu(700)", lambda rows: rows and sizes(rows[0])[1] == 1700
    )
    assert (sizes(row), row["driver"]["scope"]) == ([1300, 1700, 1700], "card")
    assert row["driver"]["reason"]["code"] == code


def test_a_script_that_trains_in_a_container_has_the_whole_cards_figure(driver, card, request):
    server = Server(env=driver.env, extensions={"support.container": True})
    request.addfinalizer(server.close)
    driver.list_foreign_pids()
    page = server.start_kernel().front_end()
    (row,) = live_rows(server, page, "child = start_child(900)", bool)
    assert (sizes(row), row["driver"]["scope"]) == ([None, 900, 900], "card")


def test_a_driver_that_is_slow_to_open_does_not_stop_the_readings(driver, card, request):
    server = Server(env=driver.env, extensions={"support.slow_driver": True})
    request.addfinalizer(server.close)
    page = server.start_kernel().front_end()
    live_rows(server, page, "use_gpu(300)", bool)
    (row,) = live_rows(server, page, "use_gpu(700)", lambda rows: rows and sizes(rows[0])[1] == 700)
    assert sizes(row) == [300, 700, 700]

"""A cell that fails because a card is full: which card it was, and who else is on it."""

import getpass
import os
from pathlib import Path

import pytest
from support import MB
from support import driver as codes
from support.cupy_model import OutOfMemoryError
from support.driver import STRANGER
from support.records import readings

from cellmeter.probe.gpu.out_of_memory import Shortage, find_shortage

SET_UP = "import os\nfrom support.driver import *"
NO_CONTEXT = "start_cuda(); raise RuntimeError('CUDA error: out of memory')"
FULL = "raise RuntimeError('CUDA out of memory. Tried to allocate 2.00 GiB. GPU {} has a total')"
UNNAMED = "raise RuntimeError('CUDA error: CUBLAS_STATUS_ALLOC_FAILED')"


@pytest.fixture
def cards(driver):
    return [driver.add_card(), driver.add_card()]


@pytest.fixture
def start(start_metered, driver, cards):
    def start(*, on_host=True, **env):
        metered = start_metered(env={**driver.env, **env})
        metered.execute(f"""{SET_UP}
from cellmeter.probe.gpu.nvidia import holders
holders.HOST_NAMESPACE = {on_host} and os.readlink("/proc/self/ns/pid")
""")
        return metered

    return start


def full_row(figures):
    (row,) = [row for row in figures["gpus"] if row.get("out_of_memory")]
    return row


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CUDA out of memory. Tried to allocate 2.00 GiB. GPU 1 has a total", ("cuda", 1)),
        ("CUDA out of memory. Tried to allocate 20.00 MiB (GPU 2; 7.93 GiB total", ("cuda", 2)),
        ("HIP out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total", ("rocm", 0)),
        ("Allocation on device 3 would exceed allowed memory. (out of memory)", ("cuda", 3)),
        ("cuDNN error: CUDNN_STATUS_ALLOC_FAILED", ("cuda", None)),
        ("CUDA error: out of memory", ("cuda", None, True)),
        ("cudaErrorMemoryAllocation: out of memory", ("cuda", None, True)),
        ("MPS backend out of memory (MPS allocated: 17.03 GiB", ("mps", 0)),
        ("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8 bytes.", ("cuda", None)),
        (
            "RESOURCE_EXHAUSTED: Failed to allocate request for 1GiB on device ordinal 1",
            ("cuda", 1),
        ),
        ("DefaultCPUAllocator: can't allocate memory: you tried to allocate 8 bytes", None),
        ("CUDA error: device-side assert triggered", None),
    ],
)
def test_the_error_is_recognised_by_its_text_also_as_a_cause(text, expected):
    wrapper = KeyError("a trainer gave up")
    wrapper.__cause__ = RuntimeError(text)
    for error in wrapper, wrapper.__cause__:
        assert find_shortage(error) == (expected and Shortage(*expected))


def test_cupys_error_is_told_from_one_of_the_host():
    assert find_shortage(OutOfMemoryError("Out of memory allocating 8 bytes")) == Shortage()
    assert find_shortage(MemoryError("Out of memory allocating 8 bytes")) is None


def test_the_others_on_the_card_are_listed_but_not_the_kernels_own(start, driver, cards):
    driver.hold(cards[0], 1000, os.getpid())
    driver.hold(cards[0], 5000, STRANGER)
    metered = start(on_host=False, CUDA_VISIBLE_DEVICES="1,0")
    metered.run("use_gpu(500, 0); use_gpu(500, 1); child = start_child(200, 1)")
    row = full_row(metered.fail(FULL.format(1)))
    assert (row["index"], row["uuid"], row["driver"]["end"]) == (1, cards[0], 700 * MB)
    name = Path("/proc/self/comm").read_text().strip()
    assert row["holders"] == [
        {"pid": STRANGER, "used": 5000 * MB, "name": None, "user": None},
        {"pid": os.getpid(), "used": 1000 * MB, "name": name, "user": getpass.getuser()},
    ]
    assert full_row(metered.fail(FULL.format(0)))["holders"] == []
    assert not any("out_of_memory" in row for row in metered.fail("1 / 0")["gpus"])


def test_a_card_with_no_room_for_a_context_gets_a_row(start, driver, cards):
    for offset in range(20):
        driver.hold(cards[1], 390 + offset, STRANGER + offset)
    metered = start()
    for code in "pass", "use_gpu(500)":
        metered.run(code)
        row = full_row(metered.fail(NO_CONTEXT))
        assert (row["index"], row["uuid"], row["card_used"]) == (1, cards[1], 7990 * MB)
        assert (readings(row["driver"]), row["driver"]["reason"]) == ((0, 0, 0), None)
        assert [holder["used"] / MB for holder in row["holders"]] == list(range(409, 393, -1))


def test_an_error_that_names_no_card_goes_to_the_fullest_in_use(start, driver, cards):
    driver.hold(driver.add_card(), 8000, STRANGER)
    figures = start().fail(f"use_gpu(500, 0); use_gpu(6000, 1); {UNNAMED}")
    assert (len(figures["gpus"]), full_row(figures)["uuid"]) == (2, cards[1])


def test_an_error_from_another_machine_makes_no_row(start):
    assert start(CUDA_VISIBLE_DEVICES="0").fail(FULL.format(5))["gpus"] == []
    assert start(CUDA_VISIBLE_DEVICES="").fail(FULL.format(0))["gpus"] == []


@pytest.mark.parametrize("on_host", [True, False])
def test_ids_that_may_be_foreign_get_no_names(start, driver, cards, on_host):
    driver.hold(cards[0], 8000, os.getpid())
    (holder,) = full_row(start(on_host=on_host).fail(NO_CONTEXT))["holders"]
    assert (bool(holder["name"]), bool(holder["user"])) == (on_host, on_host)


@pytest.mark.parametrize("use", ["use_gpu(500)", "child = start_child(500)"])
def test_nobody_is_listed_where_the_kernel_cannot_be_told_from_others(start, driver, cards, use):
    driver.list_foreign_pids()
    driver.hold(cards[0], 7000, STRANGER)
    row = full_row(start(on_host=False).fail(f"{use}; {FULL.format(0)}"))
    assert "holders" not in row
    assert (row["driver"]["scope"], row["driver"]["reason"]["code"]) == ("card", "foreign-pids")


def test_without_the_driver_the_row_says_why_it_is_blank(start, driver):
    driver.fail("nvmlInit", codes.VERSION_MISMATCH)
    row = full_row(start().fail(NO_CONTEXT))
    assert (row["driver"]["reason"]["code"], "holders" in row) == ("driver-mismatch", False)


def test_the_text_says_it_in_a_line(start_kernel, driver, cards):
    driver.hold(cards[0], 7000, STRANGER)
    lab = start_kernel(env=driver.env).front_end(text="on")
    result = lab.run(f"{SET_UP}\nuse_gpu(500); {FULL.format(0)}", status="error")
    assert result.record["error"] == "RuntimeError"
    assert result.stdout.splitlines()[-1] == (
        "cellmeter: GPU ran out of memory. In use afterwards, of 8,192 MB: this kernel 500, "
        f"other processes 7,000. Also on it: process {STRANGER} 7,000 MB."
    )

"""The cards, as the overview asks for them."""

from support import MB
from support.driver import GPU_IS_LOST, STRANGER


def test_without_a_gpu_there_are_none(start_kernel, driver):
    assert start_kernel(env=driver.env).front_end().call("cards")["cards"] == []


def test_each_card_has_its_memory_its_lock_and_the_kernels_share(start_kernel, driver, tmp_path):
    first, second = driver.add_card(), driver.add_card()
    driver.hold(second, 1000, STRANGER)
    lab = start_kernel(
        env={**driver.env, "CELLMETER_LOCK_DIR": str(tmp_path / "locks")}
    ).front_end()
    lab.run("import cellmeter\nfrom support.driver import *")
    assert lab.call("cards")["cards"][1] == {
        "index": 1,
        "uuid": second,
        "name": "Stand-in 8GB",
        "total": 8192 * MB,
        "used": 1000 * MB,
        "free": 7092 * MB,
        "own": 0,
        "locked_by": None,
        "reason": None,
    }
    assert not lab.evaluate("cuda_has_started()")

    lab.run("lease = cellmeter.pick_gpu(lock=True); use_gpu(300)")
    card = lab.call("cards")["cards"][0]
    assert (card["uuid"], card["own"], card["locked_by"]) == (first, 300 * MB, "this kernel")

    driver.list_foreign_pids()
    assert lab.call("cards")["cards"][0]["own"] is None
    driver.fail("nvmlDeviceGetMemoryInfo", GPU_IS_LOST, first)
    card = lab.call("cards")["cards"][0]
    assert (card["free"], card["reason"]["code"]) == (None, "card-lost")

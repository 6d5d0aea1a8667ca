"""GPU rows from the driver alone: the real nvidia-ml-py, over a stand-in for its library."""

import pytest
from support import MB
from support import driver as codes
from support.driver import STRANGER, reads_of
from support.records import only_row, readings

SET_UP = """
import os, sys
from support.driver import *
from support.inside import wait_for_sample
"""
PROCESS_LIST = "nvmlDeviceGetComputeRunningProcesses"
FORK_THAT_USES_A_GPU = """import multiprocessing
pool = multiprocessing.get_context("fork").Pool(1); pool.apply(use_gpu, [500])"""
RETRY_AT_ONCE = "import cellmeter.probe.gpu.nvidia.nvml as nvml; nvml.RETRY_SECONDS = 0"


@pytest.fixture
def start(start_metered, driver):
    def start(**env):
        metered = start_metered(env={**driver.env, **env})
        metered.execute(SET_UP)
        return metered

    return start


def summary(memory):
    return readings(memory), memory["scope"], memory["reason"] and memory["reason"]["code"]


def places(figures):
    return [(row["index"], row["uuid"]) for row in figures["gpus"]]


def test_a_card_in_use_gets_a_row_with_a_sampled_peak(start, driver, card):
    driver.set_utilization(card, 37)
    figures = start().run("use_gpu(900); wait_for_sample(); use_gpu(500)")
    assert figures["notes"] == []
    assert only_row(figures) == {
        "index": 0,
        "uuid": card,
        "name": "Stand-in 8GB",
        "capacity": 8192 * MB,
        "card_used": 500 * MB,
        "utilization": 37,
        "allocator": None,
        "driver": {
            "start": 0,
            "end": 500 * MB,
            "peak": 900 * MB,
            "exact": False,
            "reason": None,
            "scope": "process",
        },
    }


def test_the_row_reaches_a_kernels_messages_and_its_text(start_kernel, driver, card):
    lab = start_kernel(env=driver.env).front_end()
    assert lab.run(f"{SET_UP}\nuse_gpu(500)").start["gpus"] == []
    result = lab.run("%cellmeter text on\nuse_gpu(1700)\n%cellmeter status")
    assert readings(only_row(result.start)["driver"]) == (500, 500, 500)
    assert readings(only_row(result.record)["driver"]) == (500, 1700, 1700)
    assert "GPU: 1,700 of 8,192 MB (Stand-in 8GB)\n" in result.stdout
    assert result.stdout.endswith("･ GPU:      1,200         ≥0      1,700 MB |\n")


def test_without_use_there_is_no_row_and_the_driver_is_not_opened(start, driver, card):
    driver.hold(card, 3000, STRANGER)
    metered = start()
    child = "from support.children import start_python; child = start_python('')"
    for code in "pass", child, "start_cuda()":
        figures = metered.run(f"{code}; wait_for_sample()")
        assert (figures["gpus"], figures["notes"]) == ([], [])
    assert not driver.nvml_calls()


@pytest.mark.parametrize("code", ["use_gpu(500)", "child = start_child(500)", FORK_THAT_USES_A_GPU])
def test_a_hidden_card_is_never_read(start, driver, code):
    hidden, shown = driver.add_card(), driver.add_card()
    metered = start()
    figures = metered.run(f"os.environ['CUDA_VISIBLE_DEVICES'] = '1'\n{code}\nwait_for_sample()")
    assert (only_row(figures)["uuid"], only_row(figures)["driver"]["end"]) == (shown, 500 * MB)
    assert reads_of(driver, shown)
    assert not reads_of(driver, hidden)


def test_a_child_that_turns_to_a_gpu_later_is_found(start, card):
    metered = start()
    metered.run("import multiprocessing; pool = multiprocessing.Pool(1); wait_for_sample()")
    assert readings(only_row(metered.run("pool.apply(use_gpu, [500])"))["driver"]) == (0, 500, 500)


def test_the_forks_of_a_kernel_that_has_started_cuda_are_no_users_of_it(start, driver):
    _, idle = driver.add_card(), driver.add_card()
    metered = start()
    workers = "import multiprocessing; pool = multiprocessing.get_context('fork').Pool(1)"
    metered.run(f"start_cuda(); {workers}; wait_for_sample()")
    assert not driver.nvml_calls()
    metered.run("use_gpu(500); wait_for_sample()")
    assert not reads_of(driver, idle)


def test_a_child_that_only_loads_cuda_is_no_user_of_it(start, driver, card):
    workers = "import multiprocessing; pool = multiprocessing.get_context('fork').Pool(1)"
    start().run(f"cuda_library(); {workers}; wait_for_sample()")
    assert not driver.nvml_calls()


def test_an_old_driver_counts_its_reserve_as_used(start, driver, card):
    driver.fail("nvmlDeviceGetMemoryInfo_v2", codes.FUNCTION_NOT_FOUND)
    assert only_row(start().run("use_gpu(500)"))["card_used"] == 600 * MB


def test_a_name_that_is_not_text_costs_only_the_name(start, driver):
    driver.add_card(b"\xf8\x95\xa0")
    row = only_row(start().run("use_gpu(500)"))
    assert (row["name"], row["driver"]["end"]) == ("NVIDIA GPU 0", 500 * MB)


def test_the_meter_neither_loads_nor_starts_cuda(start, card):
    metered = start()
    metered.run("wait_for_sample()")
    assert metered.evaluate("'pynvml' in sys.modules")
    assert not metered.evaluate("'libcuda' in open('/proc/self/maps').read()")
    metered.run("import ctypes; ctypes.CDLL('libcuda.so.1'); wait_for_sample()")
    assert not metered.evaluate("cuda_has_started()")


def test_another_process_that_grows_changes_nothing_in_the_row(start, card):
    metered = start()
    metered.run("use_gpu(500)")
    row = only_row(metered.run(f"Driver().hold({card!r}, 3000, STRANGER); wait_for_sample()"))
    assert summary(row["driver"]) == ((500, 500, 500), "process", None)
    assert row["card_used"] == 3500 * MB


def test_a_card_that_is_given_up_shows_what_was_freed_and_then_goes(start, card):
    metered = start()
    metered.run("use_gpu(500)")
    assert readings(only_row(metered.run("use_gpu(0)"))["driver"]) == (500, 0, 500)
    assert metered.run("pass")["gpus"] == []


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({}, [2, 0]),
        ({"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, [0, 1]),
        ({"CUDA_VISIBLE_DEVICES": "2,0"}, [1, 2]),
        ({"CUDA_VISIBLE_DEVICES": "2,0", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, [2, 0]),
        ({"CUDA_VISIBLE_DEVICES": "{1},{0:.12}"}, [1, 0]),
    ],
    ids=str,
)
def test_cards_are_numbered_as_the_kernels_code_sees_them(start, driver, env, expected):
    cards = [driver.add_card(), driver.add_card(), driver.add_card("Stand-in Fast", speed=1)]
    metered = start(**{name: value.format(*cards) for name, value in env.items()})
    figures = metered.run("use_gpu(500, 0); use_gpu(700, 1)")
    assert places(figures) == [(0, cards[expected[0]]), (1, cards[expected[1]])]
    assert [row["driver"]["end"] / MB for row in figures["gpus"]] == [500, 700]


def test_the_variable_counts_only_until_cuda_starts(start, driver):
    cards = [driver.add_card(), driver.add_card()]
    metered = start()
    metered.run("os.environ['CUDA_VISIBLE_DEVICES'] = '1'")
    metered.run("start_cuda(); os.environ['CUDA_VISIBLE_DEVICES'] = '0,1'")
    assert places(metered.run("use_gpu(500)")) == [(0, cards[1])]


def test_a_mig_instance_is_read_and_not_its_card(start, driver, card):
    instances = [driver.add_card("Stand-in MIG", size, parent=card) for size in (1024, 2048)]
    row = only_row(start(CUDA_VISIBLE_DEVICES=instances[1]).run("use_gpu(500)"))
    assert (row["index"], row["uuid"], row["capacity"]) == (0, instances[1], 2048 * MB)
    assert (summary(row["driver"]), row["utilization"]) == (((0, 500, 500), "process", None), None)


def test_foreign_process_ids_leave_the_whole_cards_figure(start, driver, card):
    driver.list_foreign_pids()
    driver.hold(card, 1000, STRANGER)
    metered = start()
    # Until the card is in use, it is not read.
    row = only_row(metered.run("use_gpu(500)"))
    assert summary(row["driver"]) == ((None, 1500, 1500), "card", "foreign-pids")
    row = only_row(metered.run("use_gpu(700)"))
    assert summary(row["driver"]) == ((1500, 1700, 1700), "card", "foreign-pids")


def test_in_a_container_a_childs_only_card_gets_a_row(start, driver, card):
    driver.list_foreign_pids()
    metered = start()
    metered.execute("import support.container")
    row = only_row(metered.run("child = start_child(900)"))
    assert summary(row["driver"]) == ((None, 900, 900), "card", "foreign-pids")
    assert readings(only_row(metered.run("child.communicate()"))["driver"]) == (900, 0, 900)
    assert metered.run("pass")["gpus"] == []


@pytest.mark.parametrize("kind", ["unavailable", "zero", "scrambled"])
def test_a_size_that_cannot_be_true_is_not_used(start, driver, card, kind):
    driver.list_wrong_sizes(kind)
    row = only_row(start().run("use_gpu(500)"))
    assert summary(row["driver"]) == ((None, 500, 500), "card", "no-process-figures")


def test_a_start_that_the_driver_did_not_give_has_a_reason(start, driver, card):
    metered = start()
    metered.run("use_gpu(500)")
    driver.list_wrong_sizes("scrambled")
    row = only_row(metered.run("Driver().mend()"))
    assert summary(row["driver"]) == ((None, 500, 500), "process", "no-process-figures")


def test_an_older_driver_is_asked_through_its_older_call(start, driver, card):
    driver.fail(f"{PROCESS_LIST}_v3", codes.FUNCTION_NOT_FOUND)
    row = only_row(start().run("use_gpu(500)"))
    assert summary(row["driver"]) == ((0, 500, 500), "process", None)


@pytest.mark.parametrize(
    ("prefixes", "code", "expected"),
    [
        ([PROCESS_LIST], codes.NOT_SUPPORTED, ((None, 500, 500), "card", "no-process-figures")),
        ([PROCESS_LIST], codes.NO_PERMISSION, ((None, 500, 500), "card", "no-permission")),
        ([PROCESS_LIST], codes.UNKNOWN, ((None, 500, 500), "card", "driver-failed")),
        (
            ["nvmlDeviceGetMemoryInfo"],
            codes.NOT_SUPPORTED,
            ((0, 500, 500), "process", "unified-memory"),
        ),
        (
            ["nvmlDeviceGetMemoryInfo", PROCESS_LIST],
            codes.NOT_SUPPORTED,
            ((None, None, None), "process", "unified-memory"),
        ),
        (["nvmlDeviceGetUtilization"], codes.UNKNOWN, ((0, 500, 500), "process", None)),
    ],
)
def test_a_failing_call_costs_only_its_own_figure(start, driver, card, prefixes, code, expected):
    for prefix in prefixes:
        driver.fail(prefix, code)
    assert summary(only_row(start().run("use_gpu(500)"))["driver"]) == expected


def test_a_card_lost_in_mid_run_does_not_hide_the_others(start, driver):
    lost, _ = driver.add_card(), driver.add_card()
    metered = start()
    metered.run("use_gpu(500, 0); use_gpu(700, 1)")
    rows = metered.run(f"Driver().fail('nvml', GPU_IS_LOST, {lost!r})")["gpus"]
    assert [summary(row["driver"]) for row in rows] == [
        ((500, None, 500), "process", "card-lost"),
        ((700, 700, 700), "process", None),
    ]


def test_a_card_that_cannot_be_opened_does_not_hide_the_others(start, driver):
    forbidden, open_card = driver.add_card(), driver.add_card()
    driver.fail("nvml", codes.NO_PERMISSION, forbidden)
    metered = start()
    figures = metered.run("use_gpu(700, 1)")
    assert (places(figures), figures["notes"]) == ([(1, open_card)], [])
    figures = metered.run("use_gpu(500, 0)")
    assert places(figures) == [(1, open_card)]
    assert [note["code"] for note in figures["notes"]] == ["no-permission"]


@pytest.mark.parametrize(
    ("code", "notes"),
    [
        (codes.VERSION_MISMATCH, ["driver-mismatch"]),
        (codes.NO_PERMISSION, ["no-permission"]),
        (codes.UNKNOWN, ["driver-failed"]),
        (codes.DRIVER_NOT_LOADED, []),
    ],
)
def test_a_driver_that_does_not_start_is_noted(start, driver, card, code, notes):
    driver.fail("nvmlInit", code)
    metered = start()
    assert metered.run("pass")["notes"] == []
    figures = metered.run("use_gpu(500)")
    assert (figures["gpus"], [note["code"] for note in figures["notes"]]) == ([], notes)


def test_a_driver_that_is_mended_is_used_from_then_on(start, driver, card):
    driver.fail("nvmlInit", codes.VERSION_MISMATCH)
    metered = start()
    metered.execute(RETRY_AT_ONCE)
    metered.run("use_gpu(500)")
    row = only_row(metered.run("Driver().mend()"))
    assert summary(row["driver"]) == ((None, 500, 500), "process", "driver-mismatch")
    assert summary(only_row(metered.run("pass"))["driver"]) == ((500, 500, 500), "process", None)


def test_without_the_binding_a_note_says_so(start, card):
    metered = start()
    metered.execute("sys.modules['pynvml'] = None")
    figures = metered.run("use_gpu(500)")
    assert (figures["gpus"], figures["notes"]) == ([], [{"code": "no-nvml", "detail": ""}])


def test_a_binding_that_fails_to_import_is_noted(start, card, tmp_path):
    (tmp_path / "pynvml.py").write_text("raise RuntimeError('broken')")
    metered = start()
    metered.execute(f"sys.path.insert(0, {str(tmp_path)!r})")
    notes = metered.run("use_gpu(500)")["notes"]
    assert notes == [{"code": "no-nvml", "detail": "RuntimeError: broken"}]


@pytest.mark.parametrize(
    "fault", ["sys.modules['pynvml'] = None", "Driver().fail('nvmlInit', VERSION_MISMATCH)"]
)
def test_trying_the_driver_again_does_not_repeat_the_users_warnings(start, card, fault):
    metered = start()
    metered.execute(f"""
{RETRY_AT_ONCE}
{fault}
use_gpu(500)
import warnings
shown = []
warnings.showwarning = lambda message, *_: shown.append(str(message))
""")
    for _ in range(3):
        metered.run("warnings.warn('once')")
    assert metered.evaluate("shown") == ["once"]


def test_the_users_own_use_of_the_binding_does_not_disturb_the_meter(start, card):
    metered = start()
    metered.run("use_gpu(500); import pynvml; pynvml.nvmlInit(); pynvml.nvmlShutdown()")
    assert only_row(metered.run("pass"))["driver"]["end"] == 500 * MB
    # One shutdown too many turns NVML off for every library in the process.
    metered.run("pynvml.nvmlShutdown()")
    assert summary(only_row(metered.run("pass"))["driver"]) == ((500, 500, 500), "process", None)


def test_child_processes_count_on_whichever_card_they_use(start, driver):
    cards = [driver.add_card() for _ in range(3)]
    driver.hold(cards[2], 3000, STRANGER)
    metered = start()
    metered.run("use_gpu(500)")
    figures = metered.run("children = [start_child(200, 0), start_child(700, 1)]")
    assert places(figures) == [(0, cards[0]), (1, cards[1])]
    assert [readings(row["driver"]) for row in figures["gpus"]] == [(500, 700, 700), (0, 700, 700)]
    rows = metered.run("for child in children: child.communicate()")["gpus"]
    assert [readings(row["driver"]) for row in rows] == [(700, 500, 700), (700, 0, 700)]


@pytest.mark.parametrize(("setting", "expected"), [("", []), ("1,9,0", [1]), ("1,x,0", [1])])
def test_an_empty_or_invalid_variable_leads_to_no_wrong_card(start, driver, setting, expected):
    cards = [driver.add_card(), driver.add_card()]
    code = f"os.environ['CUDA_VISIBLE_DEVICES'] = {setting!r}\n"
    figures = start().run(code + "for index in range(len(start_cuda())): use_gpu(500, index)")
    assert places(figures) == list(enumerate(cards[at] for at in expected))


def test_only_cards_in_use_are_waited_for_and_only_when_asked(start, driver, card):
    driver.add_card()
    metered = start()
    metered.run("pass", synchronizeGpu=True)
    assert not metered.evaluate("cuda_has_started()")
    waits = "[cuda_library().waits_for(index) for index in (0, 1)]"
    metered.run("use_gpu(500, 1)")
    assert metered.evaluate(waits) == [0, 0]
    assert metered.run("pass", synchronizeGpu=True)["notes"] == []
    assert metered.evaluate(waits) == [0, 1]
    left_behind = "cuda_library().retained_contexts(), cuda_library().current_device()"
    assert metered.evaluate(left_behind) == [0, -1]


def test_the_wait_is_inside_the_measured_time(start, card):
    metered = start()
    metered.run("use_gpu(500)")
    metered.execute("""
import cellmeter.probe.runs.meter as meter
meter.perf_counter = lambda: 60 * cuda_library().waits_for(0)
""")
    assert metered.run("pass", synchronizeGpu=True)["seconds"] == 60


def test_an_error_that_the_wait_surfaces_is_reported_each_time(start_kernel, driver, card):
    lab = start_kernel(env=driver.env).front_end()
    lab.run(f"{SET_UP}\nuse_gpu(500)\n%cellmeter text on synchronizeGpu on")
    driver.fail("cuCtxSynchronize", codes.ILLEGAL_ADDRESS)
    for _ in range(2):
        result = lab.run("6 * 7")
        assert (result.value, result.record["status"]) == (42, "ok")
        assert [note["code"] for note in result.record["notes"]] == ["gpu-work-failed"]
        assert "CUDA_ERROR_ILLEGAL_ADDRESS" in result.stdout
        assert only_row(result.record)["driver"]["end"] == 500 * MB


def test_cupys_pool_is_freed_only_on_the_cards_in_use(start_kernel, driver, card):
    second = driver.add_card()
    lab = start_kernel(env=driver.env).front_end()
    lab.run(f"{SET_UP}\nfrom support import cupy_model; cupy_model.install()")
    lab.call("reclaim")
    assert not lab.evaluate("cuda_has_started()")
    lab.run("use_gpu(cupy_model.CONTEXT + 256, 1)")
    assert lab.call("reclaim", steps=["gpu-cache"])["steps"][0]["gpu"] == 256 * MB
    assert places(lab.run("pass").record) == [(1, second)]


def test_a_driver_that_is_slow_to_open_does_not_stop_the_samples(start, card):
    metered = start()
    metered.execute("import support.slow_driver")
    code = "use_gpu(500); wait_for_sample(); use_gpu(900); wait_for_sample(); use_gpu(500)"
    assert readings(only_row(metered.run(code))["driver"]) == (0, 500, 900)

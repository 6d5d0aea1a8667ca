import pytest
from support import MB
from support.cells import GPU_CELL, GPU_SET_UP

# Asks the CUDA library itself, as PyTorch knows only of what was done through it.
CUDA_STATUS = "ctypes.CDLL('libcuda.so.1').cuDeviceGetCount(ctypes.byref(ctypes.c_int()))"
NOT_INITIALIZED = 3
CONTEXTS = "[torch._C._cuda_hasPrimaryContext(i) for i in range(torch.cuda.device_count())]"


def test_the_reference_cell_consumes_256_and_peaks_256(metered):
    metered.run(GPU_SET_UP)
    (row,) = metered.run(GPU_CELL)["gpus"]
    allocator = row["allocator"]
    assert (allocator["start"], allocator["end"], allocator["peak"]) == (0, 256 * MB, 512 * MB)
    assert allocator["exact"]
    assert 512 * MB <= row["driver"]["end"] <= row["capacity"]


def test_the_meter_starts_no_cuda_and_creates_no_context(metered):
    metered.run("import ctypes, torch; from support.inside import wait_for_sample")
    assert metered.run("wait_for_sample()", exactGpuPeaks=True)["gpus"] == []
    assert not metered.evaluate("torch.cuda.is_initialized()")
    assert metered.evaluate(CUDA_STATUS) == NOT_INITIALIZED

    metered.execute("torch.cuda.init()")
    before = metered.evaluate(CONTEXTS)
    metered.run("wait_for_sample()", exactGpuPeaks=True)
    assert metered.evaluate(CONTEXTS) == before

    metered.run("x = torch.ones(1, device='cuda:0')")
    metered.run("wait_for_sample()", exactGpuPeaks=True)
    assert metered.evaluate(CONTEXTS) == [True, *before[1:]]


def test_a_lower_peak_is_exact_and_the_users_counter_is_untouched_unless_asked(metered):
    metered.run(f"{GPU_SET_UP}\nu = g(); v = g(); del u, v")
    (row,) = metered.run("u = g(); del u")["gpus"]
    assert (row["allocator"]["peak"], row["allocator"]["exact"]) == (256 * MB, True)
    assert metered.evaluate("torch.cuda.max_memory_allocated(0)") == 512 * MB

    (row,) = metered.run("u = g(); del u; u = g(); del u", exactGpuPeaks=True)["gpus"]
    assert (row["allocator"]["peak"], row["allocator"]["exact"]) == (256 * MB, True)
    assert metered.evaluate("torch.cuda.max_memory_allocated(0)") == 256 * MB


def test_waiting_creates_no_context_and_leaves_the_card_usable(metered):
    metered.run(f"{GPU_SET_UP}\nlast = torch.cuda.device_count() - 1", synchronizeGpu=True)
    assert not metered.evaluate("torch.cuda.is_initialized()")
    metered.run("u = g(f'cuda:{last}')")
    before = metered.evaluate(CONTEXTS)
    assert metered.run("v = g(f'cuda:{last}')", synchronizeGpu=True)["notes"] == []
    assert metered.evaluate(CONTEXTS) == before
    assert metered.run("w = g(f'cuda:{last}')")["gpus"][-1]["allocator"]["end"] == 768 * MB


def test_a_request_that_no_card_can_meet_is_recognised(metered):
    metered.run(f"{GPU_SET_UP}\nu = g()")
    (row,) = metered.fail("torch.empty(2**40, device='cuda')")["gpus"]
    assert (row["out_of_memory"], row["allocator"]["end"]) == (True, 256 * MB)


def test_the_drivers_figure_includes_the_context(metered):
    (row,) = metered.run(f"{GPU_SET_UP}\nu = g()")["gpus"]
    why = row["driver"]["reason"]
    if why and why["code"] in ("no-nvml", "foreign-pids", "no-process-figures"):
        pytest.skip(f"The driver has no figure for this process: {why['code']}.")
    assert (row["driver"]["scope"], why) == ("process", None)
    assert row["allocator"]["reserved"] < row["driver"]["end"] <= row["card_used"]

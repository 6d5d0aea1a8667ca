"""The stand-in keeps one set of books for PyTorch, other libraries, children and NVML."""

import pytest
from support import MB
from support.cuda_runtime import CONTEXT
from support.driver import STRANGER

NVML = """
import pynvml
pynvml.nvmlInit()

def listed(card):
    handle = pynvml.nvmlDeviceGetHandleByUUID(card)
    processes = pynvml.nvmlDeviceGetComputeRunningProcesses(handle)
    return sorted(process.usedGpuMemory / 2**20 for process in processes)
"""
TRAIN = """
model = torch.nn.Sequential(torch.nn.Linear(1024, 1024), torch.nn.ReLU()).cuda()
optimizer = torch.optim.Adam(model.parameters())
model(torch.randn(64, 1024, device='cuda')).sum().backward()
optimizer.step()
"""


def test_all_who_take_memory_share_the_card(start_torch, driver):
    hidden, card = driver.add_card(), driver.add_card(reserved=100)
    process = start_torch(NVML, CUDA_VISIBLE_DEVICES="1")
    process.execute("u = g(); other = cuda_malloc(1000); child = start_child(200)")
    driver.hold(card, 6000, STRANGER)
    assert process.evaluate(f"listed({card!r})") == [200, CONTEXT + 1256, 6000]
    assert process.evaluate(f"listed({hidden!r})") == []
    assert process.evaluate("torch.cuda.memory_allocated()") == 256 * MB
    assert process.evaluate("torch.cuda.mem_get_info()") == [336 * MB, 8192 * MB]
    with pytest.raises(AssertionError, match="OutOfMemoryError: CUDA out of memory"):
        process.execute("v = g(), g()")

    process.execute("cuda_free(other); del u; torch.cuda.empty_cache(); child.communicate()")
    assert process.evaluate(f"listed({card!r})") == [CONTEXT, 6000]
    pid = process.evaluate("os.getpid()")
    assert driver.card(card)["processes"][str(pid)] == CONTEXT * MB

    process.execute(TRAIN)
    assert process.evaluate("torch.cuda.memory_allocated()") > 16 * MB


def test_nvmls_calls_are_counted_by_process_and_card(start_metered, on_cuda, driver):
    first, second = driver.add_card(), driver.add_card(b"Stand-in \xf8")
    process = start_metered(**on_cuda())
    process.execute("import os; from support.driver import cuda_has_started")
    assert (driver.nvml_calls(), process.evaluate("cuda_has_started()")) == ({}, False)

    process.execute(f"{NVML}\nlisted({second!r}), listed({second!r})")
    assert driver.nvml_calls(process.evaluate("os.getpid()"))["nvmlInitWithFlags"] == 1
    assert driver.nvml_calls(card=second)["nvmlDeviceGetComputeRunningProcesses_v3"] == 2
    assert driver.nvml_calls(card=first) == driver.nvml_calls(STRANGER) == {}
    with pytest.raises(AssertionError, match="UnicodeDecodeError"):
        process.execute("pynvml.nvmlDeviceGetName(pynvml.nvmlDeviceGetHandleByIndex(1))")

"""Reclaiming and the ipyexperiments classes, with PyTorch."""

import re

import pytest
from support import MB
from support.cells import GPU_CELL, GPU_SET_UP
from support.cuda_runtime import CONTEXT


@pytest.fixture
def lab(start_torch_kernel, card):
    client = start_torch_kernel().front_end()
    client.run(f"from cellmeter import *\n{GPU_SET_UP}")
    return client


def test_the_gpu_row_is_printed_from_the_first_cell(lab):
    first = lab.run("exp = IPyExperimentsPytorch()").stdout
    assert "Pytorch backend\nDevice: ID 0, Stand-in 8GB (8192 RAM)\n" in first
    assert re.search(rf"\nGPU: +{CONTEXT} +7,792 +8,192 MB +3\.66%\n", first)
    assert f"･ GPU:          0          0        {CONTEXT} MB |" in first
    assert "･ GPU:        256        256        812 MB |" in lab.run(GPU_CELL).stdout
    assert lab.evaluate("tuple(exp.cl.data.gpu)") == (256 * MB, 256 * MB, 812 * MB)
    assert "\nGPU:      512      512 MB (100.00%)\n" in lab.run("del exp").stdout


def test_reclaiming_credits_the_cache_and_the_traceback_apart(lab):
    lab.run("def step():\n    batch, spare = g(), g()\n    del spare\n    1 / 0")
    assert lab.run("step()", status="error").record["traceback_holds"]
    gave = {step["step"]: step["gpu"] / MB for step in lab.call("reclaim")["steps"]}
    assert gave == {"traceback": 256, "outputs": 0, "garbage": 0, "gpu-cache": 256, "free-pages": 0}

"""PyTorch where there is no NVIDIA card: on the CPU alone, and over the stand-in for MPS."""

from support import MB, python_of
from support.cells import OTHER_MAKE
from support.gpu_box import example_cells
from support.records import allocated, held, only_row

CUDNN = "torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark"


def test_the_cpu_build_alone_gives_no_row(start_metered):
    metered = start_metered(python=python_of("frameworks"), env={"CUDA_VISIBLE_DEVICES": ""})
    for code in "import torch", "x = torch.ones(4096, 4096)":
        figures = metered.run(code, exactGpuPeaks=True)
        assert (figures["gpus"], figures["notes"]) == ([], [])


def start_with_mps(start_metered, *, has_peak):
    metered = start_metered(python=python_of("frameworks"))
    metered.execute(f"""{OTHER_MAKE}
import torch
from support import torch_mps as mps
from support.inside import meter, wait_for_sample
mps.install(torch, has_peak={has_peak})
""")
    return metered


def test_a_new_pytorch_has_exact_peaks_on_mps_and_the_user_keeps_theirs(start_metered):
    metered = start_with_mps(start_metered, has_peak=True)
    assert metered.run("wait_for_sample()")["gpus"] == []
    assert not metered.evaluate("mps.DRIVER in mps.images")
    assert allocated(metered.run("mps.allocate(512); mps.allocate(-512)")) == ((0, 0, 512), True)
    assert allocated(metered.run("mps.allocate(256); mps.allocate(-128)")) == ((0, 128, 256), True)
    assert metered.evaluate("torch.accelerator.max_memory_allocated(0)") == 512 * MB
    reset = "mps.allocate(64); mps.allocate(-64); torch.accelerator.reset_peak_memory_stats(0)"
    assert allocated(metered.run(reset)) == ((128, 128, 192), True)
    assert metered.evaluate("torch.accelerator.max_memory_allocated(0)") == 128 * MB


def test_an_old_pytorch_has_lower_bounds_on_mps_which_is_never_started(start_metered):
    metered = start_with_mps(start_metered, has_peak=False)
    spike = "mps.allocate(512); mps.allocate(-256)"
    figures = metered.run(spike)
    row = only_row(figures)
    assert (allocated(figures), row["allocator"]["resettable"]) == (((0, 256, 256), False), False)
    assert (held(row), row["capacity"]) == (((0, 512, 512), "reserved", "apple-gpu"), 16384 * MB)
    metered.execute("meter().gpu.empty_caches()")
    assert only_row(metered.run("pass", synchronizeGpu=True))["driver"]["end"] == 256 * MB
    assert metered.evaluate("mps.state.waits") == 1
    assert only_row(metered.fail("raise RuntimeError('MPS backend out of memory')"))[
        "out_of_memory"
    ]

    # As in a new process that has imported PyTorch.
    metered.execute("mps.allocate(-256); mps.images.pop(); meter().gpu._meter = None")
    metered.run("wait_for_sample(); meter().gpu.empty_caches()", synchronizeGpu=True)
    assert not metered.evaluate("mps.DRIVER in mps.images")
    assert metered.run("mps.open_device()")["gpus"] == []
    assert allocated(metered.run(spike)) == ((0, 256, 256), False)


def test_without_a_gpu_it_says_so_and_a_seed_makes_cudnn_deterministic(start_kernel):
    client = start_kernel(
        python=python_of("frameworks"), env={"CUDA_VISIBLE_DEVICES": ""}
    ).connect()
    client.run("from cellmeter import *\nimport torch\ntorch.backends.cudnn.benchmark = True")
    first = client.run("exp = IPyExperimentsPytorch(cl_set_seed=3)").stdout
    assert "No GPU is available" in first
    assert "･ CPU:" in first
    assert "GPU:" not in first
    assert client.evaluate(CUDNN) == (True, False)
    client.run("del exp")
    assert client.evaluate(CUDNN) == (False, True)


def test_the_example_runs_without_a_gpu(start_kernel, tmp_path):
    variables = {"CUDA_VISIBLE_DEVICES": "", "CELLMETER_LOCK_DIR": str(tmp_path)}
    client = start_kernel(python=python_of("frameworks"), env=variables).front_end()
    results = {name: client.run(source) for name, source in example_cells().items()}
    assert results["list"].value == []
    assert client.evaluate("losses[-1] < losses[0] / 10")
    assert not any(result.stderr for result in results.values())

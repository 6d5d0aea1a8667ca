"""GPU rows from PyTorch's counters: its real CUDA build and allocator."""

import pytest
from support import MB
from support import driver as codes
from support.cells import GPU_CELL, GPU_SET_UP, OTHER_MAKE
from support.cuda_runtime import CONTEXT
from support.records import allocated, change, held, only_row, readings

# As under cudaMallocAsync, which the stand-in runtime lacks.
NO_TOTALS = """
import torch
real_statistics = torch._C._cuda_memoryStats

def without_totals(index):
    statistics = real_statistics(index)
    for name in "allocated_bytes", "reserved_bytes":
        statistics[name]["all"].update(allocated=0, freed=0)
    return statistics

torch._C._cuda_memoryStats = without_totals
"""
# As in older releases.
NO_UUID = "import torch; del torch._C._CudaDeviceProperties.uuid"
# As RMM does. It is PyTorch's own pluggable allocator, which is never asked for memory here.
PLUGGABLE = """
import torch
allocator = torch.cuda.CUDAPluggableAllocator("libc.so.6", "malloc", "free")
torch.cuda.change_current_allocator(allocator)
"""
BREAKABLE = """
import torch
real_statistics, is_broken = torch._C._cuda_memoryStats, False

def statistics(index):
    if is_broken:
        raise RuntimeError("CUDA error: unspecified launch failure")
    return real_statistics(index)

torch._C._cuda_memoryStats = statistics
"""


def test_the_reference_cell_in_a_kernel(start_torch_kernel, card):
    lab = start_torch_kernel().front_end()
    assert lab.run(GPU_SET_UP).record["gpus"] == []
    row = only_row(lab.run(GPU_CELL).record)
    assert change(row["allocator"]) == (256, 256)
    assert (row["allocator"]["framework"], row["allocator"]["reserved"]) == ("PyTorch", 512 * MB)
    assert held(row) == ((0, CONTEXT + 512, CONTEXT + 512), "process", None)
    assert (row["uuid"], row["allocator"]["exact"], row["driver"]["exact"]) == (card, True, True)

    # A freed tensor is freed, although the cache keeps its memory from the driver.
    text = lab.run("%cellmeter text on compact\ndel v").stdout
    assert f" | GPU: -256/0/{CONTEXT + 512} MB | " in text


def test_without_running_totals_only_a_reset_or_a_new_record_is_proof(start_torch, card):
    metered = start_torch(NO_TOTALS)
    assert allocated(metered.run(GPU_CELL)) == ((0, 256, 512), True)
    assert allocated(metered.run("del v", resetHighWaterMark=False)) == ((256, 0, 256), False)
    assert allocated(metered.run("g()")) == ((0, 0, 256), True)


def test_the_allocator_and_the_driver_are_kept_apart(start_torch, card):
    metered = start_torch()
    metered.run(GPU_CELL)
    row = only_row(
        metered.run(f"torch.cuda.empty_cache(); Driver().hold({card!r}, 3000, STRANGER)")
    )
    assert readings(row["allocator"]) == (256, 256, 256)
    assert held(row) == ((CONTEXT + 512, CONTEXT + 256, CONTEXT + 512), "process", None)
    assert not row["driver"]["exact"]


@pytest.mark.parametrize("has_uuid", [True, False])
def test_devices_are_matched_to_cards_whatever_their_order(start_torch, driver, has_uuid):
    cards = [driver.add_card(), driver.add_card(), driver.add_card("Stand-in Fast", speed=1)]
    metered = start_torch("" if has_uuid else NO_UUID, CUDA_VISIBLE_DEVICES="2,1,0")
    code = "u = g('cuda:0'); v = g('cuda:2'), g('cuda:2'); os.environ['CUDA_VISIBLE_DEVICES'] = '1'"
    rows = metered.run(code)["gpus"]
    assert [(row["index"], row["uuid"]) for row in rows] == [(0, cards[1]), (2, cards[2])]
    assert [row["allocator"]["end"] / MB for row in rows] == [256, 512]
    assert [row["driver"]["end"] / MB for row in rows] == [CONTEXT + 256, CONTEXT + 512]


def test_a_mig_instance_is_matched_although_pytorch_names_its_card(start_torch, driver, card):
    instances = [driver.add_card("Stand-in MIG", 2048, parent=card) for _ in range(2)]
    row = only_row(start_torch(CUDA_VISIBLE_DEVICES=instances[1]).run("u = g()"))
    assert (row["uuid"], row["driver"]["end"] / MB) == (instances[1], CONTEXT + 256)


def test_the_reserve_stands_in_where_the_driver_has_no_figure(start_torch, driver, card):
    metered = start_torch()
    metered.run(GPU_CELL)
    faults = {
        "foreign-pids": driver.list_foreign_pids,
        "no-process-figures": lambda: driver.list_wrong_sizes("unavailable"),
        "card-lost": lambda: driver.fail("nvml", codes.GPU_IS_LOST, card),
    }
    for code, cause in faults.items():
        cause()
        row = only_row(metered.run("pass"))
        assert held(row) == ((512, 512, 512), "reserved", code)
        assert (readings(row["allocator"]), row["capacity"]) == ((256, 256, 256), 8192 * MB)
        driver.mend()


def test_a_card_that_the_driver_will_not_open_keeps_pytorchs_figures(start_torch, driver, card):
    driver.add_card()
    driver.fail("nvml", codes.NO_PERMISSION, card)
    figures = start_torch().run("u = g()")
    assert held(only_row(figures)) == ((0, 256, 256), "reserved", "no-permission")
    assert figures["notes"] == []


def test_without_the_binding_pytorchs_figures_remain(start_torch, card):
    figures = start_torch("sys.modules['pynvml'] = None").run(GPU_CELL)
    row = only_row(figures)
    assert allocated(figures) == ((0, 256, 512), True)
    assert held(row) == ((0, 512, 512), "reserved", "no-nvml")
    assert (row["name"], row["capacity"], figures["notes"]) == ("Stand-in 8GB", 8192 * MB, [])


def test_counters_that_fail_cost_only_the_allocators_figures(start_torch, card):
    metered = start_torch(BREAKABLE)
    metered.run("u = g()")
    row = only_row(metered.run("is_broken = True"))
    assert readings(row["allocator"]) == (256, None, 256)
    assert "unspecified launch failure" in row["allocator"]["reason"]["detail"]
    assert row["driver"]["end"] / MB == CONTEXT + 256

    figures = metered.run("pass")
    assert only_row(figures)["allocator"] is None
    assert [note["code"] for note in figures["notes"]] == ["allocator-failed"]
    assert allocated(metered.run("is_broken = False")) == ((None, 256, 256), False)


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("", ((0, 256, 512), True)),
        ("torch.cuda.reset_peak_memory_stats(0)", ((0, 256, 256), False)),
    ],
)
def test_with_no_nvidia_driver_the_cell_that_imports_pytorch_is_measured(
    start_metered, on_cuda, card, ending, expected
):
    metered = start_metered(**on_cuda())
    metered.execute(
        "from cellmeter.probe.gpu.nvidia import driver; driver.has_nvidia_driver = lambda: False"
    )
    figures = metered.run(f"{GPU_SET_UP}\n{GPU_CELL}\n{ending}")
    assert allocated(figures) == expected
    assert held(only_row(figures))[1:] == ("reserved", "no-driver")


def test_waiting_children_and_a_full_card_with_pytorch(start_torch, driver, card):
    second = driver.add_card()
    metered = start_torch()
    figures = metered.run("u = g('cuda:1')", synchronizeGpu=True)
    assert (only_row(figures)["uuid"], figures["notes"]) == (second, [])

    # PyTorch's counters say nothing of what a child did between two samples.
    assert only_row(metered.run("pass"))["driver"]["exact"]
    row = only_row(metered.run("child = start_child(200, 1)"))
    assert (row["driver"]["end"] / MB, row["driver"]["exact"]) == (CONTEXT + 456, False)

    row = only_row(metered.fail("torch.empty(2**40, device='cuda:1')"))
    assert (row["out_of_memory"], row["holders"], row["allocator"]["end"]) == (True, [], 256 * MB)
    assert "out_of_memory" not in only_row(metered.fail("torch.empty(2**60, dtype=torch.int8)"))

    notes = metered.run("torch._C._cuda_synchronize = lambda: 1 / 0", synchronizeGpu=True)["notes"]
    assert notes == [{"code": "gpu-work-failed", "detail": "ZeroDivisionError: division by zero"}]


def test_rocm_has_pytorchs_figures_and_a_reason_of_its_own(start_metered, on_cuda, card):
    metered = start_metered(**on_cuda())
    metered.execute(OTHER_MAKE)
    figures = metered.run(f"{GPU_SET_UP}\ntorch.version.hip = '6.4'\n{GPU_CELL}")
    assert allocated(figures) == ((0, 256, 512), True)
    assert held(only_row(figures)) == ((0, 512, 512), "reserved", "amd-gpu")


def test_an_allocator_without_statistics_leaves_the_drivers_figures_and_no_note(start_torch, card):
    metered = start_torch(PLUGGABLE)
    for code in "torch.cuda.init(); address = cuda_malloc(256)", "pass":
        figures = metered.run(code)
        assert (only_row(figures)["allocator"], figures["notes"]) == (None, [])
        assert only_row(figures)["driver"]["end"] / MB == CONTEXT + 256

"""Every cell's peak is exact, and the user's code reads what it would without the meter."""

import random

import pytest
from support import MB
from support.cells import GPU_CELL, GPU_SET_UP
from support.cuda_runtime import CONTEXT
from support.records import allocated, change, held, only_row

RESET = "torch.cuda.reset_peak_memory_stats(0)"
WRAPPED = "hasattr(torch._C._cuda_memoryStats, '__wrapped__')"
TWIN_SET_UP = """
import torch
kept = {0: [], 1: []}
def block(card, size): return torch.empty(size * 2**20, dtype=torch.uint8, device=card)
def small(card): return [torch.empty(300, device=card) for _ in range(5)]
def reset(module, card): module.reset_peak_memory_stats(card)
def view():
    readers = torch.cuda.memory_stats, torch.accelerator.memory_stats
    stats = [dict(read(card)) for card in (0, 1) for read in readers]
    return repr([stats, torch.cuda.memory_summary(0), torch.cuda.max_memory_reserved(1)])
block(0, 32); block(1, 32);
"""
SWITCHES = [{}, {}, {}, {"enabled": False}, {"resetHighWaterMark": False}]


def random_cell(draw, kept):
    """Its code, and each card's start, end and peak in MB. `kept` has what the kernel keeps."""
    lines = ["views = []"]
    starts = {card: sum(sizes) for card, sizes in kept.items()}
    peaks = dict(starts)
    for _ in range(draw.randrange(6)):
        card, size = draw.randrange(2), 32 * draw.randint(1, 8)
        action = draw.choice(["keep", "spike", "spike", "drop", "reset", "other"])
        if action in ("keep", "spike") and len(kept[card]) < 8:
            peaks[card] = max(peaks[card], sum(kept[card]) + size)
            kept[card] += [size] * (action == "keep")
            tensor = f"block({card}, {size})"
            lines.append(f"kept[{card}].append({tensor})" if action == "keep" else tensor)
        elif action == "drop" and kept[card]:
            kept[card].pop()
            lines.append(f"kept[{card}].pop()")
        elif action == "reset":
            lines.append(f"reset(torch.{draw.choice(['cuda', 'accelerator'])}, {card})")
        else:
            totals = f"torch.cuda.reset_accumulated_memory_stats({card})"
            others = ["torch.cuda.empty_cache()", f"small({card})", "views.append(view())", totals]
            lines.append(draw.choice(others))
    readings = [(starts[card], sum(kept[card]), peaks[card]) for card in kept]
    return "\n".join([*lines, "pass"]), readings


def test_any_mix_of_cells_resets_and_switches_reads_as_in_a_bare_twin(start_torch_kernel, driver):
    driver.add_card(total=32768), driver.add_card(total=32768)
    bare, lab = start_torch_kernel().connect(), start_torch_kernel().front_end()
    for client, result in [(client, client.send(TWIN_SET_UP)) for client in (bare, lab)]:
        assert client.finish(result).reply["status"] == "ok"
    draw, kept, exact_cells = random.Random(14), {0: [], 1: []}, 0
    for _ in range(150):
        options = draw.choice(SWITCHES)
        lab.configure(**options)
        code, expected = random_cell(draw, kept)
        bare.run(code)
        result = lab.run(code)
        assert lab.evaluate("[*views, view()]") == bare.evaluate("[*views, view()]"), code
        if options.get("enabled", True):
            for row, sizes in zip(result.record["gpus"], expected, strict=True):
                allocator = row["allocator"]
                assert allocator["exact"] or options, code
                seen = [round(allocator[key] / MB) for key in ("start", "end", "peak")]
                assert seen[:2] == [*sizes[:2]], code
                assert seen[2] == sizes[2] if allocator["exact"] else seen[2] <= sizes[2], code
                exact_cells += allocator["exact"]
    assert exact_cells > 150


def test_cells_below_an_earlier_peak_are_exact(start_metered, on_cuda, card):
    metered = start_metered(**on_cuda())
    hidden = f"def hidden(): [g() for _ in range(4)]; {RESET}; g(); g()"
    # Even in the cell that imports PyTorch.
    assert allocated(metered.run(f"{GPU_SET_UP}\n{hidden}\nhidden()")) == ((0, 0, 1024), True)
    assert allocated(metered.run("hidden()")) == ((0, 0, 1024), True)
    metered.run("[g() for _ in range(8)]")
    assert change(only_row(metered.run(GPU_CELL))["allocator"]) == (256, 256)
    assert metered.evaluate("torch.cuda.max_memory_allocated()") == 2048 * MB

    # The driver's samples miss a cache that comes and goes at once.
    metered.run("torch.cuda.empty_cache()")
    row = only_row(metered.run("[g() for _ in range(4)]; torch.cuda.empty_cache()"))
    assert row["allocator"]["reserved_peak"] / MB == 1280
    assert held(row)[0] == (CONTEXT + 256, CONTEXT + 256, CONTEXT + 1280)

    overlapping = "from support.inside import meter; meter().gpu.start('unseen').finish()"
    assert allocated(metered.run(f"g(); {overlapping}")) == ((256, 256, 512), True)

    assert allocated(metered.run("g()", exactGpuPeaks=True)) == ((256, 256, 512), True)
    assert metered.evaluate("torch.cuda.max_memory_allocated()") == 512 * MB

    compiled = "torch.compile(lambda x: x * torch.cuda.max_memory_allocated(), backend='eager')"
    metered.run(f"result = {compiled}(torch.ones(1, dtype=torch.float64))")
    assert metered.evaluate("result.item()") == 512 * MB


def test_no_thread_of_ours_calls_into_pytorch(start_torch, card):
    metered = start_torch(
        """
import threading, torch
callers = set()
def noting(function):
    return lambda *arguments: callers.add(threading.get_ident()) or function(*arguments)
for name in "_cuda_memoryStats", "_cuda_hasPrimaryContext", "_cuda_isInBadFork":
    setattr(torch._C, name, noting(getattr(torch._C, name)))
torch.cuda.is_initialized = noting(torch.cuda.is_initialized)
"""
    )
    for _ in range(2):
        metered.run("u = g(); wait_for_sample()")
    assert metered.evaluate("callers == {threading.get_ident()}")


def test_with_resets_off_nothing_is_wrapped_and_only_proof_makes_a_peak_exact(
    start_metered, on_cuda, card
):
    metered = start_metered(**on_cuda())

    def run(code):
        return metered.run(code, resetHighWaterMark=False)

    assert allocated(run(f"{GPU_SET_UP}\n[g() for _ in range(4)]")) == ((0, 0, 1024), True)
    # Below the earlier peak, the running totals are the only proof.
    assert allocated(run("u = g()")) == ((0, 256, 256), True)
    figures = run("g()")
    assert allocated(figures) == ((256, 256, 256), False)
    assert only_row(figures)["allocator"]["resettable"]
    assert allocated(run(f"g(); {RESET}")) == ((256, 256, 256), False)
    assert not metered.evaluate(WRAPPED)


@pytest.mark.parametrize(
    "surprise",
    [
        "del torch._C._accelerator_resetPeakStats",
        (
            "real = torch._C._cuda_memoryStats\n"
            "torch._C._cuda_memoryStats = lambda index: {**real(index), 'peak_of_a_new_kind': 0}"
        ),
    ],
    ids=["functions", "results"],
)
def test_a_pytorch_that_is_not_as_expected_is_left_alone(start_torch, card, surprise):
    metered = start_torch(f"import torch\n{surprise}")
    metered.run("[g() for _ in range(4)]")
    allocator = only_row(metered.run(GPU_CELL))["allocator"]
    assert (allocator["exact"], allocator["reason"]["code"]) == (False, "peak-unshared")
    assert not metered.evaluate(WRAPPED)
    assert metered.evaluate("torch.cuda.max_memory_allocated()") == 1024 * MB


def test_lines_and_blocks_have_exact_peaks_of_their_own(start_torch_kernel, card):
    lab = start_torch_kernel().front_end()
    lab.run(f"{GPU_SET_UP}\nimport cellmeter; len([g() for _ in range(8)]); kept = g()")
    code = """del kept
len([g(), g(), g()])
kept = g()
with cellmeter.measure() as m: len([g(), g()])"""
    record = lab.run(code).record
    lines = sorted(record["lines"], key=lambda line: line["first"])
    sizes = [(line["gpu_needed"] / MB, line["gpu_consumed"] / MB) for line in lines]
    assert sizes == [(0, -256), (768, 0), (256, 256), (512, 0)]
    assert all(line["gpu_exact"] for line in lines)
    assert allocated(record) == ((256, 256, 768), True)
    assert only_row(record)["allocator"]["rise"] == 768 * MB
    assert lab.evaluate("m.gpus[0].needed, m.gpus[0].exact") == (512 * MB, True)
    assert lab.evaluate("torch.cuda.max_memory_allocated()") == 2048 * MB

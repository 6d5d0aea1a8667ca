"""What people read tells the tensors from the cache, the context and other libraries."""

import json
import re

import pytest
from support import MB, python_of
from support.cells import GPU_SET_UP
from support.cuda_runtime import CONTEXT
from support.driver import STRANGER

SET_UP = f"""{GPU_SET_UP}
from support.cuda_runtime import cuda_free, cuda_malloc
from support.driver import start_child
import cellmeter
def take(size): return torch.empty(size * 2**20, dtype=torch.uint8, device='cuda')
"""
# No block that is freed fits the next, so all stay in the cache.
GROWING = "for size in 2000, 2300, 2600: take(size)"


@pytest.fixture
def lab(start_torch_kernel, card):
    client = start_torch_kernel().front_end(text="on")
    client.run(SET_UP)
    return client


def remarks(result):
    return re.findall(r"^cellmeter: (.*)$", result.stdout, re.MULTILINE)


def test_a_notebook_runs_in_what_it_needs_at_least_and_not_in_less(workspace, driver, on_cuda):
    driver.add_card()
    need = CONTEXT + 500 + 2600
    driver.add_card(total=need + 2, reserved=0)
    driver.add_card(total=need - 2, reserved=0)
    kernel = [str(python_of("cuda")), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    workspace.add_kernelspec("cuda", kernel)
    take = SET_UP.splitlines()[-1]
    workspace.write(f"import torch\n{take}", "model = take(500)", GROWING)

    def run_on(card, status=0):
        variables = on_cuda(CUDA_VISIBLE_DEVICES=card)["env"]
        return workspace.run("--kernel", "cuda", status=status, **variables)

    def say(command, *options, status=0):
        return workspace.start(command, workspace.output, *options).finish(status).stdout

    run_on("0")
    assert (
        "and 3,400 MB ≈ 3.4 GB on its GPU (cell 3). "
        "With cache, its GPU held up to 7,700 MB (cell 3)."
    ) in " ".join(say("report").split())
    row = json.loads(say("report", "--format", "json"))[2]
    parts = "peak", "tensors", "tensors_peak", "cache", "other", "other_consumed"
    assert [row[f"gpu_{part}"] / MB for part in parts] == [7700, 500, 3100, 6900, CONTEXT, 0]
    failed = " ".join(say("check", "--max-gpu-peak", "6000MB", status=1).split())
    assert "Of that peak, 4,300 MB was cache. Without cache, it needs at least 3,400 MB." in failed
    run_on("1")
    assert re.search(
        r"raised OutOfMemoryError: CUDA out of memory\. Tried to allocate 2\.54 GiB\. "
        r".* (is free|in use|by PyTorch)\. GPU ran out of memory\. In use afterwards, "
        r"of 3,398 MB: tensors 500, context and other libraries 300\. ",
        run_on("2", status=1).last_line,
    )
    said = " ".join(say("report").split())
    assert "Cell 3 did not fit on its GPU of 3,398 MB, so how much it needs there" in said
    assert "GB on its GPU" not in said


def test_the_advice_names_the_traceback_that_fills_the_card(workspace, card, on_cuda):
    kernel = [str(python_of("cuda")), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    workspace.add_kernelspec("cuda", kernel)
    workspace.write(
        f"import torch\n{SET_UP.splitlines()[-1]}\nmodel = take(300)",
        "def step(size):\n    batch = take(size)\n    take(size)",
        "step(7000)",
        "step(400)",
    )
    workspace.run("--kernel", "cuda", "--allow-errors", **on_cuda()["env"])
    said = " ".join(workspace.start("report", workspace.output).finish(0).stdout.split())
    assert (
        "peaked at 7,700 MB in cell 4, where the card ran out. 7,300 MB was held before that cell "
        "began. The traceback of an earlier out-of-memory error held about 7,000 MB of that."
    ) in said


def test_what_others_take_beside_pytorch_is_shown_apart(lab):
    assert remarks(lab.run("u = g()")) == []  # the context is no other library's
    assert remarks(lab.run(GROWING)) == []
    line = (
        "GPU outside PyTorch: consumed {}, peaked ≥0 MB, by other libraries or child processes."
    ).format
    assert remarks(lab.run("other = cuda_malloc(400)")) == [line(400)]
    parts = "consumed", "tensors", "cache", "other", "other_consumed", "other_needed"
    sizes = lab.evaluate(f"[getattr(cellmeter.last().gpus[0], part) for part in {parts}]")
    assert [size / MB for size in sizes] == [0, 256, 6900, CONTEXT + 400, 400, 400]
    assert remarks(lab.run("cuda_free(other); torch.cuda.empty_cache()")) == [line(-400)]
    assert remarks(lab.run("child = start_child(1500)")) == [line("1,500")]


def test_an_experiment_says_what_its_gpu_figure_is_made_of(lab):
    text = lab.run("with cellmeter.experiment():\n    kept = take(768)\n    take(610)").stdout
    assert (
        "GPU:    1,678    1,378 MB ( 82.12%)\n"
        "On the GPU that is tensors 768, cache 610, context and other libraries 300 MB."
    ) in text


def test_reclaiming_is_advised_only_where_it_helps(lab, driver, card):
    def fail(code):
        return remarks(lab.run(code, status="error"))[-1]

    def reclaim():
        return sum(step["gpu"] for step in lab.call("reclaim")["steps"]) / MB

    driver.hold(card, 2000, STRANGER)
    lab.run("def step(size):\n    batch = take(size)\n    take(7000)")
    lab.run("model = take(3000)")
    said = fail("step(240)")
    assert re.fullmatch(
        r"GPU ran out of memory\. In use afterwards, of 8,192 MB: tensors 3,240, context and "
        rf"other libraries 300, other processes 2,[01]00\. "
        rf"Also on it: process {STRANGER} 2,000 MB\.",
        said,
    )
    assert reclaim() == 240
    assert "reclaim" not in fail("more = [take(1000) for _ in range(2)]; take(7000)")
    lab.run("del more; torch.cuda.empty_cache()")
    assert fail("step(2000)").endswith("`%cellmeter reclaim` frees about 2,000 MB.")
    assert reclaim() == 2000

    # What a graph has saved is in no frame's variables.
    lab.run(
        "def forward():\n    x = torch.ones(2**26, device='cuda', requires_grad=True)\n"
        "    while True: x = x.exp()"
    )
    promised = re.search(r"frees about ([\d,]+) MB", fail("forward()"))[1]
    assert int(promised.replace(",", "")) == reclaim() > 2000

    # Another library cannot draw on PyTorch's cache.
    lab.run("take(2000);")
    lab.run("%reset -f out")
    said = fail("raise RuntimeError('CUDA error: out of memory')")
    assert said.endswith("frees about 2,000 MB.")


def test_reclaiming_is_advised_for_what_earlier_failures_left(lab):
    # In a young kernel the collector's full pass comes soon, and in a real one seldom.
    lab.run("import gc; gc.disable(); model = take(300)")
    lab.run("def step(size):\n    batch = take(size)\n    take(7000)")
    for size, promised in (6000, 6000), (1000, 7000), (400, 7400), (400, 7400):
        result = lab.run(f"step({size})", status="error")
        assert remarks(result)[-1].endswith(f"`%cellmeter reclaim` frees about {promised:,} MB.")
        assert result.record["traceback_holds"]
    assert sum(step["gpu"] for step in lab.call("reclaim")["steps"]) == 7400 * MB
    # No variable explains these tensors either, but reclaiming would not free them.
    lab.run("torch.hidden = take(7000)")
    lab.run("typo", status="error")
    assert "reclaim" not in remarks(lab.run("take(7000)", status="error"))[-1]

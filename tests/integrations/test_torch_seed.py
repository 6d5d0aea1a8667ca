"""The seed reset, with the real PyTorch."""

from support import python_of

DRAW = """
import random, numpy as np, torch
torch.rand(1).item(), np.random.random(), random.random()
"""
EXPECTED = """(
    torch.rand(1, generator=torch.Generator().manual_seed({0})).item(),
    np.random.RandomState({0}).random_sample(),
    random.Random({0}).random(),
)"""


def test_pytorch_is_seeded_from_the_cell_that_first_imports_it(start_kernel):
    lab = start_kernel(python=python_of("frameworks")).front_end(seed=0)
    lab.run("import sys")
    assert lab.evaluate("[name for name in ('torch', 'numpy') if name in sys.modules]") == []

    first, second = lab.run(DRAW), lab.run(DRAW)
    assert first.value == second.value == lab.evaluate(EXPECTED.format(0))
    assert first.record["notes"] == []
    loaders = "[type(x).__name__ for x in (torch.__loader__, torch.__spec__.loader)]"
    assert lab.evaluate(loaders) == ["SourceFileLoader"] * 2

    lab.configure()
    assert lab.run(DRAW).value[0] != lab.run(DRAW).value[0]

"""The account of a card, from PyTorch's real allocator."""

from support import MB
from support.cells import GPU_SET_UP
from support.cuda_runtime import CONTEXT
from support.variables import noted, shares, survey

CELL = """
def take(size): return torch.empty(size * 2**20, dtype=torch.uint8, device='cuda')
kept = take(100); part = kept[:9]
class Hidden: tensor = take(40)
take(200); pass
"""


def test_a_card_adds_up_and_its_variables_are_noted(start_torch_kernel, card):
    lab = start_torch_kernel().front_end()
    lab.run(GPU_SET_UP)
    holdings = noted(lab, CELL)
    assert (shares(holdings), holdings["shares"][0]["device"]) == ({"kept part": 100}, "cuda:0")
    (gpu,) = survey(lab)["gpus"]
    assert (gpu["index"], sum(gpu["parts"].values())) == (0, gpu["total"])
    assert {name: size / MB for name, size in gpu["parts"].items() if size} == {
        "variables": 100,
        "other_tensors": 40,
        "cache": 200,
        "context": CONTEXT,
    }
    assert "40 MB    Tensors that no variable explains" in lab.run("%cellmeter variables").stdout

"""Reading CUDA_VISIBLE_DEVICES, for when CUDA itself cannot be asked."""

import pytest

from cellmeter.probe.gpu.nvidia.nvml import Card
from cellmeter.probe.gpu.nvidia.visible import visible_cards

ALIKE = [Card(f"GPU-{name}", "Alike", None, at) for at, name in enumerate(["aa1", "aa2", "bb"])]
UNLIKE = [ALIKE[0], Card("GPU-cc", "Faster", None, 1)]
SPLIT = [Card(f"MIG-{n}", "Split", None, 0, "GPU-dd", f"MIG-GPU-dd/{n}/0") for n in (1, 2)]


@pytest.mark.parametrize(
    ("cards", "setting", "expected"),
    [
        (ALIKE, None, [0, 1, 2]),
        (ALIKE, "", []),
        (ALIKE, "2, 0", [2, 0]),
        (ALIKE, "1,-1,0", [1]),
        (ALIKE, "1,3,0", [1]),
        (ALIKE, "0,1,0", []),
        (ALIKE, "GPU-b,GPU-aa1", [2, 0]),
        (ALIKE, "GPU-aa", []),
        (ALIKE, "GPU-bb,0", [2]),
        (SPLIT, "MIG-2", [1]),
        (SPLIT, "MIG-GPU-dd/2/0", [1]),
        (SPLIT, "GPU-dd", [0]),
        (SPLIT, "0", [0]),
    ],
)
def test_the_variable_selects_and_orders_the_cards(cards, setting, expected):
    visible = visible_cards(cards, {} if setting is None else {"CUDA_VISIBLE_DEVICES": setting})
    assert visible == ([cards[at] for at in expected], True)


@pytest.mark.parametrize(
    ("environ", "is_certain"),
    [
        ({}, False),
        ({"CUDA_VISIBLE_DEVICES": "1"}, False),
        ({"CUDA_VISIBLE_DEVICES": "1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, True),
        ({"CUDA_VISIBLE_DEVICES": "GPU-cc"}, True),
    ],
)
def test_among_unlike_cards_an_index_is_not_trusted(environ, is_certain):
    assert visible_cards(UNLIKE, environ).is_certain == is_certain

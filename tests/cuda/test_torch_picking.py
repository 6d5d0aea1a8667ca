"""Picking with PyTorch, and the example notebook."""

import pytest
from support.gpu_box import SET_UP, example_cells


@pytest.fixture
def in_box(box, on_cuda):
    return on_cuda(CELLMETER_LOCK_DIR=str(box.locks), CELLMETER_DEVICE=None)


def users_of(box, cards, pid):
    return [card for card in cards if str(pid) in box.driver.card(card)["processes"]]


@pytest.mark.parametrize(
    ("before", "device", "visible"),
    [("import torch", "cuda:0", "1"), ("import torch; torch.cuda.is_available()", "cuda:1", None)],
)
def test_a_tensor_lands_on_the_leased_card(box, in_box, start_metered, before, device, visible):
    cards = box.add_cards(1000, 0, 500)
    process = start_metered(**in_box)
    process.execute(f"{SET_UP}\n{before}\nlease = pick_gpu('6GB')")
    assert process.evaluate("lease.device, best_device(), visible()") == [device, device, visible]
    assert process.evaluate("torch._C._nn._parse_to(lease.device)[0].index == lease.index")
    process.execute("x = torch.empty(2**30, device=lease.device)")
    assert users_of(box, cards, process.evaluate("os.getpid()")) == [cards[1]]
    # The tensor's 4 GB count as the kernel's own even where the driver does not say so.
    box.driver.list_foreign_pids()
    assert process.evaluate("pick_gpu('7GB', timeout=0).uuid") == cards[1]


def test_the_example_runs_on_the_cards_that_nobody_has_locked(box, in_box, start_kernel):
    cards = box.add_cards(0, 1000, 500)
    box.process("pick_gpu()")
    client = start_kernel(**in_box).front_end()
    client.run(SET_UP)
    cells = example_cells()
    ((_, table),) = client.run(cells["list"]).outputs
    assert all(card in text for card in cards for text in table["data"].values())
    assert table["data"]["text/html"].startswith("<table>")
    for name in "pick", "model", "train":
        client.run(cells[name])
    assert client.evaluate("lease.uuids, model.device_ids") == ([cards[2], cards[1]], [0, 1])
    assert users_of(box, cards, client.evaluate("os.getpid()")) == cards[1:]
    client.run(cells["release"])
    assert client.evaluate("holders()") == [None, None]

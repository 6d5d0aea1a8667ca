"""CUDA's start under `guardAllocations`."""

from support import MB
from support.guarded import guarded_kernel, refused


def test_cuda_starts_and_a_full_card_is_not_the_guards_doing(driver, on_cuda):
    driver.add_card(total=8192)
    with guarded_kernel(**on_cuda()) as lab:
        taking = "torch.empty({} * 2**20, dtype=torch.uint8, device='cuda')"
        (gpu,) = lab.run(f"import torch\nx = {taking.format(2048)}").record["gpus"]
        assert gpu["allocator"]["end"] == 2048 * MB
        record = lab.run(taking.format(8192), status="error").record
        assert record["gpus"][0]["out_of_memory"]
        assert "refusal" not in record
        refused(lab, "torch.ones(2**29)")

"""The seed reset, with PyTorch's CUDA generators."""


def test_cudas_seed_is_queued_without_starting_it(start_torch_kernel, driver):
    driver.add_card()
    driver.add_card()
    lab = start_torch_kernel().front_end(seed=1)
    lab.run("import torch; from support.driver import cuda_has_started")
    lab.configure(seed=2)
    assert lab.run("torch.cuda.is_initialized(), cuda_has_started()").value == (False, False)

    seeds = "[generator.initial_seed() for generator in torch.cuda.default_generators]"
    assert lab.run(f"torch.cuda.init(); {seeds}").value == [2, 2]
    lab.configure(seed=3)
    assert lab.run(seeds).value == [3, 3]

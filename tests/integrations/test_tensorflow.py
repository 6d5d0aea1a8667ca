"""The real TensorFlow. On the CPU it can use the allocator that it uses on a card."""

import pytest
from support import MB, python_of
from support.records import readings

GPU_ALLOCATOR = {"TF_CPU_ALLOCATOR_USE_BFC": "true", "TF_ENABLE_ONEDNN_OPTS": "0"}
SET_UP = """
import importlib.util
from unittest import mock
from support.driver import use_gpu
from support.inside import meter, probe_module
def g(): return tf.ones((4096, 4096))
"""
READER = "probe_module('gpu.frameworks.tensorflow_pool')"
# Three cards, of which the first is hidden and the second is split in two.
CARDS = """
cards = [tf.config.PhysicalDevice(f"/physical_device:GPU:{n}", "GPU") for n in range(3)]
context = eager.context()
mock.patch.multiple(
    context,
    _physical_devices=context._physical_devices + cards,
    _visible_device_list=context._visible_device_list + cards[1:],
    _virtual_device_map={cards[1]: [tf.config.LogicalDeviceConfiguration(100)] * 2},
).start()
"""
FULL = (
    "raise tf.errors.ResourceExhaustedError(None, None, 'OOM when allocating tensor with shape[8]"
    " on /job:localhost/replica:0/task:0/device:GPU:{} by allocator GPU_bfc')"
)


def test_tensorflow_is_seeded_and_read_without_being_started(start_kernel, driver):
    cards = [driver.add_card() for _ in range(3)]
    kernel = start_kernel(python=python_of("frameworks"), env={**driver.env, **GPU_ALLOCATOR})
    lab = kernel.front_end(seed=3, exactGpuPeaks=True, synchronizeGpu=True)
    lab.run(SET_UP)
    if not lab.evaluate("bool(importlib.util.find_spec('tensorflow'))"):
        pytest.skip("TensorFlow has no CPU build for this system.")

    def allocator_of(code):
        record = lab.run(code).record
        assert record["notes"] == []
        (row,) = record["gpus"]
        assert (row["uuid"], row["driver"]["end"]) == (cards[0], 7000 * MB)
        allocator = row["allocator"]
        assert (allocator["framework"], allocator["reserved"]) == ("TensorFlow", None)
        return tuple(map(round, readings(allocator))), allocator["exact"], allocator["resettable"]

    imports = "import tensorflow as tf; from tensorflow.python.eager import context as eager"
    assert lab.run(f"{imports}\neager.global_seed()").value == 3
    assert lab.run("pass").record["notes"] == []
    assert not lab.evaluate("eager.context()._initialized")

    lab.run(f"{READER}.DEVICE_TYPE = 'CPU'")
    assert allocator_of("use_gpu(7000); u = g(); v = g(); del u") == ((0, 64, 128), True, False)
    unseen = "with meter().sampler._sampling: g()"
    assert allocator_of(f"{unseen}\npass") == ((64, 64, 128), True, False)
    lab.configure(seed=3)
    assert allocator_of(f"{unseen}\npass") == ((64, 64, 64), False, True)
    assert lab.evaluate("tf.config.experimental.get_memory_info('CPU:0')['peak']") >= 128 * MB

    draw = "float(tf.random.uniform(()))"
    assert lab.run(draw).value == lab.run(draw).value
    assert lab.run(draw).value == lab.run(f"tf.random.set_seed(3); {draw}").value

    def full_cards(code):
        rows = lab.run(code, status="error").record["gpus"]
        return [row["uuid"] for row in rows if row.get("out_of_memory")]

    assert full_cards("tf.ones((2**22, 2**22))") == []
    lab.run(f"{READER}.DEVICE_TYPE = 'GPU'\n{CARDS}")
    assert [full_cards(FULL.format(n)) for n in range(3)] == [[cards[1]], [cards[1]], [cards[2]]]

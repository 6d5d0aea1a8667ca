"""The seed reset, with each real library that has a global generator."""

import pytest
from support import python_of
from support.kernel import Kernel

JITTED = """import numba, numpy as np
draw, seed = numba.njit(lambda: np.random.random()), numba.njit(lambda n: np.random.seed(n))"""
# How to import it, to draw from it, and to seed it.
LIBRARIES = {
    "Polars": (
        "import polars as pl; from polars import set_random_seed",
        "pl.int_range(99, eager=True).shuffle().head(9).to_list()",
        "set_random_seed(7)",
    ),
    "Dask": ("import dask.array as da", "float(da.random.random(1)[0])", "da.random.seed(7)"),
    "SymPy": ("from sympy.core import random as sr", "sr.random()", "sr.seed(7)"),
    "Faker": ("from faker import Faker", "Faker().sha1()", "Faker.seed(7)"),
    "OpenCV": (
        "import cv2, numpy",
        "cv2.randu(numpy.zeros(2), 0, 1).tolist()",
        "cv2.setRNGSeed(7)",
    ),
    "Numba": (JITTED, "draw()", "seed(7)"),
    "MLX": ("import mlx.core as mx", "mx.random.uniform(shape=[2]).tolist()", "mx.random.seed(7)"),
    "PyTorch": ("import torch", "torch.rand(2).tolist()", "torch.manual_seed(7)"),
    "TensorFlow": (
        "import tensorflow as tf",
        "tf.random.uniform([2]).numpy().tolist()",
        "tf.random.set_seed(7)",
    ),
    "Keras": (
        "import keras",
        "keras.random.uniform([2]).numpy().tolist()",
        "keras.utils.set_random_seed(7)",
    ),
}


@pytest.fixture(scope="module")
def lab():
    kernel = Kernel(python=python_of("frameworks"))
    yield kernel.front_end()
    kernel.close()


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_library_is_seeded_then_fresh_and_keeps_the_users_seed(lab, library):
    load, draw, seed = LIBRARIES[library]
    package = load.split()[1].split(".")[0].strip(",")
    if not lab.evaluate(f"bool(__import__('importlib.util').util.find_spec({package!r}))"):
        pytest.skip(f"{package} is not installed.")
    lab.configure(seed=2**32 - 1)
    first = lab.run(f"{load}\n{draw}")
    assert first.record["notes"] == []
    seeded = lab.run(draw).value
    assert lab.run(draw).value == seeded
    if library != "Keras":  # whose import draws from Python's generator
        assert first.value == seeded
    assert library in lab.run("%cellmeter status").stdout

    lab.configure()
    assert lab.run(draw).value != seeded
    users = lab.run(f"{seed}\n{draw}, {draw}").value

    lab.configure(seed=1)
    lab.run(f"{seed}\n{draw}")
    lab.configure()
    assert lab.run(draw).value == users[1]

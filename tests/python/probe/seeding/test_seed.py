import random

import numpy as np
import pytest

DRAW = "import random, numpy as np\nrandom.random(), np.random.random()"


def draws_with(seed):
    return random.Random(seed).random(), np.random.RandomState(seed).random_sample()


@pytest.mark.parametrize("seed", [0, 42, 2**32 - 1])
def test_each_cell_starts_from_the_seed(kernel, seed):
    lab = kernel.front_end(seed=seed)
    for code in DRAW, f"# another cell\n{DRAW}":
        result = lab.run(code)
        assert result.value == draws_with(seed)
        assert (result.start["seed"], result.record["seed"]) == (seed, seed)
        assert result.record["seed_mode"] == "same"


def test_the_reset_overrides_an_earlier_cells_seed_but_not_the_cells_own(kernel):
    lab = kernel.front_end(seed=1)
    own = "import random, numpy as np; random.seed(2); np.random.seed(2)"
    assert lab.run(f"{own}\n{DRAW}").value == draws_with(2)
    assert lab.run(DRAW).value == draws_with(1)


def test_a_nested_cell_is_not_reseeded(kernel):
    code = (
        "import random\na = random.random(); get_ipython().run_cell('pass'); a != random.random()"
    )
    assert kernel.front_end(seed=1).run(code).value


def test_per_cell_each_cell_repeats_itself_and_differs_from_others(kernel):
    lab, other = (kernel.front_end(seed=0, seedMode="perCell") for _ in range(2))
    first = lab.run(DRAW, cell_id="a")
    assert (first.record["seed"], first.record["seed_mode"]) == (0, "perCell")
    assert other.run(DRAW.replace("\n", "\r\n") + "\n", cell_id=None).value == first.value
    assert lab.run(f"# another cell\n{DRAW}", cell_id="a").value != first.value
    lab.configure(seed=1, seedMode="perCell")
    assert lab.run(DRAW, cell_id="a").value != first.value


def test_a_library_first_imported_in_the_cell_is_seeded_and_left_clean(start_kernel):
    lab = start_kernel().front_end(seed=7)
    finders = lab.evaluate("len(__import__('sys').meta_path)")
    lab.run("import importlib.util, sys, numpy")
    assert not lab.evaluate("'numpy.random' in sys.modules")

    assert lab.run(f"importlib.util.find_spec('numpy.random')\n{DRAW}").value == draws_with(7)
    loaders = "[type(x).__name__ for x in (np.random.__loader__, np.random.__spec__.loader)]"
    assert lab.evaluate(loaders) == ["SourceFileLoader"] * 2
    assert lab.evaluate("len(sys.meta_path)") == finders


def test_a_library_that_is_not_installed_fails_to_import_as_usual(kernel):
    code = """
import sys
from unittest import mock
with mock.patch.object(sys, "path", []):
    import torch
"""
    result = kernel.front_end(seed=1).run(code, status="error")
    assert (result.reply["evalue"], result.record["notes"]) == ("No module named 'torch'", [])


def test_a_generator_that_cannot_be_seeded_is_noted_and_the_rest_are(kernel):
    lab = kernel.front_end(seed=1)
    lab.run("import sys, types; sys.modules['torch'] = types.ModuleType('torch')")
    try:
        result = lab.run(DRAW)
    finally:
        lab.run("del sys.modules['torch']")
    assert result.value == draws_with(1)
    (note,) = [note for note in result.record["notes"] if note["code"] == "seed-failed"]
    assert note["detail"].startswith("torch: AttributeError")


@pytest.mark.parametrize("seed", [-1, 2**32, 1.5, True, "1"], ids=repr)
def test_a_seed_out_of_range_is_refused(lab, seed):
    lab.run("%cellmeter seed 5")
    reply = lab.call("set", options={"layout": "compact", "seed": seed})
    assert reply["refused"]
    assert "from 0 to 4294967295" in reply["error"]
    assert lab.configure()["code_options"] == {"seed": 5}


def test_cupy_is_seeded_on_each_device_without_making_a_generator(start_kernel):
    lab = start_kernel(env={"CUPY_SEED": "99"}).front_end(seed=5)
    lab.run("import os; from support import cupy_model as cupy; cupy.install()")
    assert lab.run("list(cupy._random_states)").value == []
    for _ in range(2):  # the first run makes the generators
        assert lab.run("cupy.draw(0), cupy.draw(1)").value == (draws_with(5)[0],) * 2
    assert lab.evaluate("os.environ['CUPY_SEED']") == "99"
    lab.run("os.environ['CUPY_SEED'] = '7'")
    assert lab.evaluate("os.environ.pop('CUPY_SEED')") == "7"
    assert lab.run("pass").record["notes"] == []
    assert not lab.evaluate("'CUPY_SEED' in os.environ")

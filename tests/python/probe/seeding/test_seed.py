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
    lab.run("%cellmeter seed off")
    assert lab.run("cupy.draw(0)").value != draws_with(5)[0]
    lab.run("%cellmeter seed 5")
    lab.run("cupy.random.seed(6)\n%cellmeter seed off")
    assert lab.run("cupy.draw(0)").value == draws_with(6)[0]


ENDINGS = {
    "the magic": lambda lab: lab.run("%cellmeter seed off"),
    "the toolbar": lambda lab: lab.configure(),
    "cellmeter off": lambda lab: lab.configure(seed=1, enabled=False),
}


@pytest.mark.parametrize("end", ENDINGS.values(), ids=ENDINGS)
@pytest.mark.parametrize("drawn", [0, 100_000])
def test_the_draws_after_a_seed_are_fresh(kernel, end, drawn):
    lab, seen = kernel.front_end(), []
    for _ in range(2):
        lab.run("%cellmeter reset")
        lab.configure(seed=1)
        lab.run(f"import random, numpy as np; np.random.rand({drawn}); random.randbytes({drawn});")
        end(lab)
        seen += lab.run(DRAW).value
    assert len(set(seen)) == 4


def test_a_seed_that_the_user_set_since_stays(kernel):
    lab = kernel.front_end(seed=1)
    lab.run("import random, numpy as np; np.random.seed(2); np.random.rand(1000);")
    lab.configure()
    python, numpy = lab.run(DRAW).value
    assert numpy == np.random.RandomState(2).rand(1001)[-1]
    assert python != draws_with(1)[0]


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("%cellmeter seed 1", "%cellmeter seed off"),
        (
            "import cellmeter; exp = cellmeter.IPyExperimentsCPU(False, cl_set_seed=1)",
            "exp.finish()",
        ),
    ],
)
def test_the_same_seed_stays_if_the_user_sets_it_after_the_end(lab, start, end):
    lab.run(start)
    lab.run(end)
    assert lab.run(DRAW).value != draws_with(1)
    lab.run(start)
    lab.run(f"{end}\nrandom.seed(1); np.random.seed(1)")
    assert lab.run(DRAW).value == draws_with(1)


def test_status_lists_what_the_seed_reached(lab):
    assert "from the next cell" in lab.run("%cellmeter seed 1\n%cellmeter").stdout
    assert "has reached: random, NumPy." in lab.run("import numpy.random\n%cellmeter").stdout
    assert "The seed" not in lab.run("%cellmeter seed off\n%cellmeter").stdout


def test_seeding_calls_no_patch_of_random(start_kernel):
    lab = start_kernel().front_end()
    lab.run("import random; from unittest import mock; names = 'seed', 'getstate', 'Random'")
    lab.run("patches = [mock.patch.object(random, name).start() for name in names]")
    lab.configure(seed=1)
    assert lab.run("random.random()").value == draws_with(1)[0]
    lab.configure()
    assert lab.run("[patch.mock_calls for patch in patches]").value == [[], [], []]

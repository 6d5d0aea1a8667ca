"""The list of variables with PyTorch, Polars and Arrow, and on the oldest Python."""

import pytest
from support import MB, python_of
from support.kernel import Kernel
from support.variables import lift_deadline, listed, megabytes, noted, shares, survey

SET_UP = "import numpy as np, pandas as pd, polars as pl, pyarrow as pa, torch\nN = 2**20"


@pytest.fixture(scope="module")
def client():
    kernel = Kernel(python_of("frameworks"), with_package=False)
    yield kernel.front_end()
    log = kernel.log
    kernel.close()
    assert "panicked" not in log


@pytest.fixture
def lab(client):
    client.run(f"%reset -f\n{SET_UP}")
    return client


CASES = {
    "shared storage": (
        "v = torch.ones(N)[:9]; t = v._base; d = t.detach(); n = t.numpy()",
        {"t": 4},
    ),
    "a slice alone": ("v = torch.ones(N)[:9]", {"v": 4}),
    "borrowed from NumPy": ("a = np.ones(N); t = torch.from_numpy(a); p = pa.array(a)", {"a": 8}),
    "a gradient": ("w = torch.ones(N, requires_grad=True); (w * 2).sum().backward()", {"w": 8}),
    "sparse": (
        "coo = torch.ones(N).to_sparse(); csr = torch.ones(2, N).to_sparse_csr().clone()",
        {"coo": 12, "csr": 24},
    ),
    "meta": ("m = torch.ones(N, device='meta')", {}),
    "a model and its optimizer": (
        (
            "model = torch.nn.Linear(1024, 1024); adam = torch.optim.Adam(model.parameters())\n"
            "model(torch.ones(1024)).sum().backward(); adam.step()"
        ),
        {"model": 8, "adam": 8},
    ),
    "Arrow": ("t = pa.table({'a': np.ones(N)}); c = t['a']; top = t.slice(0, 9)", {"t": 8}),
    "an Arrow slice alone": ("top = pa.array(range(N))[:9]", {"top": 8}),
    "an Arrow dictionary": ("d = pa.array(['x' * 2 * N] * 3).dictionary_encode()", {"d": 2}),
    "pandas on Arrow": (
        "df = pd.DataFrame({'s': ['x' * 1016] * 4096}, dtype='string[pyarrow]'); s = df['s']",
        {"df": 4},
    ),
    "Polars": (
        (
            "df = pl.DataFrame({'a': range(N)}); c = df['a']; top = df.head(); n = c.to_numpy()\n"
            "more = [df.with_columns(b=pl.col('a').cast(pl.Int32))]"
        ),
        {"df": 8, "more": 4},
    ),
    "Polars strings": ("s = pl.Series(['x' * 1008] * 4096); twin = s.alias('b')", {"s": 4}),
}


@pytest.mark.parametrize(("code", "expected"), CASES.values(), ids=CASES)
def test_memory_is_counted_once(lab, code, expected):
    entries = listed(lab, code)
    assert megabytes(entries) == expected
    assert not any(entries[name]["estimated"] for name in expected)


def test_shapes_and_devices(lab):
    code = """
t = torch.ones(2, 3); arrow = pa.table({'a': [1, 2]}); polars = pl.DataFrame({'a': [1, 2, 3]})
model = torch.nn.Sequential(torch.nn.Linear(100, 10), torch.nn.Linear(10, 1, device='meta'))
"""
    entries = listed(lab, code)
    assert {name: entry["shape"] for name, entry in entries.items()} == {
        "N": None,
        "t": "2 × 3 float32",
        "arrow": "2 × 1",
        "polars": "3 × 1",
        "model": "1,021 parameters",
    }
    assert entries["model"]["device"] == "cpu, meta"


def test_polars_columns_without_addresses_are_estimates(lab):
    code = """
df = pl.DataFrame({'a': range(N)}).select(pl.concat_list('a')); twin = df.clone()
odd = pl.DataFrame({'o': [object()], 'c': pl.Series(['a'], dtype=pl.Categorical), 'n': [None]})
"""
    entries = listed(lab, code)
    assert megabytes(entries) == {"df": 16}
    assert (entries["df"]["estimated"], entries["odd"]["estimated"]) == (True, True)


def test_no_subclass_mode_or_extension_type_is_asked(start_kernel):
    lab = start_kernel(python=python_of("frameworks")).front_end()  # the type would stay
    lab.run(SET_UP)
    code = """
calls = []
def note(*_, **__): calls.append(1)
class Spy(torch.Tensor): pass
class Mode(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        return note() or function(*args, **kwargs or {})
class Net(torch.nn.Linear): parameters = named_parameters = modules = note
class Unit(pa.ExtensionType):
    def __arrow_ext_serialize__(self): return b''
    def __arrow_ext_class__(self): return note() or pa.ExtensionArray
    @classmethod
    def __arrow_ext_deserialize__(cls, *_): return note() or cls(pa.float64(), 'unit')
t = torch.ones(N).as_subclass(Spy); net = Net(512, 1024)
table = pa.table({'a': Unit(pa.float64(), 'unit').wrap_array(pa.array(np.ones(N)))})
column = pa.chunked_array([Unit(pa.float64(), 'unit').wrap_array(pa.array(np.ones(2 * N)))])
Spy.__torch_function__ = classmethod(note)
mode = Mode().__enter__(); calls.clear()
"""
    entries = listed(lab, code)
    calls = lab.evaluate("len(calls), mode.__exit__(None, None, None)")[0]
    assert (calls, megabytes(entries)) == (0, {"t": 4, "net": 2, "table": 8, "column": 16})


def test_a_graph_is_blamed_on_the_traceback_and_a_variable_is_not(lab):
    lift_deadline(lab, "memory.traceback_hint")
    graph = """
def step():
    loss = (torch.ones(16 * N) * torch.ones(1, requires_grad=True)).sum()
    1 / 0
step()
"""
    assert lab.run(graph, status="error").record["traceback_holds"]
    code = "x = torch.ones(32 * N); torch.nn.Linear(2, 2)(x)"
    assert not lab.run(code, status="error").record["traceback_holds"]


def test_the_oldest_python(start_kernel):
    lab = start_kernel(python=python_of("oldest"), with_package=False).front_end()
    lift_deadline(lab, "memory.traceback_hint")
    lab.run("class A: pass\na = A(); a.data = {'k': [b'x' * 2**21]}\ndef f(own): 1 / 0")
    assert lab.run("f(b'x' * 2**26)", status="error").record["traceback_holds"]
    reply = survey(lab)
    assert [(each["names"], each["size"] // MB) for each in reply["variables"]] == [(["a"], 2)]
    assert reply["traceback"]["size"] // MB == 64
    code = "import json; big = b'x' * 2**27; json.loads('x')"
    assert not lab.run(code, status="error").record["traceback_holds"]


def test_reclaim_empties_the_pool_that_arrow_keeps(lab):
    lab.call("reclaim")
    before = lab.run("pass").record["cpu"]["end"]
    doubled = "[pc.multiply(part, 2) for part in [pa.array(np.ones(N))] * 50]"
    held = lab.run(f"import pyarrow.compute as pc; parts = {doubled}").record["cpu"]["end"]
    assert held - before > 380 * MB
    lab.run("del parts")
    lab.call("reclaim")
    assert lab.run("pass").record["cpu"]["end"] - before < 40 * MB


@pytest.mark.parametrize("python", ["oldest", "bare"])
def test_references_are_counted_rightly_on_other_pythons(start_kernel, python):
    lab = start_kernel(python=python_of(python), with_package=False).front_end()
    lab.run("def mb(size): return b'x' * size * 2**20\nclass Box: kept = mb(4)")
    code = "a = mb(2); box = Box(); box.items = [a, {'k': mb(3)}]; kept = Box.kept"
    assert shares(noted(lab, code)) == {"a box": 2, "box": 3, "kept ?": 4}
    assert round(survey(lab)["parts"]["variables"] / MB) == 9

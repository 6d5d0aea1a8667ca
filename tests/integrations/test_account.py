"""The account of a kernel's memory, with the libraries that people use."""

import pytest
from support import MB, python_of
from support.kernel import Kernel
from support.variables import lift_deadline, noted, shares, survey

SET_UP = "import cellmeter, numpy as np, pandas as pd, polars as pl, torch\nN = 2**20"


@pytest.fixture(scope="module")
def client():
    kernel = Kernel(python_of("frameworks"))
    client = kernel.front_end()
    lift_deadline(client, "memory.variables")
    yield client
    kernel.close()


@pytest.fixture
def lab(client):
    client.run(f"%reset -f\n{SET_UP}")
    return client


def account(lab, code):
    lab.run(f"{code}\npass")
    reply = survey(lab)
    assert sum(reply["parts"].values()) == reply["total"]
    assert min(reply["parts"].values()) >= 0
    return reply, {entry["names"][0]: entry for entry in reply["variables"]}


def named(reply, kind):
    found = [each for each in reply["named"] if each["kind"] == kind]
    return {each["name"]: (each["part"], round(each["size"] / MB)) for each in found}


def test_frames_that_share_columns_say_what_each_frees(lab):
    code = "df = pd.DataFrame({'a': np.ones(N)}); more = df.assign(b=np.ones(N)); twin = more"
    lab.run(f"{code}\nalone = df.assign(c=np.ones(N))")
    figures = "[(v.name, v.size >> 20, v.frees >> 20, sorted(v.shared_with)) for v in found[:4]]"
    lab.run("found = cellmeter.variables().variables")
    assert sorted(lab.evaluate(figures)) == [
        ("alone", 16, 8, ["df", "more", "twin"]),
        ("df", 8, 0, ["alone", "more", "twin"]),
        ("more", 16, 0, ["alone", "df", "twin"]),
        ("twin", 16, 0, ["alone", "df", "more"]),
    ]
    text = lab.run("%cellmeter variables").stdout
    assert "16 MB  alone (DataFrame, 1048576 × 2); del frees 8 MB; shares with " in text


def test_outputs_and_the_traceback_are_parts_and_unseen_holders_leave_frees_unknown(lab):
    lab.run("np.ones(N)[:1]")
    lab.run("def fail(own): 1 / 0\nfail(np.ones(2 * N))", status="error")
    reply, found = account(lab, "x = np.ones(3 * N)\nclass Keeper: kept = x")
    parts = [round(reply["parts"][name] / MB) for name in ("outputs", "traceback", "variables")]
    assert (parts, found["x"]["frees"]) == ([8, 16, 24], None)


def test_only_graphs_that_keep_tensors_are_named(lab):
    code = """
model = torch.nn.Sequential(torch.nn.Linear(8, 1024), torch.nn.ReLU())
val = [model(torch.ones(1024, 8)).sum() for _ in range(5)]
loss = model(torch.ones(8)).sum(); loss.backward()"""
    _, found = account(lab, code)
    assert [name for name, entry in found.items() if entry["graphs"]] == ["val"]
    assert found["val"]["frees"] is None
    assert "val (list, 5 items); holds autograd graphs" in lab.run("%cellmeter variables").stdout


def test_a_graph_casts_doubt_only_on_what_it_has_saved(lab):
    code = "w = torch.ones(1, requires_grad=True); x = torch.ones(N); other = torch.ones(2 * N)"
    assert shares(noted(lab, f"{code}\nloss = (w * x[:]).sum()")) == {"x ?": 4, "other": 8}
    assert shares(noted(lab, "loss.backward()")) == {"x": 4, "other": 8}


def test_untouched_pages_are_not_counted(lab):
    reply, found = account(lab, "z = np.zeros(900 * 2**17); a = np.ones(N)")
    assert (reply["variables"][0]["names"], found["z"]["reaches"] < 5 * MB) == (["a"], True)


COLUMNS = """
rare, tenths = np.zeros(N, int), np.ones(N)
rare[12345], tenths[12345] = 2**40, 0.1
data = {'small': np.arange(N) % 100, 'rare': rare, 'halves': np.arange(N) / 2, 'tenths': tenths,
        'city': ['Amsterdam', 'Bern'] * (N // 2), 'key': list(map(str, range(N)))}
"""


@pytest.mark.parametrize(
    ("library", "types", "narrow", "size"),
    [
        ("pd", ["int8", "float32", "category"], "df.astype(T)", "{}.memory_usage(deep=True).sum()"),
        ("pl", ["Int8", "Float32", "Categorical"], None, None),
    ],
)
def test_a_smaller_type_is_offered_only_where_it_loses_nothing(lab, library, types, narrow, size):
    _, found = account(lab, f"{COLUMNS}df = {library}.DataFrame(data); del data, rare, tenths")
    offered = {each["name"]: each["narrower"] for each in found["df"]["columns"] if each["saving"]}
    assert offered == dict(zip(["small", "halves", "city"], types))
    if narrow:
        lab.run(f"T = {offered}")
        saved = lab.evaluate(f"int({size.format('df')} - {size.format(narrow)})")
        assert found["df"]["narrowing"] == pytest.approx(saved, rel=0.05)


def test_a_record_has_the_likely_saving_and_a_lazy_frame_casts_doubt(lab):
    holdings = noted(lab, "df = pl.DataFrame({'a': pl.int_range(N, eager=True) % 9})")
    assert (holdings["variables"][0]["narrowing"], shares(holdings)) == (7 * MB, {"df": 8})
    assert shares(noted(lab, "plan = df.lazy()")) == {"df ?": 8}


def test_free_pages_are_about_what_reclaiming_gives(lab):
    code = "cellmeter.reclaim(); text = [pd.Series(['x' * 1000] * 2**12) + 'y' for _ in range(64)]"
    reply, _ = account(lab, f"{code}\ndel text[::2]")
    gave = lab.call("reclaim", steps=["free-pages"])["steps"][0]["cpu"]
    # Arrow may give pages back by itself in between.
    assert reply["parts"]["free"] >= gave * 0.8 - 16 * MB
    assert survey(lab)["parts"]["free"] < 32 * MB


def test_files_shared_memory_and_caches_are_named(lab, tmp_path):
    path = str(tmp_path / "numbers")
    code = f"""
import functools
from multiprocessing.shared_memory import SharedMemory
mapped = np.memmap({path!r}, 'u1', 'w+', shape=8 * N); mapped[:] = 1
shared = SharedMemory(create=True, size=6 * N); shared.buf[:] = bytes(6 * N)
load = functools.lru_cache(lambda n: np.ones(n)); load(N)
class Loader:
    @functools.cache
    def load(self): return np.ones(2 * N)
Loader().load()"""
    reply, _ = account(lab, code)
    name = lab.evaluate("shared.name")
    lab.run("shared.close(); shared.unlink()")
    assert named(reply, "file")[path] == ("mapped", 8)
    assert named(reply, "shared-memory") == {f"/dev/shm/{name}": ("rest", 6)}
    assert named(reply, "cache") == {"load": ("variables", 8), "Loader.load": ("rest", 16)}


def test_workers_a_database_and_figures_are_named_and_left_as_they_were(lab):
    code = """
import duckdb, joblib, matplotlib
matplotlib.use('agg')
import matplotlib.pyplot as plt
joblib.Parallel(2)(joblib.delayed(abs)(n) for n in range(4))
con = duckdb.connect(); con.execute('create table t as select random() from range(2000000)')
con.execute('select 7')
for _ in range(2): plt.figure().gca().imshow(np.ones((1024, 1024)))"""
    reply, _ = account(lab, code)
    by_kind = {each["kind"]: each for each in reply["named"]}
    assert lab.evaluate("con.fetchall(), plt.close('all')") == ([(7,)], None)
    assert (by_kind["joblib"]["count"], by_kind["figures"]["count"]) == (2, 2)
    assert 0 < by_kind["joblib"]["size"] <= reply["parts"]["children"]
    assert named(reply, "duckdb") == {"con": ("rest", pytest.approx(18, abs=5))}
    assert by_kind["figures"]["size"] == pytest.approx(18 * MB, abs=3 * MB)

"""The variables that a run's record notes."""

import pytest
from support.variables import noted, shares

SET_UP = "import numpy as np, pandas as pd, sys\ndef mb(size): return np.ones(size * 2**17)"


@pytest.fixture
def lab(lab):
    lab.run(SET_UP)
    lab.call("reclaim", steps=["traceback", "outputs"])
    return lab


def test_only_a_large_change_or_a_del_is_noted_and_only_if_wanted(lab):
    runs = ["a = 1; del a", "pass", "a = mb(80)", "b = mb(40)", "c = mb(40)"]
    assert ["holdings" in lab.run(code).record for code in runs] == [True, False, True, False, True]
    lab.run("%cellmeter listVariables off")
    record = lab.run("del a").record
    lab.run("%cellmeter reset")
    assert "holdings" not in record


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("df = raw.rename(columns={'a': 'b'})", {"df raw": 80}),
        ("y = raw.a.to_numpy()", {"raw y": 80}),
        ("kept.append(raw)", {"kept raw": 80}),
        ("raw[:5]", {"raw Out": 80}),
        ("mean = raw.a.mean(); some = raw.iloc[[1, 2]].copy(); raw.shape", None),
    ],
)
def test_a_run_that_takes_nothing_is_noted_if_it_gives_memory_another_holder(lab, code, expected):
    lab.run("kept = []; raw = pd.DataFrame({'a': mb(80)}, copy=False)")
    holdings = lab.run(code).record.get("holdings")
    assert (holdings and shares(holdings)) == expected


SHARES = {
    "aliases and views": ("a = mb(8); b = a; v = a[:9]; c = mb(4)", {"a b v": 8, "c": 4}),
    "frames with a column in common": (
        "df = pd.DataFrame({'a': mb(8)}); more = pd.DataFrame({'a': df.a, 'b': mb(8)}, copy=False)",
        {"df more": 8, "more": 8},
    ),
    "a model": ("class M: pass\nm = M(); x = m.x = mb(8); m.own = mb(2)", {"m x": 8, "m": 2}),
    "a closure": ("x = mb(8); f = (lambda held: lambda: held)(x)", {"f x": 8}),
    "a cache": ("import functools\nf = functools.lru_cache(mb); x = f(8)", {"f x": 8}),
    "a dictionary": ("d = {n: mb(n) for n in (2, 3)}; last = d[3]", {"d": 2, "d last": 3}),
    "a cycle": ("a = [mb(2)]; b = [a, mb(3)]; a.append(b)", {"a b": 5}),
    "a class": ("x = mb(8)\nclass Keeper: kept = x", {"x ?": 8}),
    "untouched pages": (
        "z = np.zeros(900 * 2**17); z[:2**23] = 1",
        {"z": pytest.approx(64, abs=4)},
    ),
    "pages that were only read": ("z = np.zeros(2**24); z.sum(); a = mb(64); a[:] = 0", {"a": 64}),
    "a mapped file": ("m = np.memmap('m', 'u1', 'w+', shape=2**23); m[:] = 1", {}),
    "small objects": ("n = list(map(float, range(2**20)))", {"n": 8, "n ?": 24}),
}


@pytest.mark.parametrize(("code", "expected"), SHARES.values(), ids=SHARES)
def test_memory_is_shared_out_by_its_holders(lab, code, expected):
    assert shares(noted(lab, code)) == expected


def test_a_displayed_result_is_a_holder(lab):
    lab.run("a = mb(8)\na[:5]")
    assert shares(noted(lab, "pass")) == {"a Out": 8}
    assert shares(noted(lab, "del a")) == {"Out": 8}
    assert shares(lab.run("b = mb(4); c = 0; del c\nb").record["holdings"]) == {
        "Out": 8,
        "b Out": 4,
    }


def test_only_what_is_new_has_grown(lab):
    noted(lab, "old = mb(8); items = [mb(2)]")
    variables = noted(lab, "view = old[:5]; items.append(mb(3)); new = [old, mb(4)]")["variables"]
    grown = {each["name"]: round(each.get("grew", 0) / 2**20) for each in variables}
    assert grown == {"old": 0, "view": 0, "items": 3, "new": 4}


def test_noting_keeps_nothing_alive(lab):
    noted(lab, "import gc, weakref\ngc.disable(); a = [mb(8)]; r = weakref.ref(a[0])")
    lab.run("a = None; gone = r() is None; gc.enable()")
    assert lab.evaluate("gone")


def test_a_frame_that_keeps_a_write_from_an_array_is_not_plain(lab):
    def is_plain(code):
        return {each["name"]: each["plain"] for each in noted(lab, code)["variables"]}["raw"]

    assert is_plain(
        "raw = pd.DataFrame({'a': mb(4), 'b': mb(4), 'n': pd.array(mb(4), 'Int64')})\n"
        "raw['t'] = raw.n.astype('int64').astype('M8[s]'); raw['b'] = 0.5\n"
        "df = raw.rename(columns=str); column = df.a; by_time = df.set_index('t')"
    )
    assert not is_plain("class Model: pass\nmodel = Model(); model.X = df.a.to_numpy()")

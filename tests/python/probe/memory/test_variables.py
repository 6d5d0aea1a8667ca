"""What holds memory now."""

import pytest
from support import MB
from support.variables import listed, megabytes, survey

SET_UP = "import numpy as np, pandas as pd, sys\ndef mb(size): return b'x' * (size * 2**20)"
SPIES = """
import collections
calls = []
HOOKS = '''sizeof len iter getattr getattribute getitem repr str eq hash bool reversed index
    array_finalize array_function instancecheck subclasscheck'''.split()
def spying(base):
    def hook(name):
        def call(*arguments, **keywords):
            if armed: calls.append(name)
            return getattr(base, name)(*arguments, **keywords)
        return call
    found = {f"__{n}__": hook(f"__{n}__") for n in HOOKS if hasattr(base, f"__{n}__")}
    for name in "__class__", "nbytes", "base", "keys", "values", "items":
        found[name] = property(lambda _, name=name: armed and calls.append(name))
    return found
armed = False
Meta = type("Meta", (type,), spying(type))
def spy(base): return Meta("Spy", (base,), spying(base))
plain = spy(object)(); plain.data = mb(2)
items = spy(list)([mb(3)])
long_items = spy(list)([0] * 2000); long_items.data = mb(4)
table = spy(dict)(key=mb(5))
queue = spy(collections.deque)([mb(6)])
raw = spy(bytes)(mb(7))
array = np.ones(2**20).view(spy(np.ndarray))
members = spy(set)([mb(9)])
class Frame(pd.DataFrame):
    shape = __len__ = __sizeof__ = memory_usage = property(lambda _: calls.append("frame"))
frame = Frame(np.ones((2**17, 10)))
stream = (each for each in [mb(11)])
Unused = spy(object)
armed = True
"""


@pytest.fixture
def lab(lab):
    lab.run(SET_UP)
    lab.call("reclaim", steps=["traceback"])
    return lab


def test_only_the_users_data_is_listed_with_aliases_as_one(lab):
    lab.run("small = [1, 2]; x = np.ones((4096, 1024)); y = x\nclass Mine: pass\nsmall")
    reply = survey(lab)
    first, second = reply["variables"]
    assert first == {
        "names": ["x", "y"],
        "type": "ndarray",
        "shape": "4096 × 1024 float64",
        "device": "cpu",
        "size": pytest.approx(32 * MB, abs=500),
        "estimated": False,
        "reaches": pytest.approx(32 * MB, abs=500),
        "frees": pytest.approx(32 * MB, abs=500),
        "shared_with": [],
        "columns": [],
        "narrowing": 0,
        "graphs": False,
    }
    assert (second["names"], second["shape"], reply["more"]) == (["small"], "2 items", 0)


def test_the_thirty_largest_come_first(lab):
    lab.run("globals().update({f'v{n}': b'x' * (n * 100) for n in range(1, 41)})")
    reply = survey(lab)
    assert [entry["names"] for entry in reply["variables"]] == [[f"v{40 - n}"] for n in range(30)]
    assert reply["more"] == 10


CASES = {
    "the owner, although named last": (
        "view = np.ones(2**20)[:5]; box = [view.base]; owner = box[0]",
        {"owner": 8},
    ),
    "a base without a name": ("head = np.ones(2**20)[:5]; again = head[:2]", {"head": 8}),
    "only what is new": ("outer = [[mb(2)], mb(3)]; inner = outer[0]", {"inner": 2, "outer": 3}),
    "an array on bytes": ("raw = mb(4); a = np.frombuffer(raw); m = memoryview(raw)", {"raw": 4}),
    "strides": ("a = np.ones(2**20); w = np.lib.stride_tricks.sliding_window_view(a, 9)", {"a": 8}),
    "a broadcast": ("wide = np.broadcast_to(np.ones(2**17), (1000, 2**17))", {"wide": 1}),
    "objects in an array": ("a = np.array([mb(2), mb(3), None], object)[2:]", {"a": 5}),
    "a mapped file": (
        "m = np.memmap('m', 'u1', 'w+', shape=2**23); v = m[9:]; c = m.copy()",
        {"c": 8},
    ),
    "a cycle": ("ring = {'data': mb(2)}; ring['self'] = [ring]", {"ring": 2}),
    "deep nesting": ("deep = mb(2)\nfor _ in range(1100): deep = [deep]", {"deep": 2}),
    "keys and members": ("d = {mb(2): 0}; s = frozenset([(mb(3),)])", {"d": 2, "s": 3}),
    "slots": ("class S: __slots__ = 'a', 'b'\ns = S(); s.a = mb(2)", {"s": 2}),
    "a closure": ("steps = [(lambda held: lambda: held)(mb(2))]", {"steps": 2}),
    "no way into the kernel": ("x = [get_ipython(), globals(), sys, vars(np), sys.stdout]", {}),
    "shared blocks": (
        "df = pd.DataFrame(np.ones((2**18, 4))); c = df[0]; v = df.to_numpy(); top = df[:9]",
        {"df": 8},
    ),
    "an object column": (
        "df = pd.DataFrame({'a': pd.Series([mb(2), mb(3)], dtype=object)}); twin = df.copy()",
        {"df": 5},
    ),
    "a string column": ("s = pd.Series(['x' * 2**21, 'y'], dtype='string[python]')", {"s": 2}),
}


@pytest.mark.parametrize(("code", "expected"), CASES.values(), ids=CASES)
def test_memory_is_counted_once(lab, code, expected):
    entries = listed(lab, code)
    assert megabytes(entries) == expected
    assert not any(entries[name]["estimated"] for name in expected)


def test_the_traceback_and_the_outputs_hold_what_no_variable_does(lab):
    lab.run("class Quiet(list): _repr_pretty_ = lambda *_: None\nmine = mb(2)")
    lab.run("Quiet([mine, mb(3)])")
    lab.run("def fail(given, own): 1 / 0\nfail(mine, mb(5))", status="error")
    reply = survey(lab)
    assert reply["outputs"]["size"] == pytest.approx(3 * MB, rel=0.05)
    assert reply["traceback"]["size"] == pytest.approx(5 * MB, rel=0.05)
    lab.call("reclaim", steps=["traceback", "outputs"])
    reply = survey(lab)
    assert reply["outputs"] == reply["traceback"] == {"size": 0, "estimated": False}


def test_no_code_of_the_users_runs(lab):
    entries = listed(lab, SPIES)
    assert lab.evaluate("calls") == []
    names = "plain items long_items table queue raw array members frame stream".split()  # noqa: SIM905
    assert megabytes(entries) == dict(zip(names, range(2, 12)))
    assert entries["frame"]["shape"] == "131072 × 10"
    assert lab.evaluate("len(next(stream)), len(items), calls") == (11 * MB, 1, ["__len__"])


def test_nothing_is_imported_or_kept(start_kernel):
    lab = start_kernel().front_end()
    lab.run(
        "import gc, sys, weakref\ngc.disable()\nclass A: pass\na = [A()]; r = weakref.ref(a[0])"
    )
    assert sorted(entry["names"] for entry in survey(lab)["variables"]) == [["a"], ["r"]]
    lab.run("del a")
    assert lab.evaluate("r() is None")
    assert lab.evaluate("[m for m in ('numpy', 'pandas', 'torch') if m in sys.modules]") == []


def test_no_collection_starts_meanwhile_and_the_collector_is_left_on(lab):
    code = """
import gc, traceback
rows, callers = [[n] for n in range(20_000)], set()
def note(*_): callers.update(frame.f_code.co_name for frame, _ in traceback.walk_stack(None))
gc.callbacks.append(note)
"""
    listed(lab, code)
    assert lab.evaluate("gc.callbacks.remove(note), '_walk' in callers, gc.isenabled()") == (
        None,
        False,
        True,
    )


def test_a_bad_object_costs_only_its_own_figure(lab):
    code = (
        "gone = pd.DataFrame(); del gone._mgr; odd = type('ndarray', (), {'__module__': 'numpy'})"
    )
    entries = listed(lab, f"{code}\nbox = [odd(), mb(2)]; good = mb(3); globals()[1] = 2")
    lab.run("del globals()[1]")
    assert megabytes(entries) == {"box": 2, "good": 3}
    assert (entries["box"]["estimated"], entries["good"]["estimated"]) == (True, False)
    assert entries["gone"]["shape"] is None

"""Giving back what holds memory unseen."""

import pytest
from support import MB
from support.variables import lift_deadline

FAIL = """
def step(size=500):
    batch = b"x" * (size * 2**20)
    raise ValueError("no")
"""
FAILURES = {
    "plainly": "step()",
    "under another error": "try: step()\nexcept ValueError as e: raise KeyError from e",
    "in an awaited function": "async def go(): step()\nawait go()",
    "under %%time": "%%time\nstep()",
}
DEBUG = """
from unittest import mock
answers = iter(["p len(batch) // 2**20", "q"])
with mock.patch("builtins.input", lambda *_: next(answers)):
    %debug
"""


def gave(reply):
    return {step["step"]: step["cpu"] / MB for step in reply["steps"]}


@pytest.fixture
def lab(kernel):
    client = kernel.front_end()
    client.run(FAIL)
    client.call("reclaim")
    return client


@pytest.mark.parametrize("code", FAILURES.values(), ids=FAILURES)
def test_a_failed_cells_memory_comes_back(lab, code):
    record = lab.run(code, status="error").record
    assert record["traceback_holds"]
    lab.run("mine = 1")
    assert lab.configure()["traceback_run"] == record["run"]
    assert gave(lab.call("reclaim"))["traceback"] >= 475
    after = lab.run("mine")
    assert after.value == 1
    assert after.record["cpu"]["end"] - record["cpu"]["start"] <= 25 * MB
    assert lab.configure()["traceback_run"] is None


def test_the_debugger_has_the_frames_until_then_and_lets_go_of_them(lab):
    lab.run("step(100)", status="error")
    assert "\n100\n" in lab.run(DEBUG).stdout
    assert gave(lab.call("reclaim"))["traceback"] >= 95


@pytest.mark.parametrize("local", ["b'x' * 40 * 2**20", "mmap.mmap(-1, 1), b'x' * 40 * 2**20"])
def test_the_traceback_is_blamed_only_for_most_of_what_the_cell_kept(lab, local):
    code = f"import mmap\ndef load():\n  local = {local}\n  1 / 0\nmine = b'x' * 2**28\nload()"
    assert not lab.run(code, status="error").record["traceback_holds"]


def test_failing_again_still_blames_the_traceback(lab):
    lab.run("step(100)", status="error")
    assert lab.run("step(100)", status="error").record["traceback_holds"]


@pytest.mark.parametrize("code", ["step(1)", "mine = b'x' * 10**8\n1 / 0"])
def test_the_traceback_is_not_blamed_for_little_or_for_globals(lab, code):
    assert not lab.run(code, status="error").record["traceback_holds"]


@pytest.mark.parametrize(
    "code",
    [
        "import json\nbig = b'x' * 200 * 2**20; json.loads('x')",
        "import pandas\ndf = pandas.DataFrame({'a': range(10**7)}) + 1; df['nope']",
        "def use(part): 1 / 0\nheld = {'part': b'x' * 10**8}; use(held['part'])",
    ],
)
def test_the_traceback_is_not_blamed_for_what_variables_hold(lab, code):
    lift_deadline(lab, "memory.traceback_hint")
    record = lab.run(code, status="error").record
    assert record["cpu"]["end"] - record["cpu"]["start"] > 50 * MB
    assert not record["traceback_holds"]


@pytest.mark.parametrize(
    "local",
    [
        "[str(n) * 20 for n in range(500_000)]",
        # The sizer cannot see into this one.
        "__import__('mmap').mmap(-1, 10**8); local.write(b'x' * 10**8)",
    ],
)
def test_the_traceback_is_blamed_for_many_small_objects_and_for_an_opaque_one(lab, local):
    code = f"def load():\n    local = {local}\n    1 / 0\nload()"
    assert lab.run(code, status="error").record["traceback_holds"]


@pytest.mark.parametrize("typo", ["1 +", "%nosuch"])
def test_a_typo_leaves_the_traceback_and_the_blame(lab, typo):
    blamed = lab.run("step(100)", status="error").record["run"]
    assert "traceback_holds" not in lab.run(typo, status="error").record
    assert lab.configure()["traceback_run"] == blamed
    assert gave(lab.call("reclaim"))["traceback"] >= 95


def test_a_script_that_fails_is_blamed_although_its_cell_succeeds(lab):
    (lab.kernel.folder / "failing.py").write_text(f"{FAIL}step(100)")
    assert lab.run("%run failing.py").record["traceback_holds"]
    assert gave(lab.call("reclaim"))["traceback"] >= 95


def test_displayed_results_go_and_variables_stay(lab):
    lab.run("class Big(bytes): __repr__ = lambda _: 'big'")
    for _ in range(4):
        lab.run("Big(b'x' * 2**25)")
    lab.run("mine = Big(b'x' * 2**25); mine")
    assert gave(lab.call("reclaim"))["outputs"] == pytest.approx(128, abs=5)
    assert lab.run("len(mine), len(Out), _, __, ___").value == (2**25, 0, "", "", "")
    assert lab.run("_[0]").value == 2**25


def test_an_underscore_of_the_users_stays(lab):
    lab.run("7")
    lab.run("_ = 'mine'")
    lab.call("reclaim")
    assert lab.evaluate("_") == "mine"


def test_cycles_and_free_pages_are_each_credited(start_kernel):
    lab = start_kernel().front_end()  # it leaves a heap that would blur other tests
    lab.run("import gc; gc.disable(); ring = [b'x' * 2**26]; ring.append(ring); del ring")
    # The pieces that stay keep the heap from shrinking by itself.
    lab.run("pieces = [b'x' * 60000 for _ in range(2000)]; del pieces[::2]")
    steps = gave(lab.call("reclaim"))
    assert steps["garbage"] == pytest.approx(64, abs=3)
    assert steps["free-pages"] > 35


def test_the_function_and_the_magic_report_the_steps(lab):
    lab.run("step(100)", status="error")
    result = lab.run("%cellmeter reclaim")
    assert "reclaimed" in result.kinds
    lines = dict(line[:-3].rsplit(None, 1) for line in result.stdout.splitlines()[1:])
    assert int(lines["Last traceback"]) >= 95
    assert int(lines["Total"]) >= 95
    lab.run("step(100)", status="error")
    lab.run("import cellmeter; r = cellmeter.reclaim()")
    total, step, gpu, text = lab.evaluate("r.cpu, r.steps['traceback'].cpu, r.gpu, repr(r)")
    assert total >= step >= 95 * MB
    assert gpu is None
    assert "Last traceback" in text


def test_reclaiming_needs_no_package_in_the_kernel(start_kernel):
    client = start_kernel(with_package=False).front_end()
    client.run(FAIL)
    client.run("step(100)", status="error")
    assert "Last traceback" in client.run("%cellmeter reclaim").stdout
    assert client.evaluate("'cellmeter' in __import__('sys').modules") is False


@pytest.mark.parametrize(
    "call",
    [
        "ipython_tb_clear_frames(work)(b'x' * 10**8)",
        "with ipython_tb_clear_frames_ctx(): work(b'x' * 10**8)",
    ],
)
def test_the_helpers_free_the_frames_and_keep_the_exception(lab, call):
    lab.run("from cellmeter.utils.ipython import *\nmine = KeyError()\ndef work(batch): raise mine")
    cpu = lab.run(call, status="error").record["cpu"]
    assert cpu["end"] - cpu["start"] < 30 * MB
    assert lab.evaluate("__import__('sys').last_value is mine")


BIG = "type('Big', (bytes,), {'__repr__': lambda _: 'big'})(b'x' * 2**26)"
SCRIPTS = {
    "of data alone": ("", "del big"),
    "whose function stays": ("def other(): return small", "del big"),
    "whose variable is assigned anew": ("def other(): return small", "big = None"),
    "whose reader has gone too": ("def other(): pass\ndef read(): return big", "del big, read"),
    "whose function has a method and a docstring of such names": (
        "def other(model): 'Tests a big model.'; model.eval(); return model.big",
        "del big",
    ),
    "that failed": ("def other(): pass\n1 / 0", "del big"),
}


@pytest.mark.parametrize(("rest", "tidy"), SCRIPTS.values(), ids=SCRIPTS)
def test_what_a_script_made_comes_back_once_its_name_is_gone(lab, rest, tidy):
    (lab.kernel.folder / "script.py").write_text(f"big = b'x' * 2**26; small = 1\n{rest}")
    for is_reclaimed_between in False, True:
        held = lab.run("%run script.py").record["cpu"]["end"]
        if is_reclaimed_between:
            lab.call("reclaim", steps=["garbage"])
        lab.run(f"assert len(big) == 2**26\n{tidy}")
        lab.call("reclaim")
        assert held - lab.run("pass").record["cpu"]["end"] >= 60 * MB


def test_what_a_module_made_comes_back_and_its_imported_twin_keeps_its_own(lab):
    (lab.kernel.folder / "twin.py").write_text("big = b'x' * 2**26\ndef other(): pass")
    lab.run("import importlib; importlib.invalidate_caches(); import twin\n%run -m twin\ndel big")
    assert 60 <= sum(gave(lab.call("reclaim")).values()) < 120
    assert lab.run("len(twin.big)").value == 2**26


READS = [
    "[len(big) for _ in 'a'][0]",
    "len(globals()['big'])",
    "len(eval('b' + 'ig'))",
    "len(read.__globals__['big'])",
    "int(pandas.DataFrame({'a': ['abc'] * 3}).query('a == @big').size)",
    "int(pandas.DataFrame({'a': ['abc'] * 3}).eval(RULE).sum())",
]


@pytest.mark.parametrize("read", READS)
def test_a_scripts_function_keeps_what_it_reads(lab, read):
    imports = "import pandas" * ("pandas" in read)
    script = f"{imports}\nbig, RULE = 'abc', 'a == @big'\ndef read(): return {read}"
    (lab.kernel.folder / "script.py").write_text(script)
    lab.run("%run script.py\ndel big")
    lab.call("reclaim")
    assert lab.run("read()").value == 3


def test_a_script_that_reclaims_keeps_its_variables(lab):
    script = "import cellmeter\ndef other(): pass\nmine = 3\ncellmeter.reclaim()\nprint(mine)"
    (lab.kernel.folder / "script.py").write_text(script)
    assert lab.run("%run script.py").stdout == "3\n"


@pytest.mark.parametrize("start", ["experiment()", "IPyExperimentsCPU(cl_enable=False)"])
def test_an_experiment_gives_back_what_a_script_made(lab, start):
    (lab.kernel.folder / "script.py").write_text("big = b'x' * 2**26\ndef read(): return big")
    lab.run(f"import cellmeter; exp = cellmeter.{start}")
    lab.run("%run script.py")
    assert lab.run("exp.finish().cpu.reclaimed").value >= 60 * MB


@pytest.mark.parametrize(
    "tidy",
    [
        "Out.clear()",
        "del globals()[f'_{max(Out)}'], Out[max(Out)]",
        "_ = None; Out.popitem();",
        "%reset -f out",
        "get_ipython().displayhook.cull_cache()",
    ],
)
def test_a_result_comes_back_after_part_of_it_was_tidied_by_hand(lab, tidy):
    lab.run(BIG)
    lab.run(tidy)
    assert sum(gave(lab.call("reclaim")).values()) >= 60


def test_a_deleted_variable_of_a_start_up_file_comes_back(lab):
    lab.run(f"get_ipython().push({{'big': {BIG}, 'mine': 1}}, interactive=False)\ndel big")
    assert sum(gave(lab.call("reclaim")).values()) >= 60
    assert lab.run("mine").value == 1


def test_a_traceback_comes_back_after_sys_was_tidied_by_hand(lab):
    lab.run("def ring():\n    big = [b'x' * 2**26]; big.append(big); 1 / 0\nring()", status="error")
    lab.run("import sys; sys.last_exc = sys.last_type = sys.last_value = sys.last_traceback = None")
    assert gave(lab.call("reclaim", steps=["traceback"]))["traceback"] >= 60

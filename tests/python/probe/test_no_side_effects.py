"""The meter does not change the program."""

import pytest
from support import delivery

SHELL = "get_ipython()"
STATE = f"""(
    sorted({SHELL}.user_ns), sorted(vars(__import__("builtins"))), {SHELL}.execution_count,
    list({SHELL}.history_manager.input_hist_raw), hash(__import__("random").getstate()),
    len(__import__("warnings").filters), sorted(__import__("os").environ),
)"""
LAST_TRACEBACK = "id(__import__('sys').last_traceback), repr(__import__('sys').last_value)"
BROKEN_BUNDLES = {
    "not a bundle": "AAAA",
    "a syntax error": delivery.edited("probe/runs/hooks.py", "class Hooks:", "class Hooks"),
    "an interrupt": delivery.edited(
        "probe/runs/hooks.py", "class Hooks:", "raise KeyboardInterrupt\nclass Hooks:"
    ),
}


def test_delivery_changes_nothing_that_the_user_can_see(start_kernel):
    client = start_kernel().connect()
    client.run("def fail(): 1 / 0\nfail()", status="error")
    state, traceback = client.evaluate(STATE), client.evaluate(LAST_TRACEBACK)

    for name, bundle in BROKEN_BUNDLES.items():
        assert "error" in client.call("hello", bundle=bundle), name
    # Failed deliveries leave nothing in the way of a good one.
    client.configure()
    assert "error" in client.call("configure")
    client.call("status")
    client.call("history")

    assert client.evaluate(STATE) == state
    assert client.evaluate(LAST_TRACEBACK) == traceback
    assert client.run("pass").record["execution_count"] == 2


def test_measuring_imports_no_framework_and_starts_one_thread(start_kernel):
    client = start_kernel(env={"CUDA_VISIBLE_DEVICES": ""}).connect()
    client.run("import sys")
    before = client.evaluate("sorted(sys.modules)")
    threads = client.evaluate("len(sys._current_frames())")
    client.configure(seed=1)
    for _ in range(2):
        client.run("pass")
    added = {
        name.partition(".")[0] for name in set(client.evaluate("sorted(sys.modules)")) - set(before)
    }
    assert added - set(client.evaluate("sorted(sys.stdlib_module_names)")) <= {
        "_cellmeter_probe",
        "pynvml",
    }
    assert client.evaluate("len(sys._current_frames())") == threads + 1


def test_a_run_adds_only_the_names_that_ipython_adds(lab):
    before = set(lab.evaluate("dir()"))
    count = lab.run("pass").record["execution_count"]
    assert set(lab.evaluate("dir()")) - before <= {f"_i{count}", "_i", "_ii", "_iii"}


def test_without_a_seed_no_generator_is_touched(lab):
    lab.run("import random, numpy as np; random.seed(1); np.random.seed(1)")
    lab.run("pass")
    assert lab.run("random.random(), np.random.random()").value == (
        0.13436424411240122,
        0.417022004702574,
    )


@pytest.mark.parametrize("ending", ["pass", "thing", "raise ValueError(thing)"])
def test_no_reference_to_a_users_object_is_kept(lab, ending):
    lab.run("import gc, sys, weakref\nclass Thing: pass")
    lab.finish(lab.send(f"thing = Thing(); sys.watched = weakref.ref(thing)\n{ending}"))
    # IPython has references of its own, to the last result and the last error.
    lab.run_silently("raise ValueError", status="error")
    lab.run_silently("%reset -f")
    lab.run_silently("import gc, sys; gc.collect()")
    assert lab.evaluate("vars(sys).pop('watched')() is None")


LIST_CALLS = """
import sys
called = set()
sys.setprofile(lambda frame, *_: called.add(frame.f_globals.get("__name__", "")))
"""


def test_once_its_last_client_has_left_the_probe_takes_no_part_in_a_cell(start_kernel):
    """The benchmarks take such a kernel for a bare one."""
    lab = start_kernel().front_end()
    lab.run(LIST_CALLS)

    def is_called():
        lab.run_silently("called.clear()")
        lab.run("def count():\n    for i in range(9): pass\ncount()")
        return lab.evaluate("any(name.startswith('_cellmeter') for name in list(called))")

    assert is_called()
    lab.call("leave", client=lab.session)
    assert not is_called()

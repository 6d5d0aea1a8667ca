"""Lines on the oldest Python, by statement, and on the newest, within loops and functions."""

import contextlib
import sys

import pytest
from support import MB, python_of
from support.kernel import STEADY_MALLOC, Kernel
from support.lines import CELLS, SET_UP, assert_names_its_line, spans
from support.programs import PROGRAM_SET_UP, program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs exact peaks.")


@pytest.fixture(scope="module")
def kernels():
    started = {
        name: Kernel(python_of(name), STEADY_MALLOC, with_package=False)
        for name in ("oldest", "bare")
    }
    yield {name: kernel.front_end() for name, kernel in started.items()}
    logs = [kernel.log for kernel in started.values()]
    for kernel in started.values():
        kernel.close()
    assert not any("cellmeter could not" in log for log in logs)


@pytest.fixture
def lab(kernels):
    lab = kernels["bare"]
    lab.run(f"%reset -f\n{SET_UP}")
    if not lab.evaluate("hasattr(os.sys, 'monitoring')"):
        pytest.skip("Needs Python 3.12 or later.")
    return lab


@pytest.mark.parametrize("name", CELLS)
@pytest.mark.parametrize("version", ["oldest", "bare"])
def test_the_hungriest_line_is_named(kernels, version, name):
    assert_names_its_line(kernels[version], name)


FUNCTION = "\ndef f(size):\n  a = 1\n  return len(take(size))"


def test_a_line_is_named_in_the_cell_that_defined_it_run_after_run(lab):
    defining = lab.run(FUNCTION, cell_id="defining").record
    hot = "for _ in range(100_000): f(0)"
    on_a_thread = "thread = threading.Thread(target=f, args=[0]); thread.start(); thread.join()"
    for before in "pass", hot, on_a_thread:
        lab.run(before)
        line = lab.run("f(64)", cell_id="calling").record["lines"][0]
        assert (line["first"], line["cell_id"]) == (4, "defining")
        keys = "execution_count", "source_hash"
        assert [line[key] for key in keys] == [defining[key] for key in keys]


def test_an_error_that_ends_the_cell_has_its_line_and_its_usual_traceback(lab):
    result = lab.run("def f():\n  a = 1\n  take(64) / 0\nf()", status="error")
    assert list(spans(result.record, least=32)) == [(3, 3)]
    assert "cellmeter" not in "".join(result.reply["traceback"])


@pytest.mark.parametrize("body", ["a = (", "a = 1\nglobal a"])
def test_a_syntax_error_under_a_magic_has_its_usual_traceback(lab, body):
    result = lab.run(f"%%time\n{body}", status="error")
    assert "cellmeter" not in "".join(result.reply["traceback"])


def test_a_timeout_that_strikes_between_two_lines_reaches_the_cell(lab):
    lab.run("import signal\ndef stop(*_): raise TimeoutError\nsignal.signal(signal.SIGALRM, stop)")
    code = """try:
  signal.setitimer(signal.ITIMER_REAL, {})
  for _ in range(10**7):  # in Python 3.13.0, a signal can escape the `try` around a `while`
    a = 1
  print("lost")
except TimeoutError: pass"""
    assert [lab.run(code.format(n / 10_000)).stdout for n in range(1, 21)] == [""] * 20


def test_generated_cells_run_as_in_a_bare_kernel_and_name_their_line(lab):
    with contextlib.closing(Kernel(python_of("bare"), with_package=False)) as kernel:
        bare = kernel.connect()
        for client in lab, bare:
            client.run(PROGRAM_SET_UP)
        for code, line in map(program, range(25)):
            named = spans(lab.run(code).record, least=16)
            bare.run(code)
            log, unreached = lab.evaluate("log, armed")
            assert (log, unreached) == bare.evaluate("log, armed"), code
            expected = [] if unreached else [True]
            assert [first <= line <= last for first, last in named] == expected, code


def test_a_temporary_is_not_blamed_for_what_another_line_keeps(lab):
    code = "kept = []\nfor _ in range(8):\n  a = take(32)\n  kept.append(take(16))\n  del a"
    expected = {(3, 3): 32, (4, 4): 128}
    assert spans(lab.run(code + "\n  time.sleep(0.02)").record) == pytest.approx(expected, abs=3)


def test_a_function_on_another_thread_or_in_a_fork_is_no_line_of_the_run(lab):
    lab.run(FUNCTION, cell_id="defining")
    pool = "with __import__('concurrent.futures').futures.ThreadPoolExecutor() as pool:"
    (line, *_) = lab.run(f"{pool}\n  a = 1\n  pool.submit(f, 256).result()").record["lines"]
    assert (line["cell_id"], line["first"], line["exact"], line["shared"]) == (
        "cell",
        3,
        False,
        True,
    )

    fork = "if os.fork() == 0:\n  f(8)\n  os._exit(0)\nos.wait()"
    record = lab.run(f"def g():\n  take(64)\n  a = 1\ng()\n{fork}").record
    assert spans(record, least=32) == pytest.approx({(2, 2): 64}, abs=3)


def test_no_variable_of_a_function_is_kept_alive(lab):
    code = """import weakref
class Thing: pass
def f():
  thing = Thing()
  references.append(weakref.ref(thing))
  1 / 0
references = []
with contextlib.suppress(ZeroDivisionError):
  f()
references[0]() is None"""
    assert lab.run(code).value is True


def test_another_tool_gets_all_of_its_lines_and_we_get_ours(lab):
    """It listens as coverage and the debugger do."""
    lab.run(FUNCTION, cell_id="defining")
    code = """m, seen = os.sys.monitoring, []
m.use_tool_id(1, "coverage")
hear = lambda code, line: (code is f.__code__ and seen.append(line)) or m.DISABLE
m.register_callback(1, m.events.LINE, hear)
m.set_events(1, m.events.LINE)
f(64)
m.set_events(1, 0); m.free_tool_id(1)
seen"""
    result = lab.run(code)
    assert result.value == [2, 3]
    assert spans(result.record) == pytest.approx({(4, 4): 64}, abs=3)


def test_a_subshell_has_its_own_lines(lab):
    lab.run("begun, done = threading.Event(), threading.Event()")
    main = lab.send("if time:\n  begun.set()\n  done.wait()\nlen(take(96))", cell_id="main")
    code = "begun.wait()\nif time:\n  a = 1\n  take(64)\na = 2"
    beside = lab.run(code, cell_id="beside", subshell=lab.create_subshell()).record
    lab.run("done.set()", subshell=lab.create_subshell())
    assert (spans(beside).keys(), beside["lines"][0]["shared"]) == ({(2, 4)}, True)
    ours, theirs = lab.finish(main).record["lines"][:2]
    assert (ours["first"], round(ours["needed"] / MB)) == (4, pytest.approx(96, abs=3))
    assert (theirs["first"], theirs["exact"], theirs["shared"]) == (3, False, True)

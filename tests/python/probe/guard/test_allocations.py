"""`guardAllocations` in a real limit, with no server."""

import sys

import pytest
from support import MB
from support.guarded import LIMIT, SOFT_LIMIT, fill, guarded_kernel, refused, tidy

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit."),
    pytest.mark.slow,
]

NO_LIMIT = -1


@pytest.fixture(scope="module")
def shared():
    with guarded_kernel() as lab:
        yield lab


@pytest.fixture
def lab(shared):
    yield shared
    shared.call("reset")
    tidy(shared)


def test_a_refusal_names_its_line_and_the_room(lab):
    room = lab.call("now")["available"]
    code = "\nimport numpy as np\nfor size in 2**10, 2**28:\n    x = np.ones(size)\n    pass"
    record = refused(lab, code).record
    assert record["error"] == "MemoryError"
    assert record["refusal"]["room"] == pytest.approx(room, abs=16 * MB)
    assert (record["place"]["first"], record["place"]["last"]) == (4, 4)
    assert record["place"]["execution_count"] == record["execution_count"]
    assert refused(lab, "%%time\nx = 1\nbytearray(2**31)").record["place"]["first"] == 3
    assert not {"refusal", "place"} & set(lab.run("1 / 0", status="error").record)


def test_a_workers_own_error_is_not_put_down_to_the_guard(lab):
    code = "import multiprocessing\nwith multiprocessing.Pool(1) as p: p.apply(bytearray, [2**50])"
    record = lab.run(code, status="error").record
    assert record["error"] == "MemoryError"
    assert "refusal" not in record


def test_a_plain_client_turns_it_on_and_off_within_a_cell(lab):
    plain = lab.kernel.connect()
    on = "%load_ext cellmeter\n%cellmeter guardAllocations on\n"
    plain.run(on)
    printed = refused(plain, "x = 1\nbytearray(2**31)").stdout
    assert "The guard refused an allocation on line 2 " in printed
    assert "MB of room. `%cellmeter guardAllocations off` turns" in printed
    assert "ulimit" not in printed + plain.run("%cellmeter status").stdout
    assert plain.run(f"%cellmeter guardAllocations off\n{SOFT_LIMIT}").value == NO_LIMIT
    assert plain.run(f"%cellmeter guardAllocations on\n{SOFT_LIMIT}").value > 0
    plain.run("%unload_ext cellmeter")


@pytest.mark.parametrize("item", ["str(len(grown))", "b'1' * 2**20"])
def test_a_growing_list_leaves_room_for_its_traceback_and_for_del(lab, item):
    fill(lab, leaving=100)
    result = refused(lab, f"grown = []\nwhile True:\n    grown.append({item})")
    assert [kind for kind, _ in result.outputs] == ["error"]
    assert result.reply["ename"] == "MemoryError"
    assert result.record["place"]["last"] == 3
    refused(lab, f"while True: grown.append({item})")
    lab.run("del grown, full")
    lab.run("x = b'1' * (600 * 2**20)")


def test_a_loop_is_stopped_in_the_heap_that_reclaim_gave_back():
    with guarded_kernel(size=300 * MB) as lab:
        refused(lab, "grown = []\nwhile True: grown.append(b'1' * 50_000)")
        lab.run("del grown[:-1]; pinning = grown")
        lab.call("reclaim")
        refused(lab, "grown = None\nwhile True: grown = (grown, b'1' * 400)")


def test_a_cell_that_catches_the_error_ends_with_its_record():
    code = """chain = None
try:
    for n in range(2**40): chain = (chain, n)
except MemoryError: pass"""
    with guarded_kernel(size=200 * MB) as lab:
        assert "refusal" not in lab.run(code).record
        assert lab.run("del chain\nkept").value == 42


def test_what_fits_only_alone_is_refused_in_company(lab):
    code = "import numpy as np\nx = np.ones(600 * 2**17)\ny = np.ones(600 * 2**17)"
    assert refused(lab, code).record["place"]["first"] == 3


def test_the_limit_follows_what_is_only_reserved_and_what_others_take(lab):
    lab.run(f"""import mmap, time, numpy as np
def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition({SOFT_LIMIT} - first):
        assert time.monotonic() < deadline
        time.sleep(0.01)
first = {SOFT_LIMIT}
untouched = np.zeros(600 * 2**17)
wait_until(lambda moved: moved > 550 * 2**20)
shared = mmap.mmap(-1, 300 * 2**20)
for page in range(0, len(shared), 4096): shared[page] = 1
wait_until(lambda moved: moved < 350 * 2**20)
""")
    refused(lab, f"np.zeros({LIMIT // 4})")


def test_threads_start_where_their_stacks_would_not_fit(lab):
    fill(lab, leaving=100)
    code = """from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
barrier = Barrier({0})
with ThreadPoolExecutor({0}) as pool:
    done = list(pool.map(lambda _: (barrier.wait(60), bytearray({1}))[0], range({0})))
len(done)"""
    assert lab.run(code.format(32, 100)).value == 32
    assert lab.run(code.format(200, 100)).value == 200
    refused(lab, code.format(32, 2**28))


def test_no_child_has_the_limit(lab):
    code = f"""import multiprocessing, os, subprocess
__spec__ = None  # which %reset has removed
check = '[ "$(ulimit -S -d)" = unlimited ]'
failed = [os.system(check), subprocess.call(check, shell=True)]
failed.append(os.waitpid(os.posix_spawnp("sh", ["sh", "-c", check], os.environ), 0)[1])
for method in "fork", "spawn":
    with multiprocessing.get_context(method).Pool(1) as pool:
        failed += pool.map(os.system, [check])
shown = !ulimit -S -d
failed, list(shown), {SOFT_LIMIT} > 0"""
    assert lab.run(code).value == ([0] * 5, ["unlimited"], True)


def test_a_child_that_c_code_started_loses_the_limit(lab):
    lab.run("""import ctypes
libc = ctypes.CDLL(None)
libc.popen.restype = ctypes.c_void_p
child = ctypes.c_void_p(libc.popen(b'read _; [ "$(ulimit -S -d)" = unlimited ]', b"w"))""")
    assert lab.run("libc.pclose(child)").value == 0


def test_between_cells_nothing_is_limited_or_wrapped(lab):
    assert lab.run(SOFT_LIMIT).value > 0
    assert lab.evaluate(SOFT_LIMIT) == NO_LIMIT
    assert lab.evaluate("__import__('os').system is __import__('posix').system")
    assert lab.evaluate("'showtraceback' not in vars(get_ipython())")


def test_a_limit_of_the_users_own_is_never_raised_and_comes_back(lab):
    setting = "import resource; resource.setrlimit(resource.RLIMIT_DATA, ({}, -1))"
    loose = 2**36
    lab.run(setting.format(loose))
    assert lab.run(SOFT_LIMIT).value < loose
    refused(lab, "bytearray(2**31)")
    assert lab.evaluate(SOFT_LIMIT) == loose
    assert lab.run("shown = !ulimit -S -d\nint(shown[0])").value == loose // 1024

    tight = (lab.run(SOFT_LIMIT).value // MB - 400) * MB
    assert lab.run(f"{setting.format(tight)}\n!true\n{SOFT_LIMIT}").value == tight
    record = lab.run("bytearray(600 * 2**20)", status="error").record
    assert (record["cpu"]["limit_source"], "refusal" in record) == ("ulimit-d", False)
    assert lab.evaluate(SOFT_LIMIT) == tight
    lab.run(setting.format(NO_LIMIT))


def test_a_guard_that_cannot_be_set_says_so_and_leaves_nothing_behind(lab):
    module = "__import__('sys').modules['_cellmeter_probe.system.data_limit']"
    lab.run_silently(f"""import types
linux = {module}._linux
def prlimit(*_): raise PermissionError("not here")
{module}._linux = types.SimpleNamespace(prlimit=prlimit)""")
    result = lab.run("import os, posix\nos.system is posix.system")
    lab.run_silently(f"{module}._linux = linux")
    assert result.value
    assert result.record["notes"] == [
        {"code": "guard-failed", "detail": "PermissionError: not here"}
    ]


def test_the_command_names_the_guard_under_the_hubs_limit(workspace):
    workspace.write("%cellmeter guardAllocations on", "x = 1\nbytes(2**30)")
    said = workspace.run(status=1, MEM_LIMIT="500M").last_line
    assert "raised MemoryError. The guard refused an allocation on line 2 " in said
    assert "ulimit" not in said


def test_the_magic_says_that_it_does_nothing_on_other_systems(monkeypatch, capsys):
    from cellmeter.probe import magic

    monkeypatch.setattr(sys, "platform", "darwin")
    magic.run(lambda _: {}, "guardAllocations on")
    assert "only on Linux" in capsys.readouterr().out

"""The locks on cards, between processes and between users."""

import json
import os
import signal
import tempfile
from pathlib import Path

import pytest
from support import TIMEOUT

fcntl = pytest.importorskip("fcntl")

# Or a process that the machine holds up for two seconds is passed over as suspended.
PATIENT = f"import cellmeter.probe.gpu.locks.card_locks as locks; locks.PATIENCE = {TIMEOUT}"

RACE = """
import time, traceback

def race(count):
    with pick_gpu(count=count, timeout=100) as lease:
        marks = [f"{folder}/{uuid}" for uuid in lease.uuids]
        for mark in marks:
            os.mkdir(mark)  # fails if the card has another holder
        time.sleep(0.02)
        assert holders() == ["this kernel"] * count
        for mark in marks:
            os.rmdir(mark)

gpus()
gate, opener = os.pipe()
racers = []
for count in counts:
    racers.append(os.fork())
    if not racers[-1]:
        os.close(opener)
        os.read(gate, 1)
        outcome = failure(race, count)
        print(outcome, flush=True)
        os._exit(outcome != "none")
os.close(opener)
statuses = [os.waitpid(racer, 0)[1] for racer in racers]
"""

WORKER = """
import signal

def fork_worker():
    ready, tell = os.pipe()
    worker = os.fork()
    if not worker:
        os.closerange(0, 2)
        in_worker()
        os.write(tell, b"!")
        signal.pause()
    os.read(ready, 1)
    return worker
"""

# Forks from another thread, once the card's file is open and before anyone has noted that.
FORK_WHILE_TAKING = """
import threading
from cellmeter.probe.gpu.locks import files as lock_files
in_worker, workers, real_open = lambda: None, [], lock_files._open_descriptor
forker = threading.Thread(target=lambda: workers.append(fork_worker()))

def open_and_fork(path, create):
    descriptor = real_open(path, create)
    if create and path.endswith(".lock"):
        forker.start()
        forker.join(0.2)
    return descriptor

lock_files._open_descriptor = open_and_fork
pick_gpu()
forker.join()
worker, = workers
"""

INTERRUPT_AT_EACH_LINE = """
import fcntl

def interrupt_at(step):
    def trace(frame, event, _):
        nonlocal step
        code = frame.f_code
        if not (code.co_filename.endswith("/card_locks.py") or code.co_name == "_try_to_lease"):
            return None
        step -= event == "line"
        if step == 0:
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    outcome = failure(pick_gpu, count=2, timeout=0)
    sys.settrace(None)
    return outcome != "none"

def is_locked(entry):
    with open(entry) as file:
        return failure(fcntl.flock, file, fcntl.LOCK_EX | fcntl.LOCK_NB) != "none"

pick_gpu(count=2).release()
folder, steps, left = os.environ["CELLMETER_LOCK_DIR"], 1, []
while not left and interrupt_at(steps):
    steps += 1
    left += [entry.name for entry in os.scandir(folder) if is_locked(entry)]
    left += filter(None, [visible()])
"""


@pytest.mark.parametrize("counts", [[1] * 32, [3, 2, 4, 1] * 3], ids=["32 for 4", "several each"])
def test_racers_never_share_a_card_and_all_finish(box, tmp_path, counts):
    box.add_cards(0, 0, 0, 0)
    process = box.process(f"folder, counts = {str(tmp_path)!r}, {counts}\n{RACE}")
    assert process.evaluate("statuses") == [0] * len(counts)


@pytest.mark.parametrize(
    "code",
    ["in_worker = pick_gpu().release; worker = fork_worker()", FORK_WHILE_TAKING],
    ids=["forked later", "forked meanwhile"],
)
def test_a_killed_holder_frees_its_card_though_its_worker_lives(box, code):
    (card,) = box.add_cards(0)
    holder, other = box.process(f"{WORKER}\n{code}"), box.process()
    pid, worker = holder.evaluate("os.getpid(), worker")
    try:
        assert f"(pid {pid}) since " in other.evaluate("failure(pick_gpu, timeout=0)")
        os.kill(pid, signal.SIGKILL)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        assert other.evaluate("holders(), pick_gpu(timeout=0).uuid") == [[None], card]
    finally:
        os.kill(worker, signal.SIGKILL)


def test_an_interruption_at_any_step_leaves_nothing_locked(box):
    box.add_cards(0, 0)
    steps, left = box.process(INTERRUPT_AT_EACH_LINE).evaluate("steps, left")
    assert left == []
    assert steps > 50


def test_a_reader_never_makes_a_free_card_look_taken(box):
    box.add_cards(0)
    box.process(
        f"{PATIENT}\n"
        "import threading, time\nfrom cellmeter.probe.gpu.locks.files import LockFile\n"
        "close = LockFile.close\n"
        "LockFile.close = lambda self: (time.sleep(0.005), close(self))\n"
        "def read():\n    while True:\n        gpus(); time.sleep(0.005)\n"
        "threading.Thread(target=read, daemon=True).start()"
    )
    attempts = "[failure(lambda: pick_gpu(timeout=0).release()) for _ in range(100)]"
    assert set(box.process(PATIENT).evaluate(attempts)) == {"none"}


def test_a_process_suspended_in_its_turn_stops_nobody(box):
    (card,) = box.add_cards(0)
    box.locks.mkdir()
    process = box.process(
        "import cellmeter.probe.gpu.locks.card_locks as locks; locks.PATIENCE = 0.01"
    )
    with (box.locks / "turn").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        assert process.evaluate("pick_gpu(timeout=0).uuid, holders()") == [card, ["this kernel"]]


def test_an_earlier_holder_is_not_shown_for_a_later_lock(box):
    (card,) = box.add_cards(0)
    process = box.process("pick_gpu().release()")
    with (box.locks / f"{card}.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert process.evaluate("holders()") == ["another process"]


def test_a_holders_text_is_data(box):
    (card,) = box.add_cards(0)
    box.process("pick_gpu()")
    note, process = box.locks / f"{card}.holder", box.process()
    note.write_text(json.dumps({"user": "<b>\x1b[2J\n\u202e", "pid": 7, "since": 10**30}))
    assert "<td>&lt;b&gt;?[2J?? (pid 7)</td>" in process.evaluate("gpus()._repr_html_()")
    assert process.evaluate("failure(pick_gpu, timeout=0)").endswith("by <b>?[2J?? (pid 7)")
    for garbage in b"\xff\xfe\xfd", b"[" * 5000, b"[]", b'{"pid": "7"}':
        note.write_bytes(garbage)
        assert process.evaluate("holders()") == ["another process"]


def test_links_and_pipes_are_not_used(box, tmp_path):
    linked, piped, soft, hard = box.add_cards(0, 0, 0, 0)
    box.locks.mkdir()
    precious = [tmp_path / "soft", tmp_path / "hard"]
    for file in precious:
        file.write_text("mine")
    (box.locks / f"{linked}.lock").symlink_to(tmp_path / "absent")
    os.mkfifo(box.locks / f"{piped}.lock")
    (box.locks / f"{soft}.holder").symlink_to(precious[0])
    os.link(precious[1], box.locks / f"{hard}.holder")
    process = box.process()
    assert "Not a regular file" in process.evaluate("holders()")[1]
    assert f"{piped}.lock" in process.evaluate("failure(pick_gpu, count=3, timeout=0)")
    assert process.evaluate("pick_gpu(count=2).uuids") == [soft, hard]
    assert [file.read_text() for file in precious] == ["mine", "mine"]
    assert not (tmp_path / "absent").exists()


def test_locks_hold_between_users_whatever_the_umask(box):
    if os.geteuid() != 0:
        pytest.skip("Only root can become a second user.")
    # The stand-in driver's files are private, so these processes use the locks directly.
    code = (
        "import pwd; from cellmeter.probe.gpu.locks.card_locks import CardLocks, read_holders\n"
        "import fcntl; locks = CardLocks(); os.umask(0o077); os.setgid({0}); os.setuid({0})"
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o1777)
        first, second = (
            box.process(code.format(uid), CELLMETER_LOCK_DIR=f"{folder}/shared/locks")
            for uid in (61001, 61002)
        )
        for holder, other, uid in (first, second, 61001), (second, first, 61002):
            assert holder.evaluate("locks.take(['GPU-a'], 1)") == ["GPU-a"]
            assert other.evaluate("locks.take(['GPU-a'], 1)") == []
            assert other.evaluate("read_holders(['GPU-a'])['GPU-a'].user") == f"uid {uid}"
            assert other.evaluate(f"locks.take(['GPU-{uid}'], 1)") == [f"GPU-{uid}"]
            holder.execute("locks.keep_only([])")


def test_without_flock_only_locking_is_refused(box):
    (card,) = box.add_cards(0)
    process = box.process("import subprocess; sys.modules['fcntl'] = None")
    assert "lock=False" in process.evaluate("failure(pick_gpu)")
    assert process.evaluate("pick_gpu(lock=False).uuid, holders()") == [card, [None]]


def test_the_delivered_probe_lists_holders_without_the_package(box, start_kernel):
    box.add_cards(0, 500)
    pid = box.process("pick_gpu()").evaluate("os.getpid()")
    client = start_kernel(env=box.env, with_package=False).front_end()
    client.run("from _cellmeter_probe.gpu.listing import Cuda, Nvml, list_cards")
    holders = "[card.holder and card.holder.pid for card in list_cards(Nvml(), Cuda())]"
    assert client.evaluate(holders) == [pid, None]

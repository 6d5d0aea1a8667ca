"""`gpus()`, `pick_gpu()` and `best_device()`: which card, and what the kernel then sees."""

import pytest
from support import MB
from support.driver import GPU_IS_LOST, NOT_SUPPORTED, STRANGER, UNKNOWN
from support.gpu_box import SET_UP

from cellmeter.probe.record.units import parse_size


@pytest.mark.parametrize("size", ["8GB", "8 gib", " 8.0g ", "8,192 MB", "8Gi", 2**33, 2.0**33])
def test_sizes_are_binary(size):
    assert parse_size(size, "min_free") == 2**33


@pytest.mark.parametrize("size", ["", "GB", "8 gigs", "1,5GB", "-1GB", -1, True, float("nan"), [8]])
def test_a_bad_size_is_refused_by_name(size):
    with pytest.raises(ValueError, match="min_free must be") as caught:
        parse_size(size, "min_free")
    assert repr(size) in str(caught.value)


def test_bad_arguments_are_refused_by_name(box):
    process = box.process()
    for argument in "count=0", "count=1.5", "timeout=-1", "timeout='1'", "lock='no'":
        expected = f"ValueError: {argument.partition('=')[0]} must be"
        assert process.evaluate(f"failure(pick_gpu, {argument})").startswith(expected)
    process.execute("os.environ['CELLMETER_DEVICE'] = 'gpu'")
    assert "CELLMETER_DEVICE must be" in process.evaluate("failure(best_device)")


def test_the_list_follows_cudas_order_and_changes_nothing(box):
    first, _, third = box.add_cards(0, 0, 1000)
    box.driver.set_utilization(third, 40)
    process = box.process(CUDA_VISIBLE_DEVICES="2,0")
    assert process.evaluate("'pynvml' in sys.modules") is False
    listed = process.evaluate("[vars(gpu) for gpu in gpus()]")
    assert listed[0] == {
        "index": 0,
        "uuid": third,
        "name": "Stand-in 8GB",
        "total": 8192 * MB,
        "used": 1000 * MB,
        "free": 7092 * MB,
        "utilization": 40,
        "locked_by": None,
    }
    assert [(gpu["index"], gpu["uuid"]) for gpu in listed[1:]] == [(1, first)]
    assert not process.evaluate("cuda_has_started()")
    assert not box.locks.exists()


@pytest.mark.parametrize(
    ("variable", "value"), [("CUDA_VISIBLE_DEVICES", ""), ("CELLMETER_DEVICE", "cpu")]
)
def test_without_a_gpu(box, variable, value):
    box.add_cards(0)
    process = box.process(**{variable: value})
    assert process.evaluate("gpus(), best_device()") == [[], "cpu"]
    assert f"There is no GPU to pick. {variable}=" in process.evaluate("failure(pick_gpu)")


def test_without_the_binding_each_call_says_what_to_install(box):
    box.add_cards(0)
    process = box.process("sys.modules['pynvml'] = None")
    for call, expected in ("gpus", []), ("best_device", "cuda:0"):
        result, warning = process.evaluate(f"warned({call})")
        assert result == expected
        assert "nvidia-ml-py" in warning
    assert "nvidia-ml-py" in process.evaluate("failure(pick_gpu)")


def test_it_narrows_to_the_roomiest_of_the_given_cards(box):
    cards = box.add_cards(0, 2000, 1000)
    process = box.process("lease = pick_gpu()", CUDA_VISIBLE_DEVICES="1,2")
    assert process.evaluate("lease.uuid, lease.index, lease.device") == [cards[2], 0, "cuda:0"]
    assert process.evaluate("visible(), start_cuda()") == ["2", [cards[2]]]


def test_once_cuda_has_started_its_own_numbers_count(box):
    cards = box.add_cards(1000, 0, 500)
    code = "start_cuda(); os.environ['CUDA_VISIBLE_DEVICES'] = '0'; lease = pick_gpu(count=2)"
    process = box.process(code, CUDA_VISIBLE_DEVICES="2,0,1")
    assert process.evaluate("lease.uuids") == [cards[1], cards[2]]
    assert process.evaluate("lease.indices, lease.devices") == [[2, 0], ["cuda:2", "cuda:0"]]
    assert process.evaluate("lease.uuid, lease.device, visible()") == [cards[1], "cuda:2", "0"]


@pytest.mark.parametrize(("framework", "expected"), [("jax", None), ("other", "1")])
def test_in_doubt_an_imported_framework_may_have_started_cuda(box, framework, expected):
    box.add_cards(1000, 0)
    process = box.process(f"del os.RTLD_NOLOAD; sys.modules['{framework}'] = sys")
    process.execute("import cellmeter.probe.gpu.nvidia.cuda as c; c.Cuda.devices = lambda _: None")
    device = "cuda:0" if expected else "cuda:1"
    assert process.evaluate("pick_gpu().device, visible()") == [device, expected]


def test_among_unlike_cards_a_number_means_what_cuda_takes_it_for(box):
    slow = box.driver.add_card("Slow", 16384)
    fast = box.driver.add_card("Fast", speed=1)
    assert box.process().evaluate("[g.uuid for g in gpus()], best_device()") == [
        [fast, slow],
        "cuda:1",
    ]
    process = box.process(CUDA_VISIBLE_DEVICES="0")
    assert process.evaluate("pick_gpu().uuid, cuda_has_started()") == [fast, False]
    assert process.evaluate("start_cuda()") == [fast]
    box.driver.fail("cuInit", UNKNOWN)
    process = box.process(CUDA_VISIBLE_DEVICES="0")
    assert "CUDA_DEVICE_ORDER=PCI_BUS_ID" in process.evaluate("failure(pick_gpu)")


def test_mig_instances_are_leased_one_by_one(box):
    card = box.driver.add_card()
    small, large = (box.driver.add_card("MIG", size, parent=card) for size in (1024, 2048))
    assert "MIG instance" in box.process().evaluate("failure(pick_gpu, count=2)")
    for instance in large, small:
        assert box.process().evaluate("pick_gpu().uuid, start_cuda()") == [instance, [instance]]


def test_what_no_card_could_meet_fails_at_once(box):
    roomy, unknown, lost = box.add_cards(4000, 0, 0)
    box.driver.fail("nvmlDeviceGetMemoryInfo", NOT_SUPPORTED, unknown)
    box.driver.fail("nvmlDeviceGetMemoryInfo", GPU_IS_LOST, lost)
    process = box.process()
    message = process.evaluate("failure(pick_gpu, '8GB', timeout=0)")
    assert message.startswith("RuntimeError: This kernel can never get a GPU with 8,192 MB free")
    for cause in "At most 8,092 MB", "free memory is unknown", "lost this card":
        assert cause in message
    assert "never get 3 GPUs" in process.evaluate("failure(pick_gpu, count=3, timeout=0)")
    assert process.evaluate("failure(pick_gpu, '6GB', timeout=0)").startswith("TimeoutError")
    assert process.evaluate("pick_gpu(count=2).uuids") == [roomy, unknown]


def test_running_the_cell_again_returns_the_lease(box):
    first, _ = box.add_cards(0, 500)
    process = box.process("lease = pick_gpu('6GB')")
    process.execute("os.environ['CUDA_VISIBLE_DEVICES'] = '1,0'")
    assert process.evaluate("pick_gpu('6GB') is lease, start_cuda()") == [True, [first]]
    process.execute("use_gpu(5000)")
    assert process.evaluate("pick_gpu('7GB', timeout=0) is lease")
    box.driver.hold(first, 3000, STRANGER)
    assert process.evaluate("pick_gpu('7GB', timeout=0) is lease")
    assert "Restart the kernel" in process.evaluate("failure(pick_gpu, count=2)")
    assert process.evaluate("holders()") == ["this kernel"]


@pytest.mark.parametrize(
    "later", ["pick_gpu()", "pick_gpu(count=2, lock=False)", "with pick_gpu(count=2): pass"]
)
def test_a_later_call_that_unlocks_a_card_says_so(box, later):
    cards = box.add_cards(0, 500)
    process = box.process("import contextlib, io\npick_gpu(count=2)")
    process.execute(f"with contextlib.redirect_stdout(io.StringIO()) as said:\n    {later}")
    said = process.evaluate("said.getvalue()")
    assert "unlocked" in said
    assert cards[1] in said


def test_picking_again_restores_a_lock_whose_file_was_deleted(box):
    box.add_cards(0)
    process = box.process("pick_gpu()")
    for file in box.locks.iterdir():
        file.unlink()
    process.execute("pick_gpu()")
    assert box.process().evaluate("list(map(bool, holders()))") == [True]


def test_other_arguments_change_the_lease(box):
    cards = box.add_cards(500, 0)
    process, watcher = box.process("lease = pick_gpu()"), box.process()
    for arguments, uuids, locked in [
        ("count=2", cards[::-1], [True, True]),
        ("count=1", cards[1:], [False, True]),
        ("lock=False", cards[1:], [False, False]),
        ("lock=True", cards[1:], [False, True]),
    ]:
        assert process.evaluate(f"pick_gpu({arguments}) is lease and lease.uuids") == uuids
        assert watcher.evaluate("list(map(bool, holders()))") == locked
    assert watcher.evaluate("pick_gpu(lock=False).uuid") == cards[0]


@pytest.mark.parametrize("given", [None, "1,0"])
def test_release_goes_back_to_the_given_cards(box, given):
    first, second = box.add_cards(0, 500)
    process = box.process("before = dict(os.environ)", CUDA_VISIBLE_DEVICES=given)
    process.execute(
        "with pick_gpu() as old:\n    with pick_gpu(): pass\n    inside = old.uuid, holders()"
    )
    assert process.evaluate("inside") == [first, ["this kernel"]]
    assert process.evaluate("os.environ == before, holders()") == [True, [None, None]]
    box.process("pick_gpu()")
    assert process.evaluate("pick_gpu().uuid") == second
    assert process.evaluate("old.release(), holders()") == [None, ["this kernel"]]


def test_the_lease_survives_reloading_and_the_loss_of_its_name(box, start_kernel):
    box.add_cards(0, 0)
    client = start_kernel(env=box.env).connect()
    client.run(f"%load_ext cellmeter\n{SET_UP}\nsys.lease_id = id(pick_gpu())")
    client.run("%reload_ext cellmeter\n%reset -f")
    client.run(
        "import gc, sys\nfrom IPython.extensions.autoreload import superreload\n"
        "for name in [name for name in sys.modules if name.startswith('cellmeter')]:\n"
        "    if 'gpu' in name or name.endswith(('_pick', '_lease', '_narrowing')):\n"
        "        superreload(sys.modules[name])\n"
        f"gc.collect()\n{SET_UP}"
    )
    assert client.evaluate("holders()") == ["this kernel"]
    assert client.evaluate("id(pick_gpu(timeout=0)) == sys.lease_id")
    assert client.evaluate("pick_gpu().release(), holders()") == (None, [None, None])


def test_waiting_says_what_for_and_ends_on_an_interrupt_or_a_release(box, start_kernel):
    box.add_cards(0, 0)
    other = box.process("lease = pick_gpu()")
    holder = f"(pid {other.evaluate('os.getpid()')})"
    client = start_kernel(env=box.env).connect()
    client.run(f"{SET_UP}\npick_gpu()")
    message = client.evaluate("failure(pick_gpu, count=2, timeout=0)")
    assert message.startswith("TimeoutError: Gave up waiting for 2 GPUs")
    assert holder in message
    assert client.evaluate("holders()") == ["this kernel"]

    for end in client.kernel.interrupt, lambda: other.execute("lease.release()"):
        waiting = client.send("pick_gpu(count=2)")
        client.wait_until(lambda waiting=waiting: holder in waiting.stdout)
        assert "Waiting for 2 GPUs" in waiting.stdout
        assert box.process().evaluate("holders()")[1] is None
        end()
        reply = client.finish(waiting).reply
        assert reply.get("ename") == (
            "KeyboardInterrupt" if end == client.kernel.interrupt else None
        )
    assert client.evaluate("holders()") == ["this kernel"] * 2


def test_best_device_is_the_idlest_unlocked_card(box):
    busy, *_ = box.add_cards(0, 6000, 1000)
    box.driver.set_utilization(busy, 100)
    process = box.process()
    assert process.evaluate("best_device(), visible(), holders()") == ["cuda:2", None, [None] * 3]
    owner = box.process("start_cuda(); pick_gpu(count=2)")
    assert (owner.evaluate("best_device()"), process.evaluate("best_device()")) == (
        "cuda:0",
        "cuda:1",
    )
    last = box.process("pick_gpu(); import subprocess")
    device, warning = process.evaluate("warned(best_device)")
    assert device == "cpu"
    assert "Every GPU is locked" in warning
    script = "[sys.executable, '-c', 'import cellmeter; print(cellmeter.best_device())']"
    assert last.evaluate(f"subprocess.check_output({script}, text=True)") == "cuda:0\n"
    assert box.process(CELLMETER_DEVICE=" CUDA:1").evaluate("best_device()") == "cuda:1"


def test_best_device_is_mps_on_apple_silicon(box):
    code = "import platform; platform.system = lambda: 'Darwin'; platform.machine = lambda: 'arm64'"
    assert box.process(code).evaluate("best_device()") == "mps"

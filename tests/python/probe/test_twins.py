"""The meter never touches the user's program."""

import sys
import time

import pytest
from support.kernel import Kernel
from support.twins import PROGRAMS, assert_twins_agree

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="The programs are written for Linux."),
]


@pytest.fixture(scope="module")
def twins():
    """The package's own probe, which prints. The integration tests take a delivered one."""
    kernels = Kernel(), Kernel()
    bare, measured = (kernel.connect() for kernel in kernels)
    measured.run_silently("%load_ext cellmeter")
    yield bare, measured
    for kernel in kernels:
        kernel.close()


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_does_the_same_as_in_a_bare_kernel(twins, name):
    assert_twins_agree(*twins, PROGRAMS[name])


@pytest.mark.parametrize("is_frozen_first", [False, True])
def test_a_frozen_clock_leaves_the_real_times(start_kernel, is_frozen_first):
    lab = start_kernel().connect()
    freeze = "import freezegun, time; frozen = freezegun.freeze_time('2001-01-01'); frozen.start()"
    if is_frozen_first:
        lab.run(freeze)
    lab.configure()
    cells = ["pass" if is_frozen_first else freeze, "time.sleep(0.2)", "frozen.stop()"]
    for cell in cells:
        before = time.time()
        record = lab.run(cell).record
        assert before <= record["started"] <= record["started"] + record["seconds"] <= time.time()
        assert record["seconds"] >= 0.2 * ("sleep" in cell)

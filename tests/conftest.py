"""Shared by every suite. tests/gpu runs with only pytest and PyTorch, so import no more here."""

import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
# jsonschema does without it, and it takes seconds to import.
sys.modules.setdefault("rfc3987_syntax", None)
pytest.register_assert_rewrite("support")


@pytest.fixture
def start_kernel():
    """Starts kernels of the test's own. Takes the arguments of `Kernel`."""
    from support.kernel import Kernel

    yield from _owner_of(Kernel)


@pytest.fixture
def start_metered():
    """Starts metered processes whose figures are checked against the record's schema."""
    from support.metered import Metered
    from support.records import validate_figures

    yield from _owner_of(lambda **arguments: Metered(check=validate_figures, **arguments))


@pytest.fixture
def workspace(tmp_path):
    """Folders to run the command in, on its private server."""
    from support.command import Workspace

    workspace = Workspace(tmp_path)
    yield workspace
    workspace.close()


@pytest.fixture
def limit_memory():
    """Makes cgroups with a limit in bytes, or skips the test where that cannot be done."""
    from support.cgroup import NoCgroupError, limited_cgroup

    def limit(size):
        try:
            return stack.enter_context(limited_cgroup(size))
        except NoCgroupError as error:
            pytest.skip(str(error))

    with ExitStack() as stack:
        yield limit


def _owner_of(create):
    started = []

    def start(**arguments):
        started.append(create(**arguments))
        return started[-1]

    yield start
    for process in started:
        process.close()


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    """The folder of the compiled stand-ins."""
    from support.compiler import build_stand_ins

    return build_stand_ins(tmp_path_factory.mktemp("libraries"))


@pytest.fixture
def driver(libraries, tmp_path):
    """A stand-in NVIDIA driver, with no cards yet."""
    from support.driver import Driver

    return Driver.create(tmp_path / "driver", libraries)


@pytest.fixture
def card(driver):
    return driver.add_card()


@pytest.fixture
def box(driver, tmp_path, start_metered):
    """That driver's machine, with a lock directory of its own."""
    from support.gpu_box import Box

    return Box(driver, tmp_path / "locks", start_metered)


@pytest.fixture
def remote(server, tmp_path):
    """The command's folder, for runs on the suite's shared server."""
    from support.command import Workspace

    workspace = Workspace(tmp_path, server)
    yield workspace
    workspace.close()

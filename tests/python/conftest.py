"""One kernel for each worker, for the tests that can leave it as they found it."""

import pytest
from support.kernel import STEADY_MALLOC, Kernel

STARTS_A_PROCESS = {"start_kernel", "start_metered", "server", "workspace"}
MANY_CELLS = (
    "properties/",
    "test_faults.py",
    "test_reclaim.py",
    "test_soak.py",
    "test_variables.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if STARTS_A_PROCESS & set(item.fixturenames) or any(n in item.nodeid for n in MANY_CELLS):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def shared_kernel():
    kernel = Kernel(env=STEADY_MALLOC)
    yield kernel
    kernel.close()


@pytest.fixture
def kernel(shared_kernel):
    """Has the delivered probe, with no client, no option set by code and no user's name."""
    client = shared_kernel.connect()
    client.call("hello")
    logged = len(shared_kernel.log)
    yield shared_kernel
    sessions = shared_kernel.disconnect_all()
    client = shared_kernel.connect()
    client.run_silently("%unload_ext cellmeter\n%reset -f")
    client.call("reset")
    # Or a later test's first error would free what this one's last error holds.
    client.call("reclaim", steps=["traceback", "free-pages"])
    for session in sessions[1:]:
        client.call("leave", client=session)
    # The probe logs its own faults there, where no cell would show them.
    assert "cellmeter could not" not in shared_kernel.log[logged:]


@pytest.fixture
def lab(kernel):
    """A front end with the default options."""
    return kernel.front_end()


@pytest.fixture
def plain(kernel):
    """A client that draws no strips."""
    return kernel.connect()


@pytest.fixture(scope="session")
def server():
    """One Jupyter server for each worker, as strict as one can be, and under a base URL."""
    from support.server import Server

    config = {
        "allow_unauthenticated_access": False,
        "authorizer_class": "support.spy.AuthorizerByHeader",
    }
    server = Server(
        {"ServerApp": config}, base_url="/user/owner/", extensions={"support.spy": True}
    )
    yield server
    server.close()


@pytest.fixture
def serve(server):
    """Starts kernels of the test's own on that server, by the name of their spec."""
    started, logged = [], len(server.log)

    def start(name="python3"):
        started.append(server.start_kernel(name))
        return started[-1]

    yield start
    for kernel in started:
        kernel.close()
    assert "cellmeter/server" not in server.log[logged:], "The watcher raised."


@pytest.fixture(scope="session")
def shared_served(server):
    return server.start_kernel()


@pytest.fixture
def served(shared_served, serve):
    """A kernel of that server, for the tests that leave it alive."""
    yield shared_served
    shared_served.act("interrupt")
    shared_served.front_end().run("%cellmeter reset\n%reset -f")
    shared_served.disconnect_all()

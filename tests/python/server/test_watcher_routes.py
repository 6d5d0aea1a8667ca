"""Who may use the watcher's routes, and what they take."""

import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor, wait

import psutil
import pytest
from support import MB, environment
from support.server import Gate

from cellmeter.server.validation import MAX_DISMISSED

ROUTES = [
    ("GET", "runs", None, "read"),
    ("GET", "past", None, "read"),
    ("POST", "clients", {"client": "someone", "notebook": "book", "options": {}}, "write"),
    ("POST", "dismissed", {"runs": []}, "write"),
]


@pytest.mark.parametrize(("method", "route", "body", "action"), ROUTES, ids=[r[1] for r in ROUTES])
def test_a_route_needs_a_user_who_is_allowed(server, shared_served, method, route, body, action):
    def status(path=f"{shared_served.path}/{route}", headers=None):
        return server.request(method, path, body, headers)[0]

    assert status() == 200
    # With a matching XSRF cookie, only the missing token can be why it is refused.
    assert status(headers={"Cookie": "_xsrf=1234", "X-XSRFToken": "1234"}) == 403
    assert status(headers={"Authorization": f"token {server.token}", "X-Deny": action}) == 403
    assert status(f"cellmeter/kernels/not-a-kernel/{route}") == 404
    assert status(f"/{shared_served.path}/{route}") in (403, 404), "It is outside the base URL."


def test_the_server_finds_no_route_without_authentication(server):
    assert "cellmeter | extension was successfully loaded" in server.log
    assert "JupyterServerAuthWarning" not in server.log


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("clients", b""),
        ("clients", b"\xff{"),
        ("clients", b"[" * 100_000),
        ("clients", []),
        ("clients", {"notebook": "book"}),
        ("clients", {"client": "x" * 2000}),
        ("clients", {"client": "a", "notebook": 1}),
        ("clients", {"client": "a", "options": ["enabled"]}),
        ("dismissed", {}),
        ("dismissed", {"runs": ["a"]}),
        ("dismissed", {"runs": [], "idle_death": 1}),
        ("dismissed", {"runs": [{"kernel": "a", "run": True}]}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_refused(server, shared_served, route, body):
    assert server.request("POST", f"{shared_served.path}/{route}", body)[0] == 400


@pytest.mark.parametrize(("method", "route"), [route[:2] for route in ROUTES])
def test_a_huge_body_is_not_kept(server, shared_served, method, route):
    body = b"[" + b"{}," * 10 * MB + b"{}]"
    process = psutil.Process(server.process.pid)
    before = peak = process.memory_info().rss
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(server.request, method, f"{shared_served.path}/{route}", body)
        while wait([reply], 0.001).not_done:
            peak = max(peak, process.memory_info().rss)
    assert reply.result()[0] == (413 if method == "POST" else 200)
    assert peak - before < 15 * MB


def test_the_longest_list_of_dismissed_runs_fits(server, shared_served):
    runs = [{"kernel": str(uuid.uuid4()), "run": 10**6}] * MAX_DISMISSED
    server.ask("POST", f"{shared_served.path}/dismissed", {"runs": runs})


@pytest.mark.parametrize("after", ["-1", "x", "1.5", ""])
def test_a_bad_cursor_is_refused(server, shared_served, after):
    assert server.request("GET", f"{shared_served.path}/runs?after={after}")[0] == 400


def test_polling_is_not_activity(server, served):
    def activity():
        return server.ask("GET", "api/status")["last_activity"]

    page = served.front_end()
    page.run("1")
    # The last messages of a cell may reach the server's own listener after the page.
    for _ in range(50):
        before = activity()
        served.report()
        if activity() == before:
            return
    pytest.fail("Each poll counted as activity.")


def test_the_cursor_and_dismissals(server, served):
    page = served.front_end("cleared")

    def run_long(cell_id):
        gate = Gate(server)
        result = page.send(gate.code, cell_id=cell_id)
        served.wait_until_sampled(result)
        gate.open()
        served.finished(page.finish(result))
        return result

    def changes(after):
        return [(run["request"], run["dismissed"]) for run in served.report(after)["runs"]]

    first = run_long("a")
    cursor = served.report()["cursor"]
    assert changes(cursor) == []
    other, cleared, later = run_long("b"), page.run("1", cell_id="a"), run_long("a")
    assert [run for run in changes(cursor) if run[0] != cleared.id] == [
        (other.id, False),
        (later.id, False),
    ]

    cursor = served.report()["cursor"]
    name = {key: cleared.record[key] for key in ("kernel", "run")}
    server.ask("POST", f"{served.path}/dismissed", {"runs": [name]})
    assert [run for run in changes(cursor) if run[0] != cleared.id] == [(first.id, True)]


def test_importing_cellmeter_loads_nothing_of_the_server():
    code = "import sys, cellmeter; print([name for name in sys.modules if 'server' in name])"
    output = subprocess.check_output([sys.executable, "-c", code], env=environment(), text=True)
    assert output == "[]\n"

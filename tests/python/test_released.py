"""A program written against release a78b20c keeps working, also where versions meet in a kernel."""

import functools
import io
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import ROOT, TESTS, delivery
from support.command import Workspace, record_of
from support.kernel import STEADY_MALLOC
from support.server import Gate

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs the stand-in driver.")

RELEASE = "a78b20c"
PROGRAM = (TESTS / "fixtures/released/program.ipy").read_text("utf-8")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The folder that holds the released package."""
    command = ["git", "archive", "--format=zip", RELEASE, "cellmeter"]
    archive = shutil.which("git") and subprocess.run(command, cwd=ROOT, capture_output=True).stdout
    if not archive:
        pytest.skip(f"This checkout's history lacks {RELEASE}.")
    folder = tmp_path_factory.mktemp("released")
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    return folder


@pytest.fixture
def released_page(released, monkeypatch):
    """Makes the test's clients deliver the released probe, with the released bootstrap."""
    package = released / "cellmeter"
    sources = {
        path.relative_to(package).as_posix(): path.read_text("utf-8")
        for path in (package / "probe").rglob("*.py")
    }
    monkeypatch.setattr(delivery, "BOOTSTRAP", sources.pop("probe/bootstrap.py"))
    expression = functools.partial(delivery.expression, bundle=delivery.pack(sources))
    monkeypatch.setattr(delivery, "expression", lambda request, *_: expression(request))


@pytest.mark.parametrize(
    ("package", "page", "probe_from"),
    [
        ("today", "today", "page"),
        ("released", "today", "page"),
        ("released", "today", "package"),
        ("today", "released", "page"),
        ("today", "released", "package"),
    ],
)
def test_a_program_that_uses_each_public_name(
    request, box, start_kernel, package, page, probe_from
):
    box.add_cards(500, 0)
    folder = request.getfixturevalue("released") if package == "released" else ROOT
    if page == "released":
        request.getfixturevalue("released_page")
    env = {**box.env, "PYTHONPATH": str(folder), **STEADY_MALLOC}
    kernel = start_kernel(env=env, with_package=False)
    lab = kernel.connect()
    if probe_from == "package":
        lab.run_silently("%load_ext cellmeter")
    assert lab.configure()["delivered"] == (probe_from == "page")

    for cell in re.split("^# %%.*$", PROGRAM, flags=re.MULTILINE):
        assert lab.run(cell).kinds.count("record") == 1
    assert lab.evaluate("cellmeter.__file__") == str(folder / "cellmeter/__init__.py")
    assert "cellmeter could not" not in kernel.log


def test_each_operation_of_the_probe(lab):
    record = lab.run("block = b'x' * 2**25").record
    run, client = record["run"], lab.session
    announced = {"id": "a", "cell_id": "cell", "source_hash": record["source_hash"]}
    # Each with its arguments, and the fields of its reply.
    operations = {
        "hello": ({}, "protocol features delivered kernel"),
        "configure": (
            {"client": client, "notebook": "notebook", "options": {}, "catch_up": True},
            "code_options traceback_run runs",
        ),
        "announce": ({"client": client, "runs": [announced], "withdrawn": ["b"]}, ""),
        "history": ({"notebook": "notebook", "request": None}, "runs"),
        "dismiss": ({"runs": [run]}, ""),
        "load": ({}, ""),
        "unload": ({}, ""),
        "set": ({"options": {"seed": 1}}, ""),
        "status": ({}, "options measuring prints strips now"),
        "reset": ({}, ""),
        "last": ({"first_run": run, "last_run": run}, "record"),
        "now": ({}, "cpu gpus available"),
        "reclaim": ({"steps": ["outputs"], "spare_outputs": [1]}, "steps"),
        "start_logger": ({"name": "logger", "options": {}}, "first_run"),
        "stop_logger": ({"name": "logger"}, "last_run"),
        "claim_gpu": ({"index": 0}, ""),
        "variables": ({}, "variables"),
        "cards": ({}, "cards"),
        "leave": ({"client": client}, ""),
    }
    replies = {op: lab.call(op, **arguments) for op, (arguments, _) in operations.items()}
    lab.call("announce", withdrawn=["a"])
    for op, (_, fields) in operations.items():
        assert "error" not in replies[op], op
        assert set(fields.split()) <= set(replies[op]), op
    assert set(operations) <= set(replies["hello"]["features"])
    assert replies["last"]["record"] == replies["history"]["runs"][-1]["record"] == record
    assert replies["status"]["options"]["seed"]["value"] == 1
    assert replies["variables"]["variables"][0]["names"] == ["block"]


@pytest.mark.parametrize("page", ["today", "released"])
def test_each_route_of_the_watcher(request, server, serve, page):
    if page == "released":
        request.getfixturevalue("released_page")
    kernel, gate = serve(), Gate(server)
    lab = kernel.front_end()
    result = lab.send(gate.code)
    kernel.wait_until_sampled(result)
    gate.open()
    record = lab.finish(result).record
    name = {"kernel": record["kernel"], "run": record["run"]}
    assert kernel.finished(result)["record"].items() >= name.items()
    before = server.ask("GET", f"{kernel.path}/runs")
    assert set(before) >= {"protocol", "kernel", "reason", "cursor", "runs"}

    client = {"client": "other", "notebook": "other", "options": {"enabled": False}}
    assert server.ask("POST", f"{kernel.path}/clients", client)["protocol"] == 1
    assert server.ask("POST", f"{kernel.path}/dismissed", {"runs": [name]})["protocol"] == 1
    (run,) = server.ask("GET", f"{kernel.path}/runs?after={before['cursor']}")["runs"]
    expected = {"type": "record", "request": result.id, "notebook": "notebook"}
    assert (
        run.items() >= {**expected, "running": False, "by_probe": True, "dismissed": True}.items()
    )


def test_each_flag_of_run(tmp_path, server):
    """tests/unit has those of the other subcommands."""
    (server.folder / "released").mkdir()
    workspace = Workspace(tmp_path, server)
    workspace.write("1 / 0", "import os; print(os.path.basename(os.getcwd()))")
    flags = "--kernel python3 --seed 3 --timeout 2m --allow-errors --compact --cwd released"
    arguments = [workspace.input, "--output", workspace.output, "--url", server.url]
    try:
        workspace.start("run", *arguments, *flags.split()).finish(0)
    finally:
        workspace.close()
    failed, last = workspace.read().cells
    assert (record_of(failed)["status"], record_of(last)["seed"]) == ("error", 3)
    assert last.outputs[0].text == "released\n"

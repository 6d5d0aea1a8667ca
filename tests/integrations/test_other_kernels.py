"""The delivered probe, in kernels that have only ipykernel."""

import os
import random
import sys

import pytest
from support import delivery, python_of
from support.kernel import Kernel
from support.records import change
from support.twins import PROGRAMS, assert_twins_agree

VERSIONS = {"oldest": 6, "bare": 7}


@pytest.fixture(scope="module", params=VERSIONS)
def kernel(request):
    kernel = Kernel(python_of(request.param), with_package=False)
    version = kernel.connect().evaluate("__import__('ipykernel').version_info[0]")
    assert version == VERSIONS[request.param]
    yield kernel
    log = kernel.log
    kernel.close()
    assert "cellmeter could not" not in log


@pytest.fixture
def lab(kernel):
    client = kernel.front_end()
    yield client
    client.call("reset")
    kernel.disconnect_all()


def test_a_cell_gets_its_record(lab):
    result = lab.run("x = b'x' * 2**26; len(x * 2); pass", cell_id="first")
    record = result.record
    assert (record["cell_id"], record["status"], result.outputs) == ("first", "ok", [])
    assert record["execution_count"] == result.reply["execution_count"]
    assert change(record["cpu"])[0] == pytest.approx(64, abs=3)
    if record["cpu"]["exact"]:
        assert change(record["cpu"])[1] == pytest.approx(128, abs=3)
    assert lab.call("history", request=result.id)["runs"][0]["record"] == record


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("1 / 0", "error"),
        ("def broken(:", "error"),
        ("import asyncio; await asyncio.sleep(0)", "ok"),
        ("%%capture\nprint(1)", "ok"),
        ("%reset -f", "ok"),
    ],
)
def test_one_run_gives_one_record(lab, code, status):
    assert lab.run(code, status=status).record["status"] == status


@pytest.mark.skipif(os.name != "posix", reason="Needs signals.")
@pytest.mark.parametrize("pause", ["time.sleep(0.01)", "await asyncio.sleep(0.01)"])
def test_an_interrupted_cell_gets_its_record(lab, pause):
    code = f"import asyncio, time\nprint('waiting', flush=True)\nwhile True: {pause}"
    assert lab.interrupt(code).record["status"] == "interrupted"


def test_the_seed_applies(lab):
    lab.configure(seed=0)
    values = [lab.run("import random; random.random()").value for _ in range(2)]
    assert values == [random.Random(0).random()] * 2
    lab.run("pass")
    lab.configure()
    assert lab.run("random.random()").value != values[0]


def test_what_a_script_made_is_reclaimed(lab):
    (lab.kernel.folder / "script.py").write_text("big = b'x' * 2**26\ndef other(): pass")
    lab.run("%run script.py\ndel big")
    assert sum(step["cpu"] for step in lab.call("reclaim")["steps"]) >= 60 * 2**20


def test_the_magic_works(lab):
    assert lab.run("%cellmeter status").stdout.startswith("cellmeter is on, with strips.")
    lab.run("%cellmeter text on compact")
    assert lab.run("pass").stdout.endswith("(Consumed/Peaked/Used Total)\n")


def test_the_packages_name_is_left_free(lab):
    reply = lab.run("import cellmeter", status="error").reply
    assert reply["evalue"] == "No module named 'cellmeter'"


def test_every_module_of_the_probe_imports(lab):
    lab.run_silently("from support.inside import probe_module")
    names = [path[len("probe/") : -len(".py")].replace("/", ".") for path in delivery.SOURCES]
    names = [name for name in names if "__init__" not in name]
    imported = lab.evaluate(f"[probe_module(name).__name__ for name in {names}]")
    assert imported == [f"_cellmeter_probe.{name}" for name in names]


def test_the_package_loads_in_the_oldest_kernel_from_its_configuration(start_kernel, tmp_path):
    (tmp_path / "profile_default").mkdir()
    (tmp_path / "profile_default/ipython_config.py").write_text(
        "c.InteractiveShellApp.extensions = ['cellmeter']"
    )
    kernel = start_kernel(python=python_of("oldest"), env={"IPYTHONDIR": str(tmp_path)})
    assert kernel.connect().run("pass").stdout.startswith("･ RAM:")
    assert kernel.front_end().run("pass").outputs == []


def test_a_gpu_machine_without_the_binding_says_what_to_install(start_kernel, driver):
    driver.add_card()
    lab = start_kernel(python=python_of("oldest"), env=driver.env, with_package=False).front_end()
    assert "pip install" not in lab.run("%cellmeter text on").stdout
    using = "from support.driver import use_gpu; use_gpu(500)"
    assert "pip install nvidia-ml-py" in lab.run(using).stdout
    assert "pip install" not in lab.run("pass").stdout


@pytest.mark.skipif(sys.platform != "linux", reason="The programs are written for Linux.")
def test_awkward_programs_do_the_same_as_in_a_bare_kernel(kernel, lab, start_kernel):
    bare = start_kernel(python=kernel.manager.kernel_spec.argv[0]).connect()
    for cells in PROGRAMS.values():
        assert_twins_agree(bare, lab, cells)

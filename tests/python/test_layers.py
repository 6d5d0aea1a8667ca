"""The rules of the code's structure can fail."""

import ast
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from support import ROOT, environment

WRONG_IMPORTS = {
    "probe/record/units.py": ("from ..system import process", "The probe's layers"),
    "server/watcher.py": ("from ..probe.gpu import meter", "Of the GPU's code"),
    "_records.py": ("from .probe.runs import history", "A kernel has one probe"),
    "_extension.py": ("from .server import watcher", "The API and the watcher"),
    "probe/entry.py": ("import torch", "The probe imports no framework"),
    "probe/system/process.py": ("from . import tree", "No import circles"),
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layers")
    unwanted = shutil.ignore_patterns("labextension", "cli", "__pycache__")
    shutil.copytree(ROOT / "cellmeter", folder / "cellmeter", ignore=unwanted)
    shutil.copy(ROOT / "pyproject.toml", folder)
    for name, (line, _) in WRONG_IMPORTS.items():
        with (folder / "cellmeter" / name).open("a") as file:
            print(line, file=file)
    linter = Path(sys.executable).with_name("lint-imports")
    variables = environment({"COLUMNS": "500"}, with_package=False)
    done = subprocess.run([linter], cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 1
    return done.stdout.splitlines()


@pytest.mark.parametrize("contract", [contract for _, contract in WRONG_IMPORTS.values()])
def test_a_wrong_import_breaks_its_contract(report, contract):
    assert any(line.startswith(contract) and "BROKEN" in line for line in report)


def test_no_two_classes_have_one_name():
    sources = [path for path in (ROOT / "cellmeter").rglob("*.py") if path.parent.name != "cli"]
    nodes = [node for path in sources for node in ast.parse(path.read_bytes()).body]
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []

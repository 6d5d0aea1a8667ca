"""`cellmeter run --free-unused`. That it changes no result is tested in tests/integrations."""

import re

import pytest
from support import MB
from support.command import code, record_of

MAKE = "data = bytearray(b'x') * 2**21"


def test_it_frees_and_says_so(remote):
    written = remote.write(
        "raw = bytearray(b'x') * 100 * 2**20; alias = raw; small = [1]\n"
        "used = bytearray(b'x') * 2**21; held = [open('/dev/null'), used[:]]",
        code("raw", "skip-execution"),
        "def size(): return len(used)\nmemoryview(raw)",
        "new = bytearray(b'y') * 100 * 2**20",
    )
    plain = remote.home / "plain.ipynb"
    remote.run()
    assert "free_unused" not in remote.read().metadata.cellmeter.run
    before = record_of(remote.read().cells[-1])["cpu"]["end"]
    remote.output.rename(plain)

    said = remote.run("--free-unused").stderr
    notebook = remote.read()
    assert before - record_of(notebook.cells[-1])["cpu"]["end"] > 90 * MB
    assert [cell.source for cell in notebook.cells] == [cell.source for cell in written.cells]
    assert [cell.execution_count for cell in notebook.cells] == [1, None, 2, 3]
    assert "Freed alias after cell 1" in said
    assert re.search(r"Freed raw after cell 3, which gave back (9|10)\d MB", said)
    assert "Kept held (2 MB) after cell 1, because deleting it may do more" in said
    assert "Kept used (2 MB) after cell 3, because a function, class or generator in cell 3" in said
    assert notebook.metadata.cellmeter.run.free_unused is True
    diff = remote.start("diff", plain, remote.output).finish()
    assert "ran with --free-unused" in diff.stdout + diff.stderr
    assert "--free-unused" in remote.start("report", remote.output).finish().stdout


@pytest.mark.parametrize(("options", "status"), [((), 1), (("--allow-errors",), 0)])
def test_a_failure_names_what_was_freed(remote, options, status):
    remote.write(MAKE, "import timeit\nvars(timeit.sys.modules['__ma' + 'in__'])['da' + 'ta']")
    said = remote.run("--free-unused", *options, status=status).stderr
    assert said.count("--free-unused had freed data. The error names data.") == 1

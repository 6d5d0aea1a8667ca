"""`cellmeter run --free-unused`. Cases that need pandas or DuckDB are in tests/integrations."""

import random
import re

import pytest
from support import MB
from support.command import Workspace, code, record_of, text_of

MAKE = "data = bytearray(b'x') * 2**21"
SIZE = str(2**21)

# The cells that follow MAKE. The last prints the size of `data`, and does not name it as code.
SIDE_DOORS = {
    "function": ["def size(): return len(data)", "print(size())"],
    "guarded function": [
        "def size():\n try: return len(data)\n except NameError: return 0",
        "print(size())",
    ],
    "method": ["class A:\n data = 1\n def size(self): return len(data)", "print(A().size())"],
    "lambda": ["sizes = [lambda: len(data)]", "print(sizes[0]())"],
    "generator": ["sizes = (len(data) for _ in 'a')", "print(*sizes)"],
    "thread": [
        (
            "from concurrent.futures import ThreadPoolExecutor\nimport threading\n"
            "go = threading.Event()\n"
            "job = ThreadPoolExecutor().submit(lambda: go.wait() and len(data))"
        ),
        "go.set(); print(job.result())",
    ],
    "computed key": ["print(len(globals().get('da' + 'ta', '')))"],
    "stored globals": ["space = globals()", "print(len(space.get('da' + 'ta', '')))"],
    "eval": ["print(eval('len(da' + 'ta)'))"],
    "exec": ["exec('def size(): return len(da' + 'ta)')", "print(size())"],
    "main module": ["import __main__ as m", "print(len(getattr(m, 'da' + 'ta', '')))"],
    "user_ns": ["shell = get_ipython()", "print(len(shell.user_ns.get('da' + 'ta', '')))"],
    "who": ["names = %who_ls bytearray\nprint(len(names) * 2**21)"],
    "run -i": [
        "open('s.py', 'w').write('def size(): return len(da' + 'ta)')\n%run -i s.py",
        "print(size())",
    ],
    "shell": ["!echo {len(data)}"],
    "cell magic": ["%%capture seen\nprint(len(data))", "print(seen.stdout)"],
    "normal form": ["print(len(ｄａｔａ))"],
    "underscore": ["class L(list): __repr__ = object.__repr__\nL([data])", "print(len(_[0]))"],
    "Out": ["[0] * 2**21; len(data)", "print(Out[2])"],
    "weak reference": [
        "import array, weakref\nown = array.array('b', data); seen = weakref.ref(own)",
        "print(len(seen() or ''))",
    ],
    "address": [
        "import array, ctypes\nown = array.array('b', data); at = own.buffer_info()[0]",
        "print(ctypes.string_at(at, 2**21).count(b'x'))",
    ],
    "finalizer in a container": [
        "import os, tempfile\nheld = [tempfile.TemporaryDirectory(), data]; path = held[0].name",
        "print(os.path.isdir(path) * 2**21)",
    ],
    "finalizer in an output": [
        (
            "import os, tempfile\n(lambda t: (paths.append(t.name), t))"
            "((paths := []) or tempfile.TemporaryDirectory())"
        ),
        "more = data * 2",
        "print(os.path.isdir(paths[0]) * 2**21)",
    ],
}


@pytest.fixture
def remote(server, tmp_path):
    workspace = Workspace(tmp_path, server)
    yield workspace
    workspace.close()


@pytest.mark.parametrize("door", SIDE_DOORS)
def test_a_side_door_changes_no_result(remote, door):
    *before, last = SIDE_DOORS[door]
    remote.write(MAKE, *before, "pass", last)
    assert "Warning" not in remote.run("--free-unused").stderr
    assert text_of(remote.read().cells[-1]).strip() == SIZE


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


STEPS = [
    "{new} = {old} + bytes([{n}])",
    "{new} = {old}",
    "{new} = [{old}][0]; {old}[{n}] = {n}",
    "print(crc32({old}))",
    "%time {new} = {old}[::-1]",
    "def {call}(): return crc32({old})\n{new} = {old}[:]",
    "def {call}({old}={old}): return crc32({old})\n{new} = {old}[:]",
    "{call} = (crc32({old}) for _ in range(999)).__next__\n{new} = {old}[:]",
    "{call} = partial(look_up, '{old}')\n{new} = {old}[:]",
]
# As a library does, this finds a name among its caller's variables, and goes on without it.
LIBRARY = (
    "import sys, zlib\n"
    "def look_up(name): return zlib.crc32(vars(sys.modules['__main__']).get(name, b''))"
)


@pytest.mark.parametrize("seed", range(2))
def test_generated_notebooks_print_the_same(workspace, seed):
    draw = random.Random(seed)
    names, calls = ["v"], ["int"]
    cells = [
        (
            "from functools import partial\nfrom zlib import crc32\nfrom library import look_up\n"
            "v = bytearray(range(256)) * 2**13"
        )
    ]
    for n in range(60):
        step = draw.choice(STEPS)
        new = draw.choice([f"v{n}", f"größe{n}", draw.choice(names)])
        cells.append(step.format(new=new, old=draw.choice(names[-6:]), call=f"f{n}", n=n))
        names += [new] * ("{new}" in step)
        calls += [f"f{n}"] * ("{call}" in step)
        cells[-1] += f"\nprint({draw.choice(calls)}(), crc32({draw.choice(names[-4:])}))"
    workspace.write(*cells)
    (workspace.folder / "library.py").write_text(LIBRARY)

    def printed():
        return [re.sub(".*time.*\n", "", text_of(cell)) for cell in workspace.read().cells]

    workspace.run()
    expected = printed()
    said = workspace.run("--free-unused").stderr
    assert printed() == expected
    assert said.count("Freed ") >= 5
    assert said.count("Kept ") >= 3

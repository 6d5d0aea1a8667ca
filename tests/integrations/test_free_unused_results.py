"""`cellmeter run --free-unused` changes no result, however Python or IPython reach a variable."""

import random
import re

import pytest
from support.command import text_of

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


@pytest.mark.parametrize("door", SIDE_DOORS)
def test_a_side_door_changes_no_result(remote, door):
    *before, last = SIDE_DOORS[door]
    remote.write(MAKE, *before, "pass", last)
    assert "Warning" not in remote.run("--free-unused").stderr
    assert text_of(remote.read().cells[-1]).strip() == SIZE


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
def test_generated_notebooks_print_the_same(remote, server, seed):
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
    remote.write(*cells)
    (server.folder / "library.py").write_text(LIBRARY)

    def printed():
        return [re.sub(".*time.*\n", "", text_of(cell)) for cell in remote.read().cells]

    remote.run()
    expected = printed()
    said = remote.run("--free-unused").stderr
    assert printed() == expected
    assert said.count("Freed ") >= 5
    assert said.count("Kept ") >= 3

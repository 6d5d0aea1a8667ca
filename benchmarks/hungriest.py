"""Part of `accuracy`: cells whose hungriest line is known, and the line that each tool names."""

from collections import Counter
from textwrap import indent

import common  # noqa: F401
from support import environment, python_of
from tools import CELLMETER, peers_python

from kernel import started_kernel

SET_UP = "import platform; MB = 2**20; kept = []; print(platform.python_version())"

# No two share a name, so that none gets the memory of another to use again.
CELLS = {
    "a line that keeps 128 MB": """\
a1 = b"x" * (16 * MB)
a2 = b"x" * (128 * MB)  # hungriest
a3 = b"x" * (32 * MB)
""",
    "a spike, with the GIL held": """\
b1 = b"x" * (32 * MB)
b2 = len(b"x" * (128 * MB))  # hungriest
b3 = b"x" * (16 * MB)
""",
    "beside 512 MB that are never touched": """\
c1 = bytes(512 * MB)
c2 = b"x" * (128 * MB)  # hungriest
""",
    "a comprehension": """\
d1 = b"x" * (32 * MB)
d2 = [b"x" * (MB + i) for i in range(128)]  # hungriest
d3 = b"x" * (16 * MB)
""",
    "a line in a hot loop": """\
e1 = [b"x" * (32 * MB)]
for i in range(20_000):
    size = 6000 + i % 2
    e1.append(b"x" * size)  # hungriest
e2 = b"x" * (16 * MB)
""",
    "a line in a function": """\
def load():
    first = b"x" * (16 * MB)
    second = b"x" * (128 * MB)  # hungriest
    return first, second
f1 = b"x" * (32 * MB)
f2 = load()  # caller
""",
    "a spike in a function": """\
def count():
    size = len(b"x" * (128 * MB))  # hungriest
    return size, b"x" * (16 * MB)
g1 = b"x" * (32 * MB)
g2 = count()  # caller
""",
}

# The profilers want a function in a file. Each of these leaves bytes by line in `sizes`.
PROFILERS = {
    "memray": """\
import memray
with memray.Tracker(f"{path}.bin"):
    kept.append(cell())
for record in memray.FileReader(f"{path}.bin").get_high_watermark_allocation_records():
    for line in [line for _, file, line in record.stack_trace() if file == path][:1]:
        sizes[line] += record.size
""",
    "memory_profiler": """\
import memory_profiler
profiler = memory_profiler.LineProfiler()
kept.append(profiler(cell)())
for _, lines in profiler.code_map.items():
    sizes.update({line: figures[0] * MB for line, figures in lines if figures and line > 1})
""",
}


def by_cellmeter(kernel, code):
    """The first and the last line of the entry that needed most."""
    entry = kernel.run(code).probe_messages[1]["record"]["lines"][0]
    return entry["first"], entry["last"]


def by_profiler(kernel, code, profiler):
    text = f"def cell():\n{indent(code, '    ')}    return locals()\n"
    kernel.run(
        "import collections, pathlib\n"
        "path = str(pathlib.Path(f'cell{len(kept)}.py').resolve())\n"
        f"pathlib.Path(path).write_text({text!r})\n"
        f"exec(compile({text!r}, path, 'exec'))\n"
        f"sizes = collections.Counter()\n{profiler}"
    )
    line = int(kernel.run("print(max(sizes, key=sizes.get))").stdout) - 1
    return line, line


def judged(code, first, last):
    named = code.splitlines()[first - 1 : last]
    if any(line.endswith("# hungriest") for line in named):
        return "line" if first == last else "range"
    return "caller" if named[0].endswith("# caller") else "wrong"


def answers(python, profiler):
    """The Python's version, and the verdict for each cell, from one kernel."""
    with started_kernel(environment(), python) as kernel:
        version = kernel.run(SET_UP).stdout.rpartition(".")[0]
        if not profiler:
            CELLMETER.start(kernel)
        found = [
            by_profiler(kernel, code, profiler) if profiler else by_cellmeter(kernel, code)
            for code in CELLS.values()
        ]
    return version, [judged(code, *lines) for code, lines in zip(CELLS.values(), found)]


def compare(count):
    sides = [("cellmeter", python, None) for python in (peers_python(), python_of("bare"))]
    sides += [(name, peers_python(), profiler) for name, profiler in PROFILERS.items()]
    titles, columns = [], []
    for name, python, profiler in sides:
        versions, verdicts = zip(*(answers(python, profiler) for _ in range(count)))
        titles.append(f"{name}, {versions[0]}")
        columns.append([Counter(of_cell) for of_cell in zip(*verdicts)])

    print(f"\naccuracy: what each tool named as the hungriest line, in {count} kernels")
    print(f"  {'cell':<38}" + "".join(f"{title:>24}" for title in titles))
    for name, tallies in zip(CELLS, zip(*columns)):
        fields = [", ".join(f"{kind} {n}" for kind, n in tally.items()) for tally in tallies]
        print(f"  {name:<38}" + "".join(f"{field:>24}" for field in fields))

"""Cells with a known hungriest line, for kernels of every version of Python."""

import pytest

from . import MB

# Its functions are a library's, since IPython does not compile them. `take` bypasses the heap,
# which may have room left from earlier tests.
LIBRARY = """
def take(size):
    populate = 0x8000
    return mmap.mmap(-1, size * 2**20 or 1, mmap.MAP_PRIVATE | populate)
def swallow(function):
    with contextlib.suppress(Exception):
        function()
    return take(64)
def nothing(*_): pass
async def later():
    await asyncio.sleep(0.01)
    return take(64)
"""
SET_UP = f"import asyncio, contextlib, mmap, os, threading, time; exec({LIBRARY!r})"
BIG = "take(64)"

# Each has the lines that take 64 MB, as a statement of the cell, and as Python 3.12+ tells them.
CELLS = {
    "a statement": (f"a = 1\nb = {BIG}\nc = take(8)", (2, 2), (2, 2)),
    "a spike": (f"a = take(8)\nlen({BIG})\nc = take(8)", (2, 2), (2, 2)),
    "blank lines": (f"\n  \n\na = 1\nb = {BIG}\n\n", (5, 5), (5, 5)),
    "other line ends": (f"\r\na = '\f\u2028'\r\nb = {BIG}\r\nc = 1", (3, 3), (3, 3)),
    "prompts": (f">>> a = 1\n>>> b = {BIG}\n>>> c = 1", (2, 2), (2, 2)),
    "a long magic": (f"%time a = 1 + \\\n  2\nb = {BIG}\nc = 1", (3, 3), (3, 3)),
    "%time": (f"a = 1\n%time b = {BIG}\nc = 1", (2, 2), (2, 2)),
    "%%time": (f"\n%%time\n\na = 1\nb = {BIG}\n%time c = 1\nlen(b)", (5, 5), (5, 5)),
    "%%time's value": (f"%%time\na = 1\n%time c = 1\nlen({BIG})", (4, 4), (4, 4)),
    "%%time's only value": (f"%%time\n\nlen({BIG}) if time else 0", (3, 3), (3, 3)),
    "%%capture": (f"%%capture\n\na = 1\nb = {BIG}\nc = 1", (4, 4), (4, 4)),
    "both magics": (f"%%capture out\n%%time\na = 1\nb = {BIG}\nc = 1", (4, 4), (4, 4)),
    "%%timeit": (f"%%timeit -n1 -r1\na = 1\nb = {BIG}", (1, 3), (1, 3)),
    "%%prun": (f"%%prun -q\na = 1\nb = {BIG}", (1, 3), (1, 3)),
    "a chain": ("a = 1\nb = (\n  take(64)\n  .__enter__()\n)\nc = 1", (2, 5), (2, 5)),
    "a comprehension": ("a = 1\nb = [take(1) for _ in range(64)]\nc = 1", (2, 2), (2, 2)),
    "a branch": (f"if time:\n  a = 1\n  b = {BIG}\n  c = 1\nd = 1", (1, 4), (3, 3)),
    "a slow loop": (
        "b = []\nfor _ in range(4):\n  time.sleep(0.02)\n  b.append(take(16))\nc = 1",
        (2, 4),
        (4, 4),
    ),
    "a temporary in a loop": (
        f"for _ in range(4):\n  a = 1\n  b = {BIG}\n  time.sleep(0.01)\n  del b\nc = 1",
        (1, 5),
        (3, 3),
    ),
    "a hot loop": (
        "b = []\nfor i in range(260_000):\n  j = i\n  b.append(b'x' * (207 + j * 0))\nc = 1",
        (2, 4),
        (2, 4),
    ),
    "a hot loop in a slow one": (
        (
            "b = []\nfor _ in range(2):\n  n = 0\n  while True:\n    n += 1\n"
            "    if n > 200_000: break\n  b.append(take(32))\nc = 1"
        ),
        (2, 7),
        (7, 7),
    ),
    "a loop's header": (
        "b = []\nfor x in map(take, [32, 32]):\n  b.append(x)\n  c = 1\nd = 1",
        (2, 4),
        (2, 2),
    ),
    "a function": (f"def f():\n  a = 1\n  b = {BIG}\n  return 1\nc = f()\nd = 1", (5, 5), (3, 3)),
    "a method": (
        f"class A:\n  @staticmethod\n  def f():\n    a = 1\n    return {BIG}\nc = A.f()",
        (6, 6),
        (5, 5),
    ),
    "after a return": ("def f():\n  return 64\na = 1\nb = take(f())\nc = 1", (4, 4), (4, 4)),
    "a hot function": (
        "def f(i):\n  j = 207\n  return b'x' * j\nb = list(map(f, range(260_000)))\nc = 1",
        (4, 4),
        (4, 4),
    ),
    "a generator": (
        "def f():\n  for _ in 'ab':\n    a = 1\n    yield take(32)\nb = list(f())",
        (5, 5),
        (4, 4),
    ),
    "after a yield": ("def f():\n  yield 64\n  a = 1\nb = take(next(f()))", (4, 4), (4, 4)),
    "recursion": (
        f"def f(n):\n  if n:\n    return f(n - 1)\n  return {BIG}\nb = f(3)",
        (5, 5),
        (4, 4),
    ),
    "deep recursion": (
        f"def f(n):\n  if n:\n    return f(n - 1)\n  return {BIG}\nb = f(900)",
        (5, 5),
        (5, 5),
    ),
    "a caught error": (
        f"def f():\n  a = 1\n  {BIG} / 0\ntry:\n  f()\nexcept TypeError:\n  c = 1",
        (4, 7),
        (3, 3),
    ),
    "an error that a library caught": ("def f():\n  1 / 0\nb = swallow(f)\nc = 1", (3, 3), (3, 3)),
    "an error that C caught": (
        "class A:\n  @property\n  def p(self):\n    self.q\nb = take(getattr(A(), 'p', 64))",
        (5, 5),
        (5, 5),
    ),
    "await": (f"await asyncio.sleep(0)\nb = {BIG}\nawait asyncio.sleep(0)", (2, 2), (2, 2)),
    "a coroutine": (
        (
            f"async def f():\n  await asyncio.sleep(0)\n  b = {BIG}\n  await asyncio.sleep(0)\n"
            "await asyncio.gather(f(), asyncio.sleep(0))"
        ),
        (5, 5),
        (3, 3),
    ),
    "a task beside one that waits": (
        "async def f():\n  a = 1\n  await asyncio.sleep(0.05)\nawait asyncio.gather(later(), f())",
        (4, 4),
        (4, 4),
    ),
    "a library's coroutine": (
        "async def f():\n  a = 1\n  return await later()\nb = await asyncio.gather(f())",
        (4, 4),
        (3, 3),
    ),
    "%prun": (f"def f():\n  a = 1\n  return {BIG}\n%prun -q b = f()\nc = 1", (4, 4), (3, 3)),
    "a tracer that comes late": (
        (
            "import sys\ndef f():\n  sys.settrace(nothing)\n  a = 1\n"
            f"  b = {BIG}\n  sys.settrace(None)\nf()"
        ),
        (7, 7),
        (5, 5),
    ),
}


def spans(record, least=4):
    """Each entry's needed MB, by its lines."""
    lines = [line for line in record.get("lines", []) if line["needed"] >= least * MB]
    return {(line["first"], line["last"]): line["needed"] / MB for line in lines}


def assert_names_its_line(lab, name):
    code, by_statement, by_line = CELLS[name]
    lab.run(f"%reset -f\n{SET_UP}")
    lab.call("reclaim")
    result = lab.run(code, cell_id=name)
    first = result.record["lines"][0]
    expected = by_line if lab.evaluate("hasattr(os.sys, 'monitoring')") else by_statement
    assert (first["first"], first["last"]) == expected, result.record["lines"]
    assert first["needed"] / MB == pytest.approx(64, abs=6)
    assert (first["exact"], first["cell_id"]) == (True, name)
    assert first["execution_count"] == result.reply["execution_count"]
    assert list(spans(result.record, least=12)) == [expected]

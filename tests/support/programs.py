"""Seeded cells that mix Python's ways of passing control, and take 32 MB on one line, once."""

import random

from .lines import SET_UP

# A library, since IPython does not compile it.
LIBRARY = """
log, armed = [], []
def big():
    if armed and armed.pop(): len(take(32))
def note(value):
    log.append(value)
    return value
def wrap(function):
    return lambda *given: function(*given)
def attempt(function, *given):
    with contextlib.suppress(KeyError):
        function(*given)
"""
PROGRAM_SET_UP = f"{SET_UP}; exec({LIBRARY!r})"
SLOT = "note(0)"
PLAIN = [
    SLOT,
    SLOT,
    f"x = ({SLOT}, note(1))",
    f"x = [{SLOT} for _ in 'ab']",
    f"x = list({SLOT} for _ in 'ab')",
    f"x = (\n  note(2),\n  {SLOT},\n)",
    "note(3)",
    "pass",
]
# Each `@` on a line of its own is a block.
BLOCKS = [
    "for i in range(2):\n @",
    "for i in range(3):\n @\n  if i: break\nelse:\n @",
    "for i in range(2):\n  if i: continue\n @",
    f"for i in range(300):\n  x = i\n  if i == 250: {SLOT}",
    f"if {SLOT} or len(log) % 2:\n @\nelse:\n @",
    "with contextlib.suppress(KeyError):\n @\n  {}[0]",
    "try:\n @\n  {}[0]\nexcept KeyError:\n @\nfinally:\n @",
    "match len(log) % 2:\n case 0:\n @\n case _:\n @",
    "def f#():\n @\nx = f#(), " + SLOT,
    "@wrap\ndef f#():\n @\n  return 1\nf#()\nf#()",
    "def f#(n):\n  if n: f#(n - 1)\n @\nf#(2)",
    "def f#():\n @\n  {}[0]\nx = attempt(f#), " + SLOT,
    "def f#():\n @\n  yield\n @\nfor x in f#():\n @",
    "def f#():\n  try: yield\n  finally: note(4)\ng# = f#()\nnext(g#)\nx = g#.close(), " + SLOT,
    "def f#():\n @\n  yield 1\ndef g#():\n  yield from f#()\n @\nx = list(g#()), " + SLOT,
    "@contextlib.contextmanager\ndef f#():\n @\n  yield\n @\nwith f#():\n @",
    "class C#:\n  def __enter__(self): note(5)\n  def __exit__(self, *_): "
    + SLOT
    + "\nwith C#():\n @",
]
AWAITING = [
    "async def f#():\n @\n  await asyncio.sleep(0)\n @\nawait asyncio.gather(f#(), f#())",
    "async def f#():\n @\n  await asyncio.sleep(0)\n  yield\n @\nasync for x in f#():\n @",
]


def _block(rng, depth):
    lines = []
    for _ in range(rng.randint(1, 2)):
        choices = PLAIN if rng.random() < depth / 3 else BLOCKS + AWAITING * (depth == 0)
        for line in rng.choice(choices).replace("#", str(rng.randrange(10**6))).split("\n"):
            lines += ["  " + each for each in _block(rng, depth + 1)] if line == " @" else [line]
    return lines


def program(seed):
    """The code, and the line that takes the memory if it is reached."""
    rng = random.Random(seed)
    lines = ["log.clear(); armed[:] = [1]", *_block(rng, 0), SLOT, "note(6)"]
    if "await" not in "".join(lines):
        lines[:0] = rng.choice([[], [], [""], ["%%time"], ["%%capture"]])
    at = rng.choice([at for at, line in enumerate(lines) if SLOT in line])
    lines[at] = lines[at].replace(SLOT, "big()")
    return "\n".join(lines), at + 1

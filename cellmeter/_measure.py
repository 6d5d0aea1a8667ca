"""`cellmeter.measure()`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ._probe_client import call
from ._records import GpuMemory, Memory, gpus_from_json, memory_from_json
from .probe.record.units import duration


class MeasuredBlock:
    """What a block cost, as in a record. The figures are there once the block has ended."""

    cpu: Memory
    gpus: list[GpuMemory]
    seconds: float

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name in ("cpu", "gpus", "seconds"):
                raise AttributeError(f"{name} is known only after the `with` block has ended.")
            raise AttributeError(f"A measured block has cpu, gpus and seconds, but no {name!r}.")

    def __repr__(self) -> str:
        if "seconds" not in vars(self):
            return "<Measured: still running>"
        memories = "; ".join([f"CPU {self.cpu!r}", *map(repr, self.gpus)])
        return f"<Measured in {duration(self.seconds)}: {memories}>"


@contextmanager
def measure() -> Iterator[MeasuredBlock]:
    """Measure a block of code, in a cell or in a plain script. Blocks may nest.

    ```
    with cellmeter.measure() as m:
        train(batch_size)
    print(m.cpu.needed, m.gpus[0].needed, m.seconds)
    ```

    A block that raises has its figures too.
    """
    block, name, pid = MeasuredBlock(), os.urandom(8).hex(), os.getpid()
    call("block", name=name)
    try:
        yield block
    finally:
        if os.getpid() == pid:
            figures = call("block", name=name)["measured"]
            block.cpu = memory_from_json(figures["cpu"])
            block.gpus = gpus_from_json(figures["gpus"])
            block.seconds = figures["seconds"]

"""What processes under the stand-in driver took and asked. c/state.h has the same layout."""

import contextlib
import ctypes
import mmap
from ctypes import c_char, c_int, c_longlong


class Tally(ctypes.Structure):
    _fields_ = (("pid", c_int), ("device", c_int), ("amount", c_longlong), ("name", c_char * 48))


class Tallies(ctypes.Structure):
    _fields_ = (("length", c_longlong), ("entries", Tally * 4096))

    def __iter__(self):
        return (entry for entry in self.entries[: self.length] if entry.pid)


class Layout(ctypes.Structure):
    _fields_ = (("version", c_longlong), ("bytes", Tallies), ("calls", Tallies))


class Ledger:
    def __init__(self, path):
        self._path = path

    def create(self):
        self._path.write_bytes(bytes(Layout()))

    def read(self):
        with self._mapped() as memory:
            return Layout.from_buffer_copy(memory)

    def announce_change(self):
        """Makes every process parse the driver's text again."""
        with self._mapped() as memory:
            c_longlong.from_buffer(memory).value += 1

    @contextlib.contextmanager
    def _mapped(self):
        with self._path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
            yield memory

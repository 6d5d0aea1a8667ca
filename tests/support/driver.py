"""Controls the stand-in NVIDIA driver, from a test or from any process under it. Sizes are MB."""

import contextlib
import ctypes
import json
import os
import re
import subprocess
import sys
import uuid
from collections import Counter
from pathlib import Path

from . import MB
from .ledger import Ledger

VARIABLE = "STAND_IN_DRIVER"
# Above any real process id.
STRANGER = 5_000_000

NOT_SUPPORTED = 3
NO_PERMISSION = 4
DRIVER_NOT_LOADED = 9
FUNCTION_NOT_FOUND = 13
GPU_IS_LOST = 15
VERSION_MISMATCH = 18
UNKNOWN = 999
# Of CUDA, not NVML.
ILLEGAL_ADDRESS = 700

# What drivers list for a process in place of its size.
WRONG_SIZES = {"unavailable": 2**64 - 1, "zero": 0, "scrambled": 2**50}


class Driver:
    """A card is named by its UUID."""

    def __init__(self, path=None):
        """Without a path, the driver that this process runs under."""
        self._path = Path(path or os.environ[VARIABLE])
        self._json = self._path.with_suffix(".json")
        self._ledger = Ledger(Path(f"{self._path}.ledger"))
        self.env = {}

    @classmethod
    def create(cls, path, libraries):
        """Processes that are given its `env` find it in place of any real driver."""
        driver = cls(path)
        search_path = filter(None, [str(libraries), os.getenv("LD_LIBRARY_PATH")])
        driver.env = {
            VARIABLE: str(path),
            "LD_LIBRARY_PATH": os.pathsep.join(search_path),
            "CUDA_VISIBLE_DEVICES": None,
            "CUDA_DEVICE_ORDER": None,
        }
        driver._ledger.create()
        driver._save({"devices": {}, "errors": [], "pid_offset": 0, "sizes": None})
        return driver

    def add_card(self, name="Stand-in 8GB", total=8192, *, reserved=100, speed=0, parent=None):
        """The next card on the bus, or a MIG instance of `parent`. Returns its UUID.

        A name in bytes need not be valid UTF-8.
        """
        with self._change() as state:
            number = uuid.uuid5(uuid.NAMESPACE_OID, str(len(state["devices"])))
            card = f"{'MIG' if parent else 'GPU'}-{number}"
            state["devices"][card] = {
                "name": os.fsdecode(name),
                "total": total * MB,
                "reserved": reserved * MB,
                "speed": speed,
                "parent": parent,
                "utilization": 0,
                "processes": {},
            }
        return card

    def card(self, card):
        """What is true of a card, in bytes, whatever the driver lists."""
        devices = self._devices()
        held = Counter(devices[card]["processes"])
        for entry in self._ledger.read().bytes:
            if entry.device == list(devices).index(card):
                held[str(entry.pid)] += entry.amount
        return {**devices[card], "processes": dict(held)}

    def nvml_calls(self, pid=None, card=None):
        """How often each of NVML's functions was called: by anyone, on any card, unless named.

        nvidia-ml-py opens NVML with `nvmlInitWithFlags`, and PyTorch with `nvmlInit(_v2)`.
        """
        place = card and list(self._devices()).index(card)
        calls = Counter()
        for entry in self._ledger.read().calls:
            if pid in (None, entry.pid) and place in (None, entry.device):
                calls[entry.name.decode()] += entry.amount
        return calls

    def hold(self, card, size, pid=None):
        """Sets what a process holds, by default this one, besides what it took through CUDA.

        At 0 it has no context there.
        """
        with self._change() as state:
            processes, key = state["devices"][card]["processes"], str(pid or os.getpid())
            processes[key] = int(size * MB)
            if not size:
                del processes[key]

    def set_utilization(self, card, percent):
        with self._change() as state:
            state["devices"][card]["utilization"] = percent

    def fail(self, prefix, code, card=None):
        """Makes the C functions whose names start with `prefix` return an error."""
        with self._change() as state:
            state["errors"].append([prefix, card, code])

    def mend(self):
        with self._change() as state:
            state.update(errors=[], pid_offset=0, sizes=None)

    def list_foreign_pids(self):
        """As in a container, where the driver lists the host's ids."""
        with self._change() as state:
            state["pid_offset"] = 2 * STRANGER

    def list_wrong_sizes(self, kind):
        with self._change() as state:
            state["sizes"] = WRONG_SIZES[kind]

    def _devices(self):
        return json.loads(self._json.read_text())["devices"]

    @contextlib.contextmanager
    def _change(self):
        import fcntl

        with self._path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            state = json.loads(self._json.read_text())
            yield state
            self._save(state)

    def _save(self, state):
        draft = self._path.with_suffix(".draft")
        for path, text in (self._json, json.dumps(state)), (self._path, "".join(_lines(state))):
            draft.write_bytes(os.fsencode(text))
            draft.replace(path)  # readers take no lock
        self._ledger.announce_change()


def _lines(state):
    """The form that c/state.h reads."""
    places = {None: -1, **{card: place for place, card in enumerate(state["devices"])}}
    for card, device in state["devices"].items():
        fields = [device[key] for key in ("speed", "utilization", "total", "reserved", "name")]
        yield f"device {card} {places[device['parent']]} {' '.join(map(str, fields))}\n"
        for pid, size in device["processes"].items():
            yield f"process {places[card]} {pid} {size}\n"
    yield f"listing {state['pid_offset']} {state['sizes'] is not None:d} {state['sizes'] or 0}\n"
    for prefix, card, code in state["errors"]:
        yield f"error {prefix} {places[card]} {code}\n"


def reads_of(driver, card):
    """The queries of a card's memory, processes and load."""
    return [name for name in driver.nvml_calls(card=card) if re.search("Memory|Proc|Util", name)]


def start_cuda():
    """As a program's first CUDA call does. Returns the cards, by their CUDA numbers."""
    library, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    library.cuInit(0)
    library.cuDeviceGetCount(ctypes.byref(count))
    known = Driver()._devices()
    cards = []
    for ordinal in range(count.value):
        raw = ctypes.create_string_buffer(16)
        library.cuDeviceGetUuid_v2(raw, ordinal)
        cards += [card for card in known if card.endswith(str(uuid.UUID(bytes=raw.raw)))]
    return cards


def use_gpu(size, index=0):
    """As a library with no counters of its own does: this process now holds `size` there."""
    Driver().hold(start_cuda()[index], size)


def start_child(size, index=0):
    """A child that holds `size` until its input closes, as it does when this process ends."""
    code = (
        f"from {__name__} import *; use_gpu({size}, {index}); print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    child = subprocess.Popen([sys.executable, "-c", code], **pipes)
    assert child.stdout.readline()
    return child


def cuda_library():
    return ctypes.CDLL("libcuda.so.1")


def cuda_has_started():
    try:
        library = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    return library.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 0

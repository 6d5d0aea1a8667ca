"""As much of PyTorch's CUDA counters as the probe reads, for browser tests without PyTorch."""

import sys
from types import SimpleNamespace

MB = 2**20
counter = {"current": 0, "peak": 0, "allocated": 0, "freed": 0}


def spike(megabytes):
    """Allocates and frees, in one step that no sample can split."""
    size = megabytes * MB
    counter.update(
        peak=max(counter["peak"], size),
        allocated=counter["allocated"] + size,
        freed=counter["freed"] + size,
    )


def keep(megabytes):
    size = megabytes * MB
    counter.update(
        current=size, peak=max(counter["peak"], size), allocated=counter["allocated"] + size
    )


def run_out():
    raise RuntimeError("CUDA out of memory. Tried to allocate 9.00 GiB. GPU 0 has a total of 8 GiB")


cuda = SimpleNamespace(
    is_initialized=lambda: True,
    device_count=lambda: 1,
    get_device_properties=lambda _: SimpleNamespace(name="Toy", total_memory=8192 * MB),
    memory_stats_as_nested_dict=lambda _: {
        "allocated_bytes": {"all": dict(counter)},
        "reserved_bytes": {"all": {"current": 512 * MB, "peak": 512 * MB, "freed": 0}},
    },
    reset_peak_memory_stats=lambda _: counter.update(peak=0),
    empty_cache=lambda: None,
)
sys.modules.update({"torch": SimpleNamespace(cuda=cuda), "torch.cuda": cuda})

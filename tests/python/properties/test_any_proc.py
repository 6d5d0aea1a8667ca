"""The readers of /proc and the cgroup files, over made-up trees that are sound or damaged."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.properties import damaged_bytes, examples

from cellmeter.probe.system import kills, limit, pressure, process
from cellmeter.probe.system.descendants import descendants
from cellmeter.probe.system.tree import TreeReader
from cellmeter.server.sampling import kernel_reader, locate

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Stands in for Linux's /proc.")

# Above any real process id.
ROOT = 5_000_000
MACHINE = 2**40
TICKS = 300
kilobytes = st.integers(1, 2**30)


@contextlib.contextmanager
def host(files):
    """`@` in a file stands for the folder that they are in."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.replace(b"@", folder.encode()))
        with (
            mock.patch.object(process, "PROC", f"{folder}/proc"),
            mock.patch.object(os, "environ", {}),
            mock.patch.object(limit, "machine_memory", return_value=MACHINE),
            mock.patch.object(pressure, "machine_memory", return_value=MACHINE),
        ):
            yield


def with_one_damaged(files):
    def damage(name):
        return damaged_bytes(files[name]).map(lambda text: {**files, name: text})

    return st.one_of([damage(name) for name in files])


def process_files(parents, sizes, name=b"python", *, lists_children=True):
    """Process `n + 1` is a child of process `parents[n]`, and holds `sizes[n + 1]` kB."""
    files = {"proc/loadavg": b"0.1 0.1 0.1 1/80 12\n"}
    for number, (parent, size) in enumerate(zip([-ROOT, *parents], sizes)):
        pid = ROOT + number
        stat = f"S {ROOT + parent} 1 1 0 -1 0 500 0 0 0 {TICKS} 0 0 0 20 0 1 0 77 9000 30 0 0 0\n"
        status = (
            f"VmHWM:\t{2 * size:8} kB\nVmRSS:\t{size:8} kB\nRssFile:\t       0 kB\nThreads:\t1\n"
        )
        files[f"proc/{pid}/stat"] = b"%d (%s) %s" % (pid, name, stat.encode())
        files[f"proc/{pid}/status"] = b"Name:\t%s\n%s" % (
            name.replace(b"\n", b"\\n"),
            status.encode(),
        )
        files[f"proc/{pid}/smaps_rollup"] = f"0-1 [rollup]\nPss_Anon: {size:8} kB\n".encode()
        if lists_children:
            children = [ROOT + 1 + at for at, each in enumerate(parents) if each == number]
            files[f"proc/{pid}/task/{pid}/children"] = b"".join(b"%d " % each for each in children)
    return files


@examples(30)
@given(
    st.lists(st.tuples(st.integers(0, 5), kilobytes), max_size=5),
    kilobytes,
    st.sampled_from([b"a) R 1 (b", b"\nVmRSS: 1 kB"]) | st.binary(max_size=15),
    st.booleans(),
)
def test_a_family_of_any_shape_and_name_adds_up(children, own, name, lists_children):
    parents = [min(parent, at) for at, (parent, _) in enumerate(children)]
    sizes = [own, *(size for _, size in children)]
    with host(process_files(parents, sizes, name, lists_children=lists_children)):
        tree, seconds = TreeReader(ROOT).read(), kernel_reader._cpu_seconds(ROOT)
    assert (tree.used, tree.own, tree.mark) == (sum(sizes) * 1024, own * 1024, own * 2048)
    assert tree.children == len(children)
    assert seconds == TICKS / os.sysconf("SC_CLK_TCK")
    assert tree.children_seconds == pytest.approx(seconds * len(children))


FAMILY = process_files([0, 1], [1234, 2345, 3456])


@examples(120)
@given(with_one_damaged(FAMILY))
def test_any_files_of_a_process_give_sizes_or_the_error_of_one_that_is_gone(files):
    with host(files), contextlib.suppress(OSError, ValueError):
        found, seconds = descendants(ROOT), kernel_reader._cpu_seconds(ROOT)
        assert len(set(found)) == len(found)
        assert seconds is None or seconds >= 0
        tree = TreeReader(ROOT).read()
        assert 0 <= tree.own <= tree.used


def test_a_file_that_is_cut_short_anywhere_gives_no_wrong_figure():
    for name in "status", "stat":
        path = f"proc/{ROOT}/{name}"
        for length in range(len(FAMILY[path])):
            with host({**FAMILY, path: FAMILY[path][:length]}), contextlib.suppress(ValueError):
                assert kernel_reader._cpu_seconds(ROOT) in (None, TICKS / os.sysconf("SC_CLK_TCK"))
                tree = TreeReader(ROOT).read()
                assert (tree.own, tree.mark) == (1234 * 1024, 2468 * 1024)


def cgroup_files(version, steps, limits, used, mount="sys"):
    """Each of the groups, from the root down, has one of the limits and the same use."""
    escaped = "".join(f"\\{ord(each):03o}" if each in " \t\n\\" else each for each in mount)
    kind, line = (
        ("cgroup2 cgroup2 rw", "0:") if version == 2 else ("cgroup x rw,memory", "4:memory")
    )
    files = {
        "proc/self/cgroup": f"{line}:/{'/'.join(steps)}\n",
        "proc/self/mountinfo": f"30 22 0:26 / @/m{escaped} rw shared:4 - {kind}\n",
        "proc/meminfo": f"MemTotal: {MACHINE >> 10} kB\nMemAvailable: {MACHINE >> 10} kB\n",
    }
    for depth, size in zip(range(len(steps) + 1), limits):
        v2 = {"max": size or "max", "current": used + 9, "stat": "anon 1\ninactive_file 9"}
        v1 = {"limit_in_bytes": size or 2**63 - 4096, "usage_in_bytes": used + 9}
        v2["events"], v1["stat"] = "oom 7\noom_kill 3", "inactive_file 1\ntotal_inactive_file 9"
        v1["oom_control"] = "oom_kill_disable 0\noom_kill 3"
        for name, text in (v2 if version == 2 else v1).items():
            files["/".join([f"m{mount}", *steps[:depth], f"memory.{name}"])] = f"{text}\n"
    return {name: text.encode() for name, text in files.items()}


folder_names = st.text("ab -:,.\\\t0é", min_size=1, max_size=5).filter(lambda name: name.strip("."))


@examples(30)
@given(
    st.sampled_from([1, 2]),
    st.lists(folder_names, max_size=2),
    st.lists(st.none() | st.integers(1, MACHINE - 1), min_size=3, max_size=3),
    st.integers(1, MACHINE),
    folder_names,
)
def test_the_least_limit_is_found_wherever_the_groups_are(version, steps, limits, used, mount):
    least = min(filter(None, limits[: len(steps) + 1]), default=None)
    with host(cgroup_files(version, steps, limits, used, mount)):
        assert limit.LimitReader().read() == ((least, "cgroup") if least else (MACHINE, "machine"))
        fullest = pressure.PressureReader().read(1)
        assert fullest[:3] == ((used, least, "cgroup") if least else (0, MACHINE, "machine"))
        assert kills.kill_count(limit.cgroups()) == 3


@examples(120)
@given(st.one_of([with_one_damaged(cgroup_files(v, ["a"], [None, 9000], 500)) for v in (1, 2)]))
def test_any_cgroup_files_leave_a_limit_and_a_pressure(files):
    with host(files):
        groups = limit.cgroups()
        assert 0 < limit.find_limit(groups).size <= MACHINE
        found = pressure.pressures(groups, 1)
        assert (found[-1].source, min(each.share for each in found) >= 0) == ("machine", True)
        assert 0 <= pressure.available(groups, 1) <= MACHINE
        assert (kills.kill_count(groups) or 0) >= 0


def socket_files(port):
    row = "0: 0100007F:{:04X} 00000000:{:04X} {} 0:0 00:0 0 1000 0 {} 1\n"
    tcp = (
        row.format(port, 0, "0A", 11)
        + row.format(port, 1, "01", 12)
        + row.format(0, port, "0A", 13)
    )
    unix = "0: 2 0 1 0001 01 21 /a b-1\n0: 2 0 1 0001 01 22 /a b-12\n"
    return {"proc/net/tcp": f"sl\n{tcp}".encode(), "proc/net/unix": f"Num\n{unix}".encode()}


@examples(20)
@given(st.integers(1, 65535))
def test_only_the_socket_that_listens_at_an_address_is_found(port):
    with host(socket_files(port)):
        assert locate._listening_sockets(port) == {"socket:[11]"}
        assert locate._listening_sockets("/a b-1") == {"socket:[21]"}


@examples(100)
@given(with_one_damaged(socket_files(9000)))
def test_any_table_of_sockets_can_be_searched(files):
    with host(files):
        for address in 9000, "/a b-1":
            assert len(locate._listening_sockets(address) or ()) <= 2

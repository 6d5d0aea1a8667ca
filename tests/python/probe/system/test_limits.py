"""The memory limit, over made-up /proc and cgroup trees."""

import sys

import pytest

from cellmeter.probe.system import limit, process

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Uses POSIX paths.")

GB = 2**30
MACHINE = (64 * GB, "machine")
V1_UNLIMITED = 9223372036854771712


class Host:
    def __init__(self, folder):
        self._folder = folder
        self._proc = folder / "proc/self"
        self._proc.mkdir(parents=True)
        self._append("mountinfo", "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw")

    def _append(self, name, line):
        with (self._proc / name).open("a") as file:
            print(line, file=file)

    def mount(self, controllers, group, files, *, root="/", name=None):
        """Puts the process in `group` of a hierarchy: v2 if it has no controllers."""
        point = self._folder / (name or controllers or "unified")
        point.mkdir()
        kind = f"cgroup cgroup rw,{controllers}" if controllers else "cgroup2 cgroup2 rw"
        escaped = str(point).replace(" ", r"\040")
        self._append("mountinfo", f"30 22 0:26 {root} {escaped} rw shared:4 - {kind}")
        self._append("cgroup", f"{4 if controllers else 0}:{controllers}:{group}")
        for path, text in files.items():
            (point / path).parent.mkdir(parents=True, exist_ok=True)
            (point / path).write_text(f"{text}\n")

    def limit(self):
        return limit.LimitReader().read()


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "PROC", str(tmp_path / "proc"))
    monkeypatch.setattr(limit, "machine_memory", lambda: MACHINE[0])
    monkeypatch.delenv("MEM_LIMIT", raising=False)
    return Host(tmp_path)


def test_with_no_cgroup_the_machine_is_the_limit(host):
    assert host.limit() == MACHINE


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a/b/memory.max": 2 * GB, "a/memory.max": "max"}, (2 * GB, "cgroup")),
        ({"a/b/memory.max": "max", "a/memory.max": 3 * GB}, (3 * GB, "cgroup")),
        ({"a/b/memory.max": 8 * GB, "memory.max": 4 * GB}, (4 * GB, "cgroup")),
        ({"a/b/memory.max": "max", "a/c/memory.max": GB, "a/b/c/memory.max": GB}, MACHINE),
        ({"a/b/memory.max": "max", "a/b/memory.high": GB}, MACHINE),
        ({"a/b/memory.max": 128 * GB}, MACHINE),
        ({"a/b/memory.max": ""}, MACHINE),
    ],
    ids=["own", "parent", "root", "relatives", "throttle", "above the machine", "empty"],
)
def test_v2_takes_the_least_of_the_group_and_its_ancestors(host, files, expected):
    host.mount("", "/a/b", files)
    assert host.limit() == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a/b/memory.limit_in_bytes": 2 * GB}, (2 * GB, "cgroup")),
        ({"a/memory.limit_in_bytes": 3 * GB}, (3 * GB, "cgroup")),
        ({"a/b/memory.stat": f"cache 1\nhierarchical_memory_limit {GB}"}, (GB, "cgroup")),
        ({}, MACHINE),
    ],
    ids=["own", "parent", "unseen ancestor", "unlimited"],
)
def test_v1_takes_the_least_of_the_group_and_its_ancestors(host, files, expected):
    host.mount("cpu,cpuacct", "/a/b", {"a/b/memory.limit_in_bytes": 1})
    host.mount("memory", "/a/b", {"a/b/memory.limit_in_bytes": V1_UNLIMITED, **files})
    assert host.limit() == expected


def test_on_a_hybrid_host_v1_wins(host):
    host.mount("", "/a", {"a/memory.max": GB})
    host.mount("memory", "/b", {"b/memory.limit_in_bytes": 2 * GB})
    assert host.limit() == (2 * GB, "cgroup")


@pytest.mark.parametrize(
    ("group", "root"), [("/", "/"), ("/docker/abc", "/docker/abc"), ("/docker/abc", "/")]
)
def test_a_container_finds_its_own_group_at_the_root(host, group, root):
    host.mount("", group, {"memory.max": 2 * GB}, root=root)
    assert host.limit() == (2 * GB, "cgroup")


def test_a_group_below_a_containers_root_is_found(host):
    files = {"memory.max": 2 * GB, "job/memory.max": GB}
    host.mount("", "/docker/abc/job", files, root="/docker/abc")
    assert host.limit() == (GB, "cgroup")


def test_paths_may_hold_spaces_and_colons(host):
    host.mount("", "/pod:cri:1", {"pod:cri:1/memory.max": GB}, name="my groups")
    assert host.limit() == (GB, "cgroup")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (str(GB), (GB, "hub")),
        ("1.5G", (1.5 * GB, "hub")),
        ("512 MiB", (GB / 2, "hub")),
        *[(text, (2 * GB, "cgroup")) for text in ("3G", "", "0", "-1", "lots", "9" * 400)],
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_mem_limit_counts_if_it_is_a_size_and_the_least(host, monkeypatch, text, expected):
    host.mount("", "/", {"memory.max": 2 * GB})
    monkeypatch.setenv("MEM_LIMIT", text)
    assert host.limit() == expected


def test_a_limit_that_changes_is_read_again(host, monkeypatch):
    monkeypatch.setattr(limit, "REREAD_SECONDS", 0)
    reader = limit.LimitReader()
    assert reader.read() == MACHINE
    host.mount("", "/", {"memory.max": GB})
    assert reader.read() == (GB, "cgroup")


def test_the_machines_memory_is_what_the_system_reports():
    import psutil

    assert limit.machine_memory() == pytest.approx(psutil.virtual_memory().total, rel=0.01)


def test_the_limit_reaches_the_record(start_metered):
    cpu = start_metered(env={"MEM_LIMIT": "200M"}).run("pass")["cpu"]
    assert (cpu["limit"], cpu["limit_source"]) == (200 * 2**20, "hub")


ULIMIT = """
import resource
def limit(kind, field, room):
    taken = int(open("/proc/self/status").read().split(field)[1].split()[0]) // 1024
    resource.setrlimit(kind, ((taken + room) * 2**20, -1))
    return taken + room
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces these limits.")
def test_a_refused_run_names_the_ulimit_with_the_least_room(start_kernel):
    lab = start_kernel().front_end(text="on")
    lab.run(ULIMIT)
    assert "ulimit" not in lab.run("bytearray(2**50)", status="error").stdout
    for flag, arguments in ("v", "RLIMIT_AS, 'VmSize:', 600"), ("d", "RLIMIT_DATA, 'VmData:', 300"):
        size = lab.run(f"limit(resource.{arguments})").value
        for code in "bytearray(2**30)", "import mmap; mmap.mmap(-1, 2**30, mmap.MAP_PRIVATE)":
            result = lab.run(code, status="error")
            cpu = result.record["cpu"]
            assert (cpu["limit"], cpu["limit_source"]) == (size * 2**20, f"ulimit-{flag}")
            assert f"ulimit -{flag}, which lets a process reserve {size:,} MB" in result.stdout
        assert (
            f"ulimit -{flag} lets each process reserve {size:,} MB" in lab.run("%cellmeter").stdout
        )
    assert "ulimit" not in lab.run("1 / 0", status="error").record["cpu"]["limit_source"]

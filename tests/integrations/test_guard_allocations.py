"""`guardAllocations` with the real libraries and in each version of Python, in a limit of 1 GB."""

import pytest
from support import MB, python_of
from support.guarded import SOFT_LIMIT, fill, guarded_kernel, refused, tidy

TOO_LARGE = {
    "cross merge": """import pandas as pd
rows = pd.DataFrame({"a": range(8000), "b": 1.0})
rows.merge(rows, how="cross")""",
    "get_dummies": "import pandas as pd\npd.get_dummies(pd.Series(range(40_000)).astype(str))",
    "Arrow": "import pyarrow as pa\npa.repeat(1.0, 2**28)",
    # In an empty kernel, DuckDB's own limit would come first.
    "DuckDB": """import duckdb
held = b"1" * (500 * 2**20)
duckdb.sql("select range a, range b from range(1e8::int)").df()""",
    "scikit-learn": """import numpy as np
from sklearn.metrics import pairwise_distances
pairwise_distances(np.ones((20_000, 2)))""",
    "PyTorch": "import torch\ntorch.ones(2**29)",
    # As `torch.load(mmap=True)` maps one. It would have fitted, so the guard must own up.
    "PyTorch's mapped file": """import tempfile, torch
file = tempfile.NamedTemporaryFile(); file.truncate(2**31)
torch.UntypedStorage.from_file(file.name, False, 2**31)""",
}


@pytest.fixture(scope="module")
def shared():
    with guarded_kernel(python_of("frameworks")) as lab:
        yield lab


@pytest.fixture
def lab(shared):
    yield shared
    tidy(shared)


def test_joblibs_workers_have_no_limit_now_or_when_reused(lab):
    code = f"Parallel(2)(delayed(eval)({SOFT_LIMIT!r}) for _ in range(2))"
    assert lab.run(f"from joblib import Parallel, delayed\n{code}").value == [-1, -1]
    assert lab.run(code).value == [-1, -1]
    lab.run("from joblib.externals import loky; loky.get_reusable_executor(reuse=True).shutdown()")


@pytest.mark.parametrize("name", TOO_LARGE)
def test_what_cannot_fit_raises(lab, name):
    record = refused(lab, TOO_LARGE[name]).record
    assert record["place"]["first"] == len(TOO_LARGE[name].splitlines())


def test_a_data_loaders_workers_have_no_limit(lab):
    code = f"""import torch
list(torch.utils.data.DataLoader(range(2), num_workers=2, collate_fn=lambda _: {SOFT_LIMIT}))"""
    assert lab.run(code).value == [-1, -1]


def test_imports_may_reserve_more_than_the_room_and_polars_ends_the_guard():
    with guarded_kernel(python_of("frameworks"), 300 * MB) as lab:
        refused(lab, "import numpy, scipy.linalg, pandas, pyarrow, duckdb\nnumpy.ones(2**26)")
        result = lab.run(f"""before = {SOFT_LIMIT}
import polars as pl
rows = pl.DataFrame({{"a": range(1000)}})
before > 0, {SOFT_LIMIT}, len(rows.join(rows, how="cross"))""")
        assert result.value == (True, -1, 10**6)
        later = lab.run(SOFT_LIMIT)
        assert later.value == -1
        for each in result, later:
            assert [note["code"] for note in each.record["notes"]] == ["guard-polars"]


def test_blas_and_a_pool_of_32_native_threads_start_in_little_room():
    with guarded_kernel(python_of("frameworks"), 400 * MB, env={"OMP_NUM_THREADS": "32"}) as lab:
        lab.run("import numpy as np\nsquare = np.ones((500, 500))")
        fill(lab, leaving=70)
        lab.run("(square @ square).sum()\ndel full")
        lab.run("from sklearn.cluster import KMeans\nKMeans(2, max_iter=2).fit(np.eye(50_000, 4));")
        refused(lab, "np.ones(2**29)")
        refused(lab, "grown = []\nwhile True: grown.append(str(len(grown)))")


@pytest.mark.parametrize("name", ["oldest", "bare"])
def test_other_versions_of_python(name):
    with guarded_kernel(python_of(name), 200 * MB, with_package=False) as lab:
        code = """import subprocess, threading
barrier = threading.Barrier(33)
for _ in range(32): threading.Thread(target=barrier.wait).start()
barrier.wait()
subprocess.getoutput("ulimit -S -d")"""
        assert lab.run(code).value == "unlimited"
        result = refused(lab, "grown = []\nwhile True:\n    grown.append([len(grown)])")
        assert result.record["place"]["last"] == 3
        lab.run("del grown")

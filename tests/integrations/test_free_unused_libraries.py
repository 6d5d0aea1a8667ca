"""`cellmeter run --free-unused`, with libraries that look variables up or share their data."""

import pytest
from support import python_of
from support.command import text_of

MAKE = "import numpy as np, pandas as pd\ndf = pd.DataFrame({'a': np.ones(2**18)})"

# The cells that follow MAKE. The last prints 1.0 in a plain run.
SIDE_DOORS = {
    "query": ["limit = np.ones(2**18) / 2", "print(df.query('a > @limit').a.mean())"],
    "view": [
        "import duckdb\nduckdb.sql('create view v as from df')",
        "print(duckdb.sql('select avg(a) from v').fetchall()[0][0])",
    ],
    "copy on write": [
        "array = df['a'].to_numpy(); snapshot = df.copy(deep=False)",
        "df.loc[0, 'a'] = 2\nprint(array[0])",
    ],
    "copy on write, in containers": [
        "arrays = {'a': [df['a'].to_numpy()]}; snapshots = [(df.copy(deep=False),)]",
        "df.loc[0, 'a'] = 2\nprint(arrays['a'][0][0])",
    ],
    "copy on write, outside pandas": [
        "import polars as pl, pyarrow as pa, types",
        "raw1 = df.copy(); one = raw1.rename(columns=str); table = pa.Table.from_pandas(one)",
        "raw2 = df.copy(); two = raw2.rename(columns=str); frame = pl.from_pandas(two)",
        "three = df.rename(columns=str); model = types.SimpleNamespace(X=three.to_numpy())",
        "one.loc[0, 'a'] = two.loc[0, 'a'] = three.loc[0, 'a'] = 2",
        "print(table['a'][0].as_py() * frame['a'][0] * model.X[0, 0])",
    ],
    "copy on write, of read-only data": [
        "import pyarrow as pa\nraw = pa.table({'a': df.a * 3}).to_pandas(split_blocks=True)",
        "clean = raw.rename(columns=str)",
        "clean.loc[0, 'a'] = 1\nprint(clean.a[0])",
    ],
    "copy on write, of an output": [
        "array = df['a'].to_numpy(); other = np.ones(2**18)\ndf['a']",
        "df.loc[0, 'a'] = 2\nprint(array[0])",
    ],
}


@pytest.mark.parametrize("door", SIDE_DOORS)
def test_a_side_door_changes_no_result(workspace, door):
    workspace.write(MAKE, *SIDE_DOORS[door])
    argv = [str(python_of("frameworks")), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    workspace.add_kernelspec("frameworks", argv)
    said = workspace.run("--free-unused", "--kernel", "frameworks").stderr
    assert "Kept " in said or "output" in door
    assert "Warning" not in said
    assert text_of(workspace.read().cells[-1]) == "1.0\n"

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

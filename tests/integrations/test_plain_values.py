"""Which values do nothing but free memory when they are deleted."""

import pytest
from support import python_of
from support.kernel import Kernel

SET_UP = """
import collections, datetime, os, tempfile, weakref
import numpy as np, pandas as pd, polars as pl, pyarrow as pa, torch
is_plain = __import__('support.inside').inside.probe_module('memory.plain').is_plain
folder = tempfile.TemporaryDirectory()
path = os.path.join(folder.name, 'numbers')
np.ones(9).tofile(path)
class Mine(pd.DataFrame): pass
def finalized(value): weakref.finalize(value, int); return value
def used(df): df.loc[0]; df.groupby('c', observed=True).n.sum(); df.s.str.len(); repr(df); return df
def frame(): return used(pd.DataFrame({
    'n': [1, 2], 's': ['a', None], 'c': pd.Categorical(['a', 'b']), 'i': pd.array([1, None]),
    't': pd.date_range('2020', periods=2, tz='UTC'), 'o': [[1], datetime.date.today()]}))
def with_attrs(df, **attrs): df.attrs.update(attrs); return df
"""
PLAIN = [
    "[1, 'a', {2.0: (None, b'')}, {3}, collections.Counter('ab'), collections.defaultdict(list)]",
    "np.ones((3, 3)).T[1:], np.float32(1), np.array(['a', 1], object), np.frombuffer(bytes(8))",
    "np.memmap(path, mode='r')",
    "frame()",
    "frame().set_index(['s', 'n']).t, frame().set_index('t').resample('D').n.sum()",
    "pa.table({'a': [1], 's': ['a']}).to_pandas(), pa.table({'a': [1]}), pa.array([1]).to_numpy()",
    "pl.DataFrame({'a': [1]}), pl.Series(['a']), pl.DataFrame({'a': [1]}).to_pandas()",
    "torch.ones(3)[1:], torch.nn.Parameter(torch.ones(3)), torch.ones(3).numpy()",
]
NOT_PLAIN = [
    "folder",
    "[0] * 50_000 + [{'deep': (folder,)}]",
    "np.array([0] * 50_000 + [folder])",
    "pd.DataFrame({'a': [folder]})",
    "pl.Series([folder], dtype=pl.Object)",
    "with_attrs(frame(), folder=folder)",
    "Mine()",
    "finalized(np.ones(3))[1:]",
    "finalized(frame())",
    "[finalized(pa.array([1]))]",
    "np.memmap(path, mode='r+')[1:]",
    "np.asarray(np.memmap(path, mode='r+'))",
    "pd.read_csv(__import__('io').StringIO('a'), chunksize=1)",
    "(n for n in [1])",
    "torch.ones(3).share_memory_()",
    "torch.ones(3, requires_grad=True) * 2",
]


@pytest.fixture(scope="module")
def lab():
    kernel = Kernel(python_of("frameworks"), with_package=False)
    client = kernel.front_end()
    client.run(SET_UP)
    yield client
    kernel.close()


@pytest.mark.parametrize("value", PLAIN + NOT_PLAIN)
def test_only_data_is_plain(lab, value):
    assert lab.evaluate(f"is_plain(({value}))") is (value in PLAIN)

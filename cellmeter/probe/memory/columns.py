"""A frame's columns, and the smaller types that would hold the same values."""

from __future__ import annotations

import contextlib
import functools
import sys
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Callable, NamedTuple

from .sizes.budget import Budget
from .sizes.classes import package_name, short_path
from .sizes.polars_tables import read_column
from .sizes.survey import LONGEST_TEXT

MOST_COLUMNS = 500
FEWEST_ROWS = 1000
QUICK_SAMPLE, FULL_SAMPLE = 300, 5000
# So many rows are converted at a time, to allocate little.
STRETCH = 2**17
# A prime, so that a sample does not beat with a pattern.
STRIDE = 2654435761


@functools.lru_cache(maxsize=4)
def _positions(rows: int, count: int) -> list[int]:
    """Kept, since a frame's columns all have the same."""
    return [*(at * STRIDE % rows for at in range(min(count, rows) - 1)), rows - 1]


class Column(NamedTuple):
    name: str
    type: str
    size: int
    rows: int
    # As NumPy has them: "i", "u", "f", and "T" for text. Others are not narrowed.
    kind: str = ""
    values: Any = None
    take: Callable[[Any, Sequence[int]], list[Any]] | None = None

    @property
    def is_polars(self) -> bool:
        return package_name(type(self.values)) == "polars"

    def sample(self, count: int) -> list[Any]:
        assert self.take
        return self.take(self.values, _positions(self.rows, count))


class Narrower(NamedTuple):
    type: str
    saving: int


def _of_numpy(name: str, dtype: str, values: Any) -> Column:
    kind = "T" if values.dtype.kind == "O" else values.dtype.kind
    column = Column(
        name, dtype, values.nbytes, len(values), kind, values, lambda v, at: v[at].tolist()
    )
    if kind != "T" or not column.rows:
        return column
    # A string that many rows refer to is there once.
    sample = column.sample(QUICK_SAMPLE)
    texts = [(each, sys.getrefcount(each)) for each in sample if type(each) is str]
    own = sys.getrefcount(object()) + 3
    size = sum(sys.getsizeof(each) / max(references - own, 1) for each, references in texts)
    return column._replace(size=column.size + round(size * column.rows / len(sample)))


def _of_extension(name: str, values: Any) -> Column:
    dtype = str(values.dtype)
    if dtype in ("str", "string") and not hasattr(values, "_pa_array"):
        return _of_numpy(name, dtype, values._ndarray)
    if dtype in ("str", "string", "string[pyarrow]", "large_string[pyarrow]"):
        # Not `take`, which first joins the chunks.
        def take(chunks: Any, positions: Sequence[int]) -> list[Any]:
            return [chunks[at].as_py() for at in positions]

        return Column(name, dtype, values.nbytes, len(values), "T", values._pa_array, take)
    return Column(name, dtype, values.nbytes, len(values))


def _of_pandas(frame: Any) -> Iterator[Column]:
    labels = frame.columns[:MOST_COLUMNS].tolist()
    for block in frame._mgr.blocks:
        values = block.values
        for row, place in enumerate(block.mgr_locs):
            label = labels[place] if place < len(labels) else frame.columns[place]
            is_printable = package_name(type(label)) in ("builtins", "numpy", "pandas")
            name = (str(label) if is_printable else f"column {place}")[:LONGEST_TEXT]
            if short_path(type(values)) == "numpy.ndarray":
                yield _of_numpy(name, str(values.dtype), values[row])
            elif package_name(type(values)) == "pandas":
                yield _of_extension(name, values[row] if values.ndim == 2 else values)


def _of_polars(frame: Any) -> Iterator[Column]:
    kinds = {"Int": "i", "UInt": "u", "Float": "f", "String": "T"}
    for series in frame.iter_columns():
        dtype = type(series.dtype).__name__
        size = sum(block.size for block in read_column(None, series._s).blocks)
        yield Column(
            series.name[:LONGEST_TEXT],
            dtype,
            # The buffers of a slice are the whole column's.
            min(size, series.estimated_size() + 16 * len(series) * (dtype == "String")),
            len(series),
            kinds.get(dtype.rstrip("0123456789"), ""),
            series,
            lambda values, positions: list(map(values._s.get_index, positions)),
        )


def columns_of(value: object, budget: Budget) -> list[Column]:
    """Largest first. None of a subclass, whose methods may be the user's."""
    readers = {"pandas.DataFrame": _of_pandas, "polars.DataFrame": _of_polars}
    found = []
    with contextlib.suppress(Exception):
        for column in islice(readers[short_path(type(value))](value), MOST_COLUMNS):
            found.append(column)
            if budget.seconds < 0:
                break
    return sorted(found, key=lambda column: -column.size)


def _integer_bits(low: int, high: int, kind: str) -> int:
    needed = high.bit_length() if kind == "u" else max(high, ~low).bit_length() + 1
    return next((bits for bits in (8, 16, 32) if needed <= bits), 64)


def _stays_the_same(column: Column, stretch: Any) -> bool:
    if column.is_polars:
        single = stretch.cast(sys.modules["polars"].Float32)
        return bool(single.cast(stretch.dtype).equals(stretch))
    with sys.modules["numpy"].errstate(all="ignore"):
        return bool(((stretch.astype("float32") == stretch) | (stretch != stretch)).all())


def _number_bits(column: Column, sample: list[Any], proof: Budget | None) -> int:
    numbers = [each for each in sample if each is not None and each == each]
    if column.kind == "f":
        bits = 32 if array("f", numbers).tolist() == numbers else 64
    else:
        bits = _integer_bits(min(numbers), max(numbers), column.kind)
    for start in range(0, column.rows if proof else 0, STRETCH):
        if bits == 64 or (proof and proof.seconds < 0):
            return 64
        stretch = column.values[start : start + STRETCH]
        if column.kind == "f":
            bits = bits if _stays_the_same(column, stretch) else 64
        else:
            low, high = int(stretch.min() or 0), int(stretch.max() or 0)
            bits = max(bits, _integer_bits(low, high, column.kind))
    return bits


def _as_category(column: Column, sample: list[Any]) -> Narrower | None:
    if not all(each is None or type(each) in (str, float) for each in sample):
        return None
    counts = Counter(each for each in sample if type(each) is str)
    seen = Counter(counts.values())
    if not counts or (seen[1] > len(sample) / 2 and seen[2] < 5):
        return None
    # Chao's estimate, from the values that came once and twice.
    distinct = len(counts) + seen[1] * (seen[1] - 1) / (2 * (seen[2] + 1))
    labels = distinct * sum(map(sys.getsizeof, counts)) / len(counts)
    code = 32 if column.is_polars else _integer_bits(0, int(distinct), "i")
    saving = round(column.size - column.rows * code / 8 - labels)
    return Narrower("Categorical" if column.is_polars else "category", saving)


def narrower(column: Column, proof: Budget | None = None) -> Narrower | None:
    """Judged from a sample. With `proof`, every number is checked, or no type is offered."""
    if column.rows < FEWEST_ROWS or column.kind not in ("i", "u", "f", "T"):
        return None
    try:
        if column.kind == "T":
            found = _as_category(column, column.sample(FULL_SAMPLE if proof else QUICK_SAMPLE))
        else:
            family = column.type.rstrip("0123456789")
            bits = _number_bits(column, column.sample(QUICK_SAMPLE), proof)
            saving = column.rows * (int(column.type[len(family) :]) - bits) // 8
            found = Narrower(f"{family}{bits}", saving) if bits < 64 else None
    except Exception:
        return None
    return found if found and found.saving > column.size / 10 else None


def likely_saving(value: object, budget: Budget) -> int:
    """Of the columns that there is time to sample."""
    found = [narrower(column) for column in columns_of(value, budget) if budget.seconds > 0]
    return sum(each.saving for each in found if each)

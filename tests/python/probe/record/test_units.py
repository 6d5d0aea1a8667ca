"""The table of sizes that the TypeScript parser is tested on too."""

import json

import pytest
from support import TESTS

from cellmeter.probe.record.units import parse_size

SIZES = json.loads((TESTS / "fixtures/sizes.json").read_text("utf-8"))


@pytest.mark.parametrize("case", SIZES, ids=lambda case: ascii(case["text"]))
def test_a_size_is_read_or_refused(case):
    if case["bytes"] is None:
        with pytest.raises(ValueError, match="memory must be a number of bytes"):
            parse_size(case["text"], "memory")
    else:
        assert parse_size(case["text"], "memory") == case["bytes"]

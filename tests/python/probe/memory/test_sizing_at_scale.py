"""The sizer's estimates, and the bound on its work. No real deadline applies here."""

import mmap
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support import MB

from cellmeter.probe.memory.sizes.budget import Budget
from cellmeter.probe.memory.sizes.contents import Block
from cellmeter.probe.memory.sizes.ledger import Ledger
from cellmeter.probe.memory.sizes.sizer import Sizer
from cellmeter.probe.memory.sizes.survey import Survey

MANY = 100_000
STEPS = 10_000
FOREVER = 10**6


def texts():
    return [f"{n:0100}" for n in range(MANY)]


TEXT = sys.getsizeof("0" * 100)


def survey(names, seconds=FOREVER):
    history = SimpleNamespace(output_hist={})
    shell = SimpleNamespace(
        user_ns=names,
        user_ns_hidden={},
        displayhook=0,
        history_manager=history,
        last_execution_result=None,
    )
    found = Survey(shell, Budget(STEPS, seconds))
    return found, {variable.names[0]: tally for variable, tally in found.measure([])[0]}


def sharing(shared):
    return [[shared] for _ in range(MANY)]


LARGE = {
    "a list": (texts, MANY * (TEXT + 8)),
    "a set": (lambda: set(texts()), MANY * (TEXT + 42)),
    "an object array": (lambda: np.array(texts(), object), MANY * (TEXT + 8)),
    "small dicts": (
        lambda: [{"a": text} for text in texts()],
        MANY * (TEXT + 8 + sys.getsizeof({"a": 0})),
    ),
    "one object many times": (lambda: [bytes(MB)] * MANY, MB + MANY * 8),
    "few objects many times": (lambda: texts()[:5000] * 20, 5000 * TEXT + MANY * 8),
    "one object below many": (lambda: sharing(bytes(8 * MB)), 8 * MB + MANY * 72),
    "rows of one array": (
        lambda: list(np.ones((MANY, 100))),
        MANY * (808 + sys.getsizeof(np.ones(1)[:])),
    ),
}


@pytest.mark.parametrize(("make", "size"), LARGE.values(), ids=LARGE)
def test_a_large_container_is_estimated_from_a_sample(make, size):
    sizer = Sizer()
    tally = sizer.measure(make(), Budget(STEPS, FOREVER))
    assert tally.is_estimate
    assert tally.size == pytest.approx(size, rel=0.1)
    assert len(sizer._seen) <= STEPS


def test_a_lone_large_item_in_a_sample_is_not_multiplied():
    sizes = set()
    for at in range(10):  # the sample takes one of them
        items = [None] * 20_000
        items[at] = bytes(8 * MB)
        sizes.add(round(Sizer().measure(items, Budget(STEPS, FOREVER)).size / MB))
    assert sizes == {0, 8}


def test_slow_objects_are_sampled_to_fit_the_time(monkeypatch):
    clock = [0.0]
    visit = Sizer._visit

    def slow_visit(*arguments, **keywords):
        clock[0] += 0.001
        visit(*arguments, **keywords)

    monkeypatch.setattr(Sizer, "_visit", slow_visit)
    for module in "budget", "sizer":
        monkeypatch.setattr(f"cellmeter.probe.memory.sizes.{module}.clock", lambda: clock[0])
    tally = Sizer().measure(texts()[:4000], Budget(STEPS, 1))
    assert (tally.is_estimate, clock[0] < 1) == (True, True)
    assert tally.size == pytest.approx(4000 * (TEXT + 8), rel=0.02)


def test_two_large_containers_of_the_same_objects_count_them_once():
    first = texts()
    _, found = survey({"first": first, "second": first[::-1]})
    total = found["first"].size + found["second"].size
    assert total == pytest.approx(MANY * (TEXT + 16), rel=0.1)


def test_a_buffer_under_many_sampled_arrays_counts_once():
    buffer = mmap.mmap(-1, 64 * MB)
    buffer.write(bytes(64 * MB))
    first = [np.frombuffer(buffer) for _ in range(20_000)]
    _, found = survey({"first": first, "second": list(first)})
    assert 64 * MB < found["first"].size + found["second"].size < 80 * MB


def test_an_endless_variable_leaves_the_next_its_share():
    chain = None
    for _ in range(MANY):
        chain = (chain,)
    _, found = survey({"chain": chain, "after": [[bytes(MB)] for _ in range(5)]})
    assert found["chain"].is_estimate
    assert found["chain"].size < STEPS * sys.getsizeof(chain)
    assert (found["after"].size // MB, found["after"].is_estimate) == (5, False)


def test_past_the_deadline_nothing_is_entered():
    _, found = survey({"box": [bytes(MB)], "raw": bytes(MB)}, seconds=-1)
    assert (found["box"].size // MB, found["box"].is_estimate) == (0, True)
    assert (found["raw"].size // MB, found["raw"].is_estimate) == (1, False)


def test_what_stands_out_is_found_in_a_flood_of_names():
    names = {f"v{n}": str(n) for n in range(MANY)}
    names.update(v40000=np.ones(MB), v60000="x" * MB)
    whole, found = survey(names)
    assert (found["v40000"].size // MB, found["v60000"].size // MB) == (8, 1)
    assert len(found) == MANY - whole.passed_over <= STEPS / 50


def test_imported_functions_do_not_crowd_the_variables_out():
    names = {f"f{n}": len for n in range(1500)} | {"f700": np.ones(MB)}
    whole, found = survey(names)
    assert (list(found), whole.passed_over) == (["f700"], 0)


def test_overlapping_ranges_are_counted_once():
    ledger = Ledger()
    ranges = [(10, 10), (30, 10), (15, 20), (10, 30), (40, 5), (0, 50)]
    assert [ledger.claim(Block("card", *each)) for each in ranges] == [10, 10, 10, 0, 5, 15]

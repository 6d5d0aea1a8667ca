"""Whatever people type or leave behind gives the right value, or a refusal that says why."""

import json
import math
import os
import re
from fractions import Fraction
from unittest import mock

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from IPython.core.error import UsageError
from support.properties import any_json, damaged_bytes, damaged_json, examples

from cellmeter.probe import magic
from cellmeter.probe.entry import Probe
from cellmeter.probe.gpu.locks.holder import LATEST, Holder, from_note
from cellmeter.probe.gpu.nvidia.nvml import Card
from cellmeter.probe.gpu.nvidia.visible import visible_cards
from cellmeter.probe.options import CHOICES, GUARDS, MAX_SEED, PUBLIC, problem
from cellmeter.probe.record.units import parse_size
from cellmeter.probe.system.limit import hub_limit

size_like = st.text("0123456789.,-+e kKmMgGtTiIbB%\n٣", max_size=12) | st.text(max_size=8)
spellings = st.sampled_from([str, str.lower, str.upper])
quarters = st.integers(0, 4000).map(lambda count: count / 4)


def mem_limit(text):
    with mock.patch.object(os, "environ", {"MEM_LIMIT": text}):
        return hub_limit()


def set_by_magic(line):
    call = Probe(None, delivered=False).call
    with mock.patch.object(magic, "write"):
        magic.run(call, line)
    return call({"op": "configure", "client": "", "options": {}})["code_options"]


@examples(60)
@given(quarters, st.sampled_from("MGT"), st.sampled_from(["", "B", "iB"]), spellings)
def test_a_size_means_the_same_wherever_it_is_typed(number, prefix, suffix, spell):
    text = spell(f"{number:g}{prefix}{suffix}")
    size = Fraction(number) * 1024 ** (2 + "MGT".index(prefix))
    assert parse_size(text, "size") == mem_limit(text) == size
    assert set_by_magic(f"guardMegabytes {text}") == {"guardMegabytes": size / 2**20}


@examples(60)
@given(st.integers(0, 2**53), st.sampled_from(["{}", "{:,}", " {} B", "{:,} bytes\n"]))
def test_a_number_of_bytes_comes_back(size, form):
    assert parse_size(form.format(size), "size") == parse_size(size, "size") == size


@examples(100)
@given(size_like | any_json)
@example(10**400)
@example("1" * 400)
@example("1" * 200_000 + "x")
def test_anything_is_a_size_or_is_refused_by_name(value):
    try:
        size = parse_size(value, "memory")
    except ValueError as error:
        size = str(error)
    if isinstance(size, str):
        assert size.startswith("memory must be a number of bytes")
    else:
        assert (type(size), size >= 0) == (int, True)
        assert isinstance(value, str) or size == math.ceil(float(value))
    if isinstance(value, str):
        assert mem_limit(value) is None or mem_limit(value) == pytest.approx(size, abs=1)


def values_of(name):
    if name == "seed":
        return st.none() | st.integers(0, MAX_SEED)
    if name in GUARDS:
        return st.integers(0, GUARDS[name] * 4).map(lambda count: count / 4)
    return st.sampled_from(CHOICES.get(name, [True, False]))


@examples(60)
@given(st.fixed_dictionaries({}, optional={name: values_of(name) for name in PUBLIC}), spellings)
def test_the_magic_sets_any_options_that_are_spelled_out(options, spell):
    words = {None: "off", True: "on", False: "off"}
    line = " ".join(
        f"{name}={words[value] if value is None or type(value) is bool else value}"
        for name, value in options.items()
    )
    assert set_by_magic(spell(line)) == options


@examples(100)
@given(st.lists(st.sampled_from([*PUBLIC, *magic.SHORTHANDS, "#", "="]) | size_like, max_size=4))
@example(["seed", "9" * 5000])
@example(["guardPercent", "1." + "9" * 5000])
def test_any_line_of_the_magic_sets_valid_options_or_is_refused_in_its_own_words(words):
    try:
        options, refusal = set_by_magic(" ".join(words)), None
    except UsageError as error:
        options, refusal = {}, str(error)
    assert refusal is None or re.match(r"%cellmeter does not know|\w+ (needs|must be) ", refusal)
    assert not any(problem(name, value) for name, value in options.items())


@examples(100)
@given(st.sampled_from(PUBLIC), any_json)
def test_an_option_takes_only_what_a_message_can_carry(name, value):
    if refusal := problem(name, value):
        assert refusal.startswith(f"{name} must be ")
    else:
        assert json.loads(json.dumps(value, allow_nan=False)) == value
        assert not isinstance(value, (list, dict))


CARDS = [Card(f"GPU-{at}abc", "Alike", None, at) for at in range(4)]
SPLIT = [Card(f"MIG-{n}", "Split", None, 4, "GPU-4abc", f"MIG-GPU-4abc/{n}/0") for n in (1, 2)]


def shown(setting, cards=CARDS):
    return visible_cards(cards, {"CUDA_VISIBLE_DEVICES": setting}).cards


@examples(80)
@given(
    st.lists(st.sampled_from(CARDS), unique=True, min_size=1),
    st.sampled_from(["{0.position}", " +0{0.position}", "{0.uuid}", "{0.uuid:.5}"]),
    st.sampled_from(["", "-1", "4", "x", "GPU-", "9" * 5000]),
    st.text(max_size=8),
)
def test_cards_that_are_listed_come_back_up_to_the_first_invalid_entry(cards, form, invalid, rest):
    entries = [form.format(card) for card in cards]
    assert shown(",".join(entries)) == shown(",".join([*entries, invalid, rest])) == cards
    assert shown(",".join([*entries, entries[0]])) == []


@examples(100)
@given(
    st.lists(st.sampled_from([*"0145", "GPU-", "GPU-4", "MIG-1", "1x", "٣"]) | st.text(max_size=2)),
    st.sampled_from([[], CARDS, CARDS + SPLIT]),
)
@example(["4", "4"], CARDS + SPLIT)
@example(["GPU-4", "MIG-1"], CARDS + SPLIT)
def test_any_setting_shows_known_cards_once_and_their_uuids_show_the_same(entries, cards):
    visible = shown(",".join(entries), cards)
    assert len(set(visible) & set(cards)) == len(visible)
    assert shown(",".join(card.uuid for card in visible), cards) == visible


NOTE = {"user": "ada", "host": "box", "pid": 12, "since": 1_700_000_000}
names = st.text(max_size=64).filter(str.isprintable)


@examples(40)
@given(names, names, st.integers(1, 2**22), st.integers(1, LATEST - 1))
def test_a_lock_holders_note_comes_back(user, host, pid, since):
    note = json.dumps({"user": user, "host": host, "pid": pid, "since": since})
    assert from_note(note.encode()) == Holder(user, host, pid, since)


@pytest.mark.skipif(os.name != "posix", reason="Other systems have no locks.")
@examples(100)
@given(
    damaged_bytes(json.dumps(NOTE).encode())
    | damaged_json(NOTE).map(lambda note: json.dumps(note).encode())
)
@example(b"[" * 1024)
@example(b'{"pid": 1, "user": "\\ud800\\u001b"}')
def test_any_note_gives_one_short_printable_line(note):
    text = from_note(note).describe()
    assert (text.isprintable(), 0 < len(text) < 200) == (True, True)

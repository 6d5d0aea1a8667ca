"""How the answers of Dask's workers add up, in cases that no small cluster gives."""

import json

from support import MB
from support.records import validate_figures

from cellmeter.probe.dask.summary import Changes, Seen, summarize


def seen(number, used, peak=None, pid=None):
    answer = {"used": used * MB, "peak": (peak or used) * MB, "exact": True, "written": 0}
    answer.update(place="far", pid=pid or number, on_disk=0)
    address = f"tcp://10.0.0.1:{number}"
    return Seen(address, address, 1000 * MB, answer)


def summed(first, last, arrivals=(), departures=None):
    reply = summarize(first, last, Changes(set(arrivals), departures or {}), "here")
    validate_figures({"workers": reply["workers"]})
    return reply


def test_a_thousand_workers_make_a_small_answer_that_keeps_the_notable_ones():
    first = {number: seen(number, 100) for number in range(1, 1001)}
    last = {**first, 700: seen(700, 100, 900)}
    del last[900]
    reply = summed(first, last)
    workers = reply["workers"]
    assert len(json.dumps(reply)) < 5000
    assert [each["name"][-3:] for each in workers["listed"][:2]] == ["900", "700"]
    assert (workers["end"], workers["peak"]) == (99_900 * MB, 100_800 * MB)


def test_workers_in_one_process_count_once():
    roll = {1: seen(1, 100, pid=7), 2: seen(2, 100, pid=7)}
    assert summed(roll, roll)["workers"]["end"] == 100 * MB


def test_a_worker_that_came_and_died_between_the_readings_is_counted():
    roll = {1: seen(1, 100)}
    workers = summed(roll, roll, ["tcp://brief"], {"tcp://brief": False})["workers"]
    assert (workers["counts"]["died"], workers["exact"], workers["peak"]) == (1, False, 100 * MB)

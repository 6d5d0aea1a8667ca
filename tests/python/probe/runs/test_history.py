"""Catching up on runs that a client missed."""

import json

import pytest

from cellmeter.probe.runs.history import MAX_RUNS, Entry, History


@pytest.fixture
def notebook(request):
    """A name that no other test of the shared kernel uses."""
    return request.node.name


def runs_of(client, notebook):
    return [run for run in client.call("history", notebook=notebook)["runs"] if run["notebook"]]


def test_a_new_client_catches_up_on_its_own_notebook(kernel, notebook):
    mine, other = kernel.front_end(notebook), kernel.front_end("other")
    results = [mine.run("1"), other.run("2"), mine.run("1 / 0", status="error")]
    late = kernel.connect()
    reply = late.call(
        "configure", client=late.session, notebook=notebook, options={}, catch_up=True
    )
    assert [run for run in reply["runs"] if run["notebook"]] == [
        {**result.probe_messages[-1], "dismissed": False} for result in results[::2]
    ]


def test_runs_of_unknown_clients_are_offered_to_every_notebook(lab, plain, notebook):
    record = plain.run("pass").record
    assert lab.call("history", notebook=notebook)["runs"][-1]["record"] == record


def test_a_lost_record_is_found_by_its_request(lab):
    lost = lab.run("1")
    lab.run("2")
    assert [run["record"] for run in lab.call("history", request=lost.id)["runs"]] == [lost.record]
    assert lab.call("history", request="never sent")["runs"] == []


def test_dismissing_a_run_covers_only_that_cells_runs_up_to_it(kernel, notebook):
    lab, other = kernel.front_end(notebook), kernel.front_end(f"{notebook} too")
    other.run("pass", cell_id="a")
    numbers = [lab.run("pass", cell_id=cell).record["run"] for cell in "abaa"]
    lab.call("dismiss", runs=[numbers[2]])
    assert [run["dismissed"] for run in runs_of(lab, notebook)] == [True, False, True, False]
    assert [run["dismissed"] for run in runs_of(lab, f"{notebook} too")] == [False]


def test_cells_without_ids_are_dismissed_one_by_one(kernel, notebook):
    lab = kernel.front_end(notebook)
    numbers = [lab.run("pass", cell_id=None).record["run"] for _ in range(2)]
    lab.call("dismiss", runs=[numbers[1]])
    assert [run["dismissed"] for run in runs_of(lab, notebook)] == [False, True]


def test_only_the_last_runs_are_kept():
    history = History()
    for run in range(MAX_RUNS + 5):
        history.add(Entry(run, None, None, None, json.dumps({"run": run})))
    assert [entry["run"] for entry in history.select(None, None)] == list(range(5, MAX_RUNS + 5))

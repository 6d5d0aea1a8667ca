"""Whose options apply to a run."""

import pytest

from cellmeter.probe.options import MAX_CLIENTS, Options

HOOKS = "__import__('support.inside').inside.hooks()"


def test_each_client_gets_its_own_options(kernel):
    first, second = kernel.front_end("first", seed=1), kernel.front_end("second", seed=2)
    stranger = kernel.connect()
    results = [client.run("pass") for client in (first, second, stranger, first)]
    assert [result.record["seed"] for result in results] == [1, 2, None, 1]
    notebooks = [result.probe_messages[-1]["notebook"] for result in results]
    assert notebooks == ["first", "second", None, "first"]


def test_configuring_again_replaces_the_options(lab):
    lab.configure(seed=1)
    lab.configure(layout="compact")
    assert lab.run("pass").record["seed"] is None
    assert lab.evaluate(HOOKS) == 2


def test_code_overrides_every_client_until_it_is_reset(kernel):
    first, second = kernel.front_end(seed=1), kernel.front_end(seed=2)
    changed = first.run("%cellmeter seed 9")
    assert {"type": "options", "options": {"seed": 9}} in changed.probe_messages
    assert second.configure(seed=3)["code_options"] == {"seed": 9}
    assert [client.run("pass").record["seed"] for client in (first, second)] == [9, 9]

    first.run("%cellmeter seed off")
    assert second.run("pass").record["seed"] is None

    assert {"type": "options", "options": {}} in first.run("%cellmeter reset").probe_messages
    assert [client.run("pass").record["seed"] for client in (first, second)] == [1, 3]


def test_status_says_which_level_decided(lab):
    lab.configure(seed=1, layout="compact")
    lab.run("%cellmeter seed 9")
    options = lab.call("status")["options"]
    assert options["seed"] == {"value": 9, "level": "code"}
    assert options["layout"] == {"value": "compact", "level": "front end"}
    assert options["enabled"] == {"value": True, "level": "default"}


def test_off_means_neither_measured_nor_seeded(kernel, lab):
    off = kernel.front_end(enabled=False, seed=1)
    results = [off.run("import random; random.random()") for _ in range(2)]
    assert [result.kinds for result in results] == [[], []]
    assert results[0].value != results[1].value
    assert lab.run("pass").kinds == ["start", "record"]


def test_code_turns_measuring_off_and_on_for_every_client(kernel):
    lab = kernel.front_end(enabled=False)
    assert lab.run("%cellmeter on").kinds == ["options"]
    assert lab.run("pass").kinds == ["start", "record"]
    lab.configure()
    assert lab.run("%cellmeter off").kinds == ["start", "options", "record"]
    assert (lab.run("pass").kinds, lab.evaluate(HOOKS)) == ([], 0)


def test_the_hooks_go_when_nobody_wants_them(kernel):
    first, second = kernel.front_end(), kernel.front_end()
    first.configure(enabled=False)
    assert first.evaluate(HOOKS) == 2
    second.call("leave", client=second.session)
    assert first.evaluate(HOOKS) == 0
    first.run("%load_ext cellmeter")
    assert first.evaluate(HOOKS) == 2
    first.run("%unload_ext cellmeter")
    assert first.evaluate(HOOKS) == 0


def test_a_clients_unknown_and_invalid_options_are_ignored(lab):
    lab.configure(fromTheFuture=1, seed=-1, layout=["full"], seedMode="perCell", enabled="no")
    options = lab.call("status")["options"]
    assert [name for name in options if options[name]["level"] != "default"] == ["seedMode"]


@pytest.mark.parametrize(
    "request_",
    [
        {"op": "configure"},
        {"op": "configure", "client": "x", "options": None},
        {"op": "set", "options": {"layout": "wide"}},
        {"op": "dismiss", "runs": 1},
        {"op": "teleport"},
        {"op": ["hello"]},
    ],
    ids=str,
)
def test_a_bad_request_gets_an_error_and_changes_nothing(lab, request_):
    reply = lab.call(**request_)
    assert (bool(reply["error"]), reply["protocol"]) == (True, 1)
    assert lab.run("pass").record["status"] == "ok"


def test_clients_that_never_left_are_forgotten_oldest_first():
    options = Options()
    for client in ["kept", "forgotten", "kept", *range(MAX_CLIENTS - 1)]:
        options.configure(str(client), None, {})
    assert options.draws_strips("kept")
    assert not options.draws_strips("forgotten")

"""Cells that the server runs for a client, which has announced them."""

import pytest

from cellmeter.probe.record.protocol import source_hash

HOOKS = "__import__('support.inside').inside.hooks()"


@pytest.fixture
def page(kernel):
    return kernel.front_end("seeded", seed=7)


@pytest.fixture
def server(kernel):
    return kernel.connect()


def announce(page, **sources):
    runs = [
        {"id": f"run of {cell}", "cell_id": cell, "source_hash": source_hash(source)}
        for cell, source in sources.items()
    ]
    assert "error" not in page.call("announce", client=page.session, runs=runs)


def run(client, source, cell_id=None, **arguments):
    record = client.run(source, cell_id=cell_id, **arguments).record
    return record["cell_id"], record["seed"]


def test_equal_sources_are_taken_in_order_and_once(page, server):
    announce(page, a="pass", b="pass")
    assert [run(server, "pass") for _ in range(3)] == [("a", 7), ("b", 7), (None, None)]


def test_the_messages_name_the_notebook_and_the_announcement(page, server):
    announce(page, a="pass")
    messages = server.run("pass", cell_id=None).probe_messages
    assert [(m["notebook"], m["announcement"]) for m in messages] == [("seeded", "run of a")] * 2


def test_other_clients_do_not_take_an_announcement(kernel, page, server):
    console = kernel.connect()
    announce(page, a="pass", b="pass")
    assert run(console, "pass", cell_id="its own") == ("its own", None)
    assert run(console, "1") == (None, None)
    assert run(server, "pass") == ("a", 7)
    assert run(console, "pass") == (None, None)
    assert run(server, "pass") == ("b", 7)


def test_a_closed_pages_announcement_gives_way_to_an_open_ones(kernel, page, server):
    other = kernel.front_end("other", seed=2)
    announce(page, a="pass")
    page.call("leave", client=page.session)
    announce(other, b="pass")
    assert run(server, "pass") == ("b", 2)
    other.call("announce", withdrawn=["run of a"])


def test_a_console_that_ran_an_announced_source_does_not_lock_the_server_out(kernel, page, server):
    announce(page, a="1", b="2")
    assert run(kernel.front_end("other", seed=2), "1") == (None, 2)
    run(kernel.connect(), "1")
    announce(page, c="3")
    assert [run(server, source) for source in "23"] == [("b", 7), ("c", 7)]


def test_withdrawn_and_passed_over_announcements_are_gone(page, server):
    announce(page, a="1", b="2", c="3")
    page.call("announce", withdrawn=["run of c"])
    assert [run(server, source) for source in "213"] == [("b", 7), (None, None), (None, None)]


def test_a_cell_that_a_failure_cancelled_does_not_take_a_later_run(kernel, page, server):
    announce(page, a="1 / 0", cancelled="pass")
    run(server, "1 / 0", status="error")
    announce(kernel.front_end("other", seed=8), later="pass")
    assert run(server, "pass") == ("later", 8)


def test_options_outlast_their_client_until_its_cells_have_run(page, server):
    announce(page, a="1", b="2")
    page.call("leave", client=page.session)
    assert [run(server, source) for source in "12"] == [("a", 7), ("b", 7)]
    assert server.evaluate(HOOKS) == 0


def test_a_failure_ends_the_queue_of_a_client_that_has_left(page, server):
    announce(page, a="1 / 0", b="2")
    page.call("leave", client=page.session)
    run(server, "1 / 0", status="error")
    assert server.evaluate(HOOKS) == 0


def test_a_failure_cancels_the_queue_of_a_notebook_that_is_off(kernel, page, server):
    announce(kernel.front_end("off", enabled=False), a="1 / 0", cancelled="pass")
    server.run("1 / 0", cell_id=None, status="error")
    announce(page, later="pass")
    assert run(server, "pass") == ("later", 7)

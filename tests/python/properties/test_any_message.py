"""Any JSON that reaches the probe or the watcher is taken or refused, and harms no later run."""

import json
import re
import uuid

from hypothesis import example, given
from hypothesis import strategies as st
from support.properties import any_json, damaged_bytes, damaged_json, examples
from support.server import wait_for

from cellmeter.probe.record.protocol import source_hash

ANNOUNCED = {"id": "a", "cell_id": "announced", "source_hash": source_hash("6 * 7")}
CONFIGURE = {"op": "configure", "client": "other", "notebook": "book", "options": {"seed": 1}}
ANNOUNCE = {"op": "announce", "client": "other", "runs": [ANNOUNCED], "withdrawn": ["b"]}
REQUESTS = [
    CONFIGURE,
    ANNOUNCE,
    {"op": "leave", "client": "other"},
    {"op": "history", "notebook": "none", "request": "none"},
    {"op": "dismiss", "runs": [1]},
    {"op": "set", "options": {"guardPercent": 99, "seedMode": "perCell"}},
    {"op": "last", "first_run": 1, "last_run": 2},
    {"op": "reclaim", "steps": ["outputs"], "spare_outputs": [1]},
    {"op": "start_logger", "name": "logger", "options": {"seed": 2}},
    {"op": "stop_logger", "name": "logger"},
    {"op": "claim_gpu", "index": 0},
]


def test_any_request_to_the_probe_is_answered_and_the_next_cell_is_measured(start_kernel):
    kernel = start_kernel()
    kernel.front_end()
    client = kernel.connect()
    client.run_silently("import json; call = get_ipython()._cellmeter_probe.call")

    def call(requests):
        replies = f"[call(each) for each in json.loads({json.dumps(requests)!r})]"
        return json.loads(client.evaluate(f"json.dumps({replies}, allow_nan=False)"))

    @examples(20, shrink=False)
    @given(st.lists(st.one_of([damaged_json(each) for each in REQUESTS]), min_size=8, max_size=12))
    @example([{**CONFIGURE, "notebook": []}, ANNOUNCE])
    @example([{**ANNOUNCE, "runs": [{**ANNOUNCED, "id": []}]}])
    @example([{**ANNOUNCE, "runs": [{**ANNOUNCED, "cell_id": 1}]}])
    def check(requests):
        for reply in call(requests):
            assert (reply["protocol"], bool(reply.get("error", True))) == (1, True)
        # As the server sends it, so that it takes what was announced.
        result = client.run("6 * 7", cell_id=None)
        assert (result.value, len(result.outputs), result.record["status"]) == (42, 1, "ok")
        assert isinstance(result.probe_messages[0]["notebook"], (str, type(None)))
        (reply,) = call([{"op": "dismiss", "runs": [result.record["run"]]}])
        assert "error" not in reply

    check()
    assert "cellmeter could not" not in kernel.log


MEMORY = {"start": 2**20, "exact": True, "reason": {"code": "driver-failed", "detail": ""}}
GPU = {"index": 0, "uuid": "GPU-0", "name": "Card", "capacity": 2**30, "card_used": 2**20}
IDENTITY = {"kernel": "k", "run": 1, "cell_id": "c", "source_hash": "0123abcd", "started": 1.5}
START = {
    "type": "start",
    "notebook": "book",
    "hub_limit": 2**40,
    "options": {"guardPercent": 0},
    "apart": {"pids": [], "held": 0},
    "start": {
        **IDENTITY,
        "seed": 1,
        "seed_mode": "same",
        "printed": False,
        "cpu": {**MEMORY, "metric": "rss", "limit": 2**30, "limit_source": "hub", "mapped": 0},
        "gpus": [{**GPU, "driver": {**MEMORY, "scope": "process"}}],
    },
}
CONTENTS = [
    ("status", {"execution_state": "busy"}),
    ("status", {"execution_state": "idle"}),
    ("execute_input", {"code": "1", "execution_count": 1}),
    ("error", {"ename": "Error"}),
    ("comm_msg", {"comm_id": "cellmeter", "data": START}),
    ("comm_msg", {"comm_id": "cellmeter", "data": {"type": "record"}}),
]
PARENT = {"msg_id": "a", "msg_type": "execute_request", "session": "page", "subshell_id": None}
parents = st.sampled_from([PARENT, {**PARENT, "msg_id": "b"}])
messages = st.one_of(
    *(st.tuples(st.just(kind), damaged_json(content), parents) for kind, content in CONTENTS),
    st.builds(lambda sound, parent: (*sound, parent), st.sampled_from(CONTENTS), parents),
    st.builds(lambda sound, odd: (*sound, odd), st.sampled_from(CONTENTS), damaged_json(PARENT)),
)
# Signed as any other, but with none of the checks that `session.send` makes.
PUBLISH = """
import json
# A damaged message may set the guard, whose interrupt would cut a later batch short.
get_ipython().kernel.pre_handler_hook = lambda: None
def publish(messages):
    kernel = get_ipython().kernel
    for kind, content, parent in json.loads(messages):
        header = kernel.session.pack(kernel.session.msg_header(kind))
        parts = [header, json.dumps(parent).encode(), b"{}", json.dumps(content).encode()]
        kernel.iopub_socket.send_multipart([b"", b"<IDS|MSG>", kernel.session.sign(parts), *parts])
"""


def test_any_messages_from_a_kernel_leave_valid_records(server, serve):
    kernel = serve()
    server.ask("POST", f"{kernel.path}/clients", {"client": "page"})
    page = kernel.connect()  # only sends from here on, since it could not read what comes back
    page.run(PUBLISH)
    cursor = 0

    @examples(20, shrink=False)
    @given(st.lists(messages, min_size=10, max_size=16))
    def check(sent):
        nonlocal cursor
        last = {**PARENT, "msg_id": uuid.uuid4().hex}
        sent = [*sent, (*CONTENTS[4], last)]
        page.send(f"publish({json.dumps(sent)!r})", silent=True)

        def has_heard_all():
            report = kernel.report(cursor)  # which checks each record against the schema
            return any(run["request"] == last["msg_id"] for run in report["runs"]) and report

        report = wait_for(has_heard_all)
        cursor = report["cursor"]
        (record,) = [run["record"] for run in report["runs"] if run["request"] == last["msg_id"]]
        assert {name: record[name] for name in IDENTITY} == IDENTITY
        page.send(f"publish({json.dumps([(*CONTENTS[1], last)])!r})", silent=True)

    check()


BODIES = {
    "clients": {"client": "a", "notebook": "book", "options": {"enabled": True, "guardPercent": 9}},
    "dismissed": {"runs": [{"kernel": "k", "run": 1}]},
}


def bodies(route):
    as_json = (damaged_json(BODIES[route]) | any_json).map(lambda body: json.dumps(body).encode())
    return st.tuples(st.just(route), as_json | damaged_bytes(json.dumps(BODIES[route]).encode()))


def test_any_body_is_taken_or_refused_with_a_sentence(server, served):
    @examples(80)
    @given(st.one_of([bodies(route) for route in BODIES]))
    def check(request):
        route, body = request
        status, reply = server.request("POST", f"{served.path}/{route}", body)
        assert status == 200 or (status == 400 and re.search("must be|not JSON", reply["message"]))

    check()
    assert served.front_end().run("6 * 7").record["status"] == "ok"

"""There is one probe per kernel, whoever comes first and of whatever version."""

import json
import subprocess
import sys
from pathlib import Path

from support import ROOT, delivery, environment

NEWER = delivery.edited("probe/entry.py", "PROTOCOL = 1", "PROTOCOL = 2")
WITHOUT_LOAD = delivery.edited("probe/entry.py", '"load":', '"something else":')


def test_the_package_uses_a_probe_that_was_delivered_first(start_kernel):
    kernel = start_kernel()
    lab, plain = kernel.connect(), kernel.connect()
    first = lab.call("configure", bundle=NEWER, client=lab.session, options={})
    plain.run("%load_ext cellmeter")

    reply = lab.call("hello")
    assert (reply["protocol"], reply["delivered"], reply["kernel"]) == (2, True, first["kernel"])
    assert not plain.evaluate("'cellmeter.probe.entry' in __import__('sys').modules")
    printed = plain.run("pass")
    assert (printed.record["printed"], printed.stdout.count("RAM:")) == (True, 1)
    drawn = lab.run("pass")
    assert (drawn.record["printed"], drawn.outputs) == (False, [])


def test_a_front_end_uses_a_probe_that_was_loaded_first(start_kernel):
    client = start_kernel().connect()
    client.run("%load_ext cellmeter")
    assert client.run("pass").record["printed"]

    options = {"seed": 3, "fromTheFuture": True}
    reply = client.call(
        "configure", bundle=NEWER, client=client.session, options=options, catch_up=True, extra=1
    )
    assert (reply["protocol"], reply["delivered"], len(reply["runs"])) == (1, False, 1)
    result = client.run("pass")
    assert (result.record["seed"], result.record["printed"], result.outputs) == (3, False, [])


def test_a_missing_feature_says_what_to_upgrade_and_where(start_kernel):
    client = start_kernel().connect()
    assert "load" not in client.call("hello", bundle=WITHOUT_LOAD)["features"]
    message = client.run("%load_ext cellmeter", status="error").reply["evalue"]
    assert "too old for 'load'" in message
    assert "Upgrade cellmeter in the Jupyter server's environment" in message


def test_the_reply_survives_the_users_formatting_settings(lab):
    formatter = "get_ipython().display_formatter"
    lab.run(f"types = {formatter}.active_types; {formatter}.active_types = ['text/plain']")
    try:
        assert lab.call("hello")["protocol"] == 1
    finally:
        lab.run(f"{formatter}.active_types = types")


def python_prints(code):
    output = subprocess.check_output(
        [sys.executable, "-"], input=code, env=environment(), text=True
    )
    return json.loads(output)


def test_outside_ipython_delivery_does_nothing():
    data, modules, finders = python_prints(f"""
import json, sys
finders = len(sys.meta_path)
reply = {delivery.expression({"op": "hello"})}
modules = [name for name in sys.modules if "cellmeter" in name or "IPython" in name]
print(json.dumps([reply._repr_mimebundle_(), modules, len(sys.meta_path) - finders]))
""")
    assert data[delivery.MIME_TYPE] == {"error": "This kernel does not run IPython."}
    assert (modules, finders) == ([], 0)


def test_importing_the_package_starts_nothing():
    modules = python_prints("import cellmeter, json, sys; print(json.dumps(list(sys.modules)))")
    assert not {"IPython", "pynvml", "cellmeter.probe.entry"} & set(modules)


def test_an_installed_package_lends_bytecode_only_for_the_same_source(start_kernel):
    client = start_kernel().connect()
    assert client.call("hello", bundle=NEWER)["protocol"] == 2
    probe = "get_ipython()._cellmeter_probe"
    changed, same = client.evaluate(
        f"[each.__code__.co_filename for each in ({probe}.call, {probe}._hooks.want)]"
    )
    assert changed == "<cellmeter/probe/entry.py>"
    assert Path(same) == ROOT / "cellmeter/probe/runs/hooks.py"
    assert not client.evaluate("'cellmeter' in __import__('sys').modules")

"""Few machines can run tests/gpu, so this shows that its checks at least execute."""

import subprocess
import sys

from support import ROOT, TIMEOUT, environment

# Whatever the checks import beyond pytest fails.
PYTEST = """
import sys, pytest
sys.modules.update(dict.fromkeys(["IPython", "jupyter_client", "jsonschema", "numpy", "zmq"]))
sys.exit(pytest.main(["tests/gpu", "-q", "-p", "no:cacheprovider"]))
"""


def run_checks(python, env):
    variables = {"CELLMETER_TEST_PYTHON": python, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **env}
    result = subprocess.run(
        [sys.executable, "-c", PYTEST],
        cwd=ROOT,
        env=environment(variables, with_package=False),
        capture_output=True,
        text=True,
        timeout=5 * TIMEOUT,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_they_pass_over_the_stand_ins(driver, on_cuda):
    driver.add_card()
    driver.add_card()
    output = run_checks(**on_cuda())
    assert " passed" in output
    assert "skipped" not in output


def test_they_are_skipped_with_a_reason_where_there_is_no_card(on_cuda):
    output = run_checks(**on_cuda())
    assert "PyTorch finds no NVIDIA card." in output
    assert " passed" not in output

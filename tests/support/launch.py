"""Starts a Jupyter program under test: `python launch.py MODULE` is `python -m MODULE`, but it
starts as quickly as the command's private server, and holds its kernels' ports as that does.
"""

import os
import runpy
import sys
from pathlib import Path

sys.path[0] = os.getcwd()
private_server = Path(__file__).parents[2] / "src/cli/python/private_server.py"
runpy.run_path(str(private_server))["hold_ports"]()
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)

"""Makes NVML costly to open, in a process that imports this or a server that loads it."""

import time

import pynvml

# A pause that paid for this would outlast every wait in the tests.
CPU_SECONDS = 1.5
real_init = pynvml.nvmlInit


def slow_init():
    end = time.thread_time() + CPU_SECONDS
    while time.thread_time() < end:
        pass
    real_init()


pynvml.nvmlInit = slow_init


def _load_jupyter_server_extension(server):
    pass

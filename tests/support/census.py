"""Counts what a process holds. Runs inside a kernel, or as an extension of a server under test."""

import gc
import json
import os
import sys

import psutil


def count():
    gc.collect()
    sys._clear_type_cache()  # which keeps thousands of names, and fills slowly
    process = psutil.Process()
    return {
        "MB": round(process.memory_info().rss / 2**20, 1),
        "blocks": sys.getallocatedblocks(),
        "threads": process.num_threads(),
        "descriptors": process.num_fds(),
    }


def _load_jupyter_server_extension(server):
    from jupyter_server.base.handlers import APIHandler
    from tornado import web

    from cellmeter.server.runs import finished_runs as log

    class CensusHandler(APIHandler):
        @web.authenticated
        def get(self):
            self.finish(json.dumps(count()))

    vars(log).update(json.loads(os.environ["LOG_BOUNDS"]))
    server.web_app.add_handlers(".*$", [("/census", CensusHandler)])

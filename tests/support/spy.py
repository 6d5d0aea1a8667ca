"""Runs inside a server under test: counts the watcher's readings, and can hold one up."""

import json
import os
import threading
import time
from collections import Counter

from jupyter_server.auth import Authorizer
from jupyter_server.base.handlers import APIHandler
from jupyter_server.utils import url_path_join
from tornado import web

from cellmeter.probe.system.tree import TreeReader
from cellmeter.server.sampling.stillness import Stillness

readings = Counter()
# Those of the readings that only repeated the last.
repeats = Counter()


class AuthorizerByHeader(Authorizer):
    def is_authorized(self, handler, user, action, resource):
        return action != handler.request.headers.get("X-Deny")


class SpyHandler(APIHandler):
    _track_activity = False

    @web.authenticated
    def get(self):
        threads = [thread.name for thread in threading.enumerate()].count("cellmeter-sampler")
        self.finish(
            json.dumps({"readings": dict(readings), "repeats": dict(repeats), "threads": threads})
        )


def _load_jupyter_server_extension(server):
    create, read, repeat = TreeReader.__init__, TreeReader.read, Stillness.repeat

    def create_and_note(reader, pid):
        create(reader, pid)
        reader.spied_pid = pid

    def count_and_read(reader, **arguments):
        readings[reader.spied_pid] += 1
        while os.path.exists(f"hold-{reader.spied_pid}"):
            time.sleep(0.01)
        return read(reader, **arguments)

    def repeat_and_count(stillness, pid):
        if sample := repeat(stillness, pid):
            readings[pid] += 1
            repeats[pid] += 1
        return sample

    TreeReader.__init__, TreeReader.read = create_and_note, count_and_read
    Stillness.repeat = repeat_and_count
    route = url_path_join(server.base_url, "spy")
    server.web_app.add_handlers(".*$", [(route, SpyHandler)])

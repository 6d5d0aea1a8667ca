"""The REST routes, which docs/architecture.md describes."""

from __future__ import annotations

import json
import re
from typing import Any, Callable, TypeVar

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from jupyter_server.utils import url_path_join
from tornado import web

from .kernel_watch import KernelWatch
from .validation import InvalidError, read_dismissed, read_registration
from .watcher import Watcher

PROTOCOL = 1
# Room for the longest list of dismissed runs. Parsed, JSON can take 25 times its size.
MAX_BODY_BYTES = 2**20

T = TypeVar("T")


@web.stream_request_body
class KernelHandler(APIHandler):
    # Who may see a kernel may see its runs, and who may interrupt it may set its guard.
    auth_resource = "kernels"
    # Or an open page would keep an idle server from shutting down.
    _track_activity = False

    def initialize(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._body = bytearray()

    def data_received(self, chunk: bytes) -> None:
        # The rest is read and dropped, since a client that is cut off never sees the reply.
        if len(self._body) <= MAX_BODY_BYTES:
            self._body += chunk

    def watch_of(self, kernel_id: str) -> KernelWatch:
        watch = self._watcher.find(kernel_id)
        if watch is None:
            raise web.HTTPError(404, "This server has no such kernel.")
        watch.catch_up()
        return watch

    def body(self, read: Callable[[Any], T]) -> T:
        if len(self._body) > MAX_BODY_BYTES:
            raise web.HTTPError(413, f"The body is longer than {MAX_BODY_BYTES:,} bytes.")
        try:
            return read(json.loads(self._body))
        except InvalidError as error:
            raise web.HTTPError(400, str(error)) from error
        except (ValueError, RecursionError) as error:
            raise web.HTTPError(400, "The body is not JSON.") from error


class RunsHandler(KernelHandler):
    @web.authenticated
    @authorized
    def get(self, kernel_id: str) -> None:
        watch = self.watch_of(kernel_id)
        after = self.get_query_argument("after", "0")
        if not re.fullmatch("[0-9]{1,18}", after):
            raise web.HTTPError(400, "after must be a cursor from an earlier reply.")
        self.set_header("Cache-Control", "no-store")
        self.finish(json.dumps({"protocol": PROTOCOL, **watch.report(int(after))}))


class PastHandler(KernelHandler):
    @web.authenticated
    @authorized
    async def get(self, kernel_id: str) -> None:
        watch = self.watch_of(kernel_id)
        past = await self._watcher.past(watch, self.get_query_argument("notebook", ""))
        self.set_header("Cache-Control", "no-store")
        self.finish(json.dumps({"protocol": PROTOCOL, **past}))


class ClientsHandler(KernelHandler):
    @web.authenticated
    @authorized
    def post(self, kernel_id: str) -> None:
        self.watch_of(kernel_id).register(self.body(read_registration))
        self.finish(json.dumps({"protocol": PROTOCOL}))


class DismissedHandler(KernelHandler):
    @web.authenticated
    @authorized
    def post(self, kernel_id: str) -> None:
        watch = self.watch_of(kernel_id)
        runs, idle_death = self.body(read_dismissed)
        watch.log.dismiss(runs)
        if idle_death:
            self._watcher.idle_deaths.dismiss(idle_death)
        self.finish(json.dumps({"protocol": PROTOCOL}))


def routes(base_url: str, watcher: Watcher) -> list[tuple[str, Any, dict[str, Any]]]:
    handlers = {
        "runs": RunsHandler,
        "past": PastHandler,
        "clients": ClientsHandler,
        "dismissed": DismissedHandler,
    }
    return [
        (url_path_join(base_url, "cellmeter/kernels/([^/]+)", name), handler, {"watcher": watcher})
        for name, handler in handlers.items()
    ]

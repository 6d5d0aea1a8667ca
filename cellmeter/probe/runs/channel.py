"""The probe's view of the kernel: whose request is running, and messages to every client."""

from __future__ import annotations

import json
import sys
import threading
from typing import Any, NamedTuple, TextIO

from ..record.protocol import COMM_ID, Json
from ..system.slate import path_beside
from ..tracebacks import kept_traceback
from .announcements import Announcement

FLUSH_TIMEOUT = 0.05

encode = json.JSONEncoder(separators=(",", ":")).encode


class Request(NamedTuple):
    """The message that the kernel is working on. Terminal IPython has none."""

    header: Json
    cell_id: str | None
    is_cell: bool
    source: str = ""
    # Of the client for which the server sent it.
    announcement: Announcement | None = None

    @property
    def id(self) -> str | None:
        return self.header.get("msg_id")

    @property
    def client(self) -> str | None:
        return self.announcement.client if self.announcement else self.header.get("session")


class Channel:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._announced: Request | None = None
        self._stdout: TextIO = getattr(self._kernel, "_stdout", sys.stdout)

    @property
    def _kernel(self) -> Any:
        return getattr(self._shell, "kernel", None)

    @property
    def slate_path(self) -> str | None:
        application = getattr(self._kernel, "parent", None)
        connection_file = getattr(application, "abs_connection_file", None)
        return path_beside(connection_file) if connection_file else None

    def current_request(self) -> Request:
        get_parent = getattr(self._kernel, "get_parent", None)
        message = get_parent() if get_parent else None
        if not message or "header" not in message:
            # What a kernel runs before its first request is start-up code.
            return Request({}, None, is_cell=get_parent is None)
        header, content = message["header"], message.get("content") or {}
        if self._announced and self._announced.id == header.get("msg_id"):
            return self._announced
        cell_id = (message.get("metadata") or {}).get("cellId")
        if not isinstance(cell_id, str):
            cell_id = None
        # Variable inspectors and the like run code that has neither a cell nor a history entry.
        is_cell = (
            header.get("msg_type") == "execute_request"
            and not content.get("silent")
            and bool(cell_id or content.get("store_history", True))
        )
        return Request(header, cell_id, is_cell, content.get("code", ""))

    def attribute(self, request: Request, announcement: Announcement) -> Request:
        """From now on, the request counts as the announcing client's."""
        self._announced = request._replace(cell_id=announcement.cell_id, announcement=announcement)
        return self._announced

    @property
    def traceback(self) -> Any:
        return kept_traceback(self._shell)

    def output_of(self, request: Request) -> TextIO:
        """The cell's output, wherever the user's code has pointed `sys.stdout`."""
        if hasattr(self._stdout, "set_parent"):
            self._stdout.set_parent(request.header)  # the kernel tells only `sys.stdout`
        return self._stdout

    def announce(self, data: Json) -> None:
        self.send(encode(data), self.current_request())

    def send(self, data: str, request: Request) -> None:
        """Publish JSON text on a comm that is never opened, so that no client can close it."""
        socket = getattr(self._kernel, "iopub_socket", None)
        if request.header and socket is not None:
            socket.send_multipart(self._frames(data, request))

    def send_and_wait(self, data: str, request: Request) -> None:
        """Returns once it has left the IOPub thread, since the cell may crash."""
        thread = getattr(self._kernel, "iopub_thread", None)
        if thread is None or not request.header:
            self.send(data, request)
            return
        frames = self._frames(data, request)
        sent = threading.Lock()
        sent.acquire()

        # One event for both steps, since each turn of that thread's loop is slow.
        def publish() -> None:
            try:
                thread.socket.send_multipart(frames)
            finally:
                sent.release()

        thread.schedule(publish)
        sent.acquire(timeout=FLUSH_TIMEOUT)

    def _frames(self, data: str, request: Request) -> list[bytes]:
        session = self._kernel.session
        # The history keeps `data` as text, so it is not packed a second time.
        content = f'{{"comm_id":"{COMM_ID}","data":{data}}}'.encode()
        message = session.msg("comm_msg", content, parent=request.header)
        frames: list[bytes] = session.serialize(message, ident=b"comm_msg")
        return frames

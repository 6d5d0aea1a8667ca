"""The probe's view of the kernel: whose request is running, and messages to every client."""

from __future__ import annotations

import itertools
import json
import sys
import threading
import time
from collections import deque
from typing import Any, Callable, NamedTuple, TextIO

from ..record.protocol import COMM_ID, Json
from ..system.slate import path_beside
from ..tracebacks import kept_traceback
from .announcements import Announcement

FLUSH_TIMEOUT = 0.05
# A thread that has not sent a message by then has missed it, and is woken.
MISSED_SECONDS = 0.002
ZMQ_SNDMORE = 2

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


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


def _publish(socket: Any, frames: list[bytes]) -> None:
    """On the IOPub thread. `send_multipart` would first check each frame, which is slow."""
    for frame in frames[:-1]:
        socket.send(frame, ZMQ_SNDMORE)
    socket.send(frames[-1])


def _queue_of(thread: Any) -> deque[Callable[[], None]] | None:
    """What the IOPub thread will do at its next turn. Each turn is slow, so we share one."""
    waiting = getattr(thread, "_events", None)
    return waiting if isinstance(waiting, deque) else None


class Channel:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._announced: Request | None = None
        self._framer: Framer | None = None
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

    def send_with_next(self, data: str, request: Request) -> None:
        """The flush that ends each request takes this along."""
        thread: Any = getattr(self._kernel, "iopub_thread", None)
        waiting = _queue_of(thread)
        # Another hook would come before that flush, and may hang or crash.
        is_next = len(self._shell.events.callbacks["post_run_cell"]) == 1
        if request.header and is_next and waiting is not None:
            frames = self._frames(data, request)
            waiting.append(lambda: _publish(thread.socket, frames))
        else:
            self.send(data, request)

    def send_and_wait(self, data: str, request: Request) -> None:
        """Returns once it has left the IOPub thread, since the cell may crash or keep the GIL."""
        thread = getattr(self._kernel, "iopub_thread", None)
        if thread is None or not request.header:
            self.send(data, request)
            return
        frames = self._frames(data, request)
        sent = threading.Lock()
        sent.acquire()

        def publish() -> None:
            try:
                _publish(thread.socket, frames)
            finally:
                sent.release()

        # The thread is usually about to wake, for the kernel's `execute_input`.
        if waiting := _queue_of(thread):
            waiting.append(publish)
            if sent.acquire(timeout=MISSED_SECONDS):
                return
            thread.schedule(lambda: None)
        else:
            thread.schedule(publish)
        sent.acquire(timeout=FLUSH_TIMEOUT)

    def _frames(self, data: str, request: Request) -> list[bytes]:
        self._framer = self._framer or Framer(self._kernel.session)
        return self._framer.frames(data, request.header)


class Framer:
    """Makes what the session's `msg` and `serialize` would, but packs only what has changed."""

    def __init__(self, session: Any) -> None:
        self._pack, self._sign = session.pack, session.sign
        header = session.msg_header("comm_msg")
        first_id = header.pop("msg_id")
        del header["date"]
        # Left open within the id, for a number that makes it unique.
        self._header_start = encode({**header, "msg_id": first_id}).removesuffix('"}')
        self._numbers = itertools.count()
        self._metadata = session.pack(session.metadata)
        self._parent: tuple[Json | None, bytes] = (None, b"")

    def frames(self, data: str, parent: Json) -> list[bytes]:
        known, packed = self._parent
        if known is not parent:
            _, packed = self._parent = (parent, self._pack(parent))
        seconds, microseconds = divmod(time.time_ns() // 1000, 10**6)
        date = time.strftime(f"%Y-%m-%dT%H:%M:%S.{microseconds:06}Z", time.gmtime(seconds))
        parts = [
            f'{self._header_start}_{next(self._numbers)}","date":"{date}"}}'.encode(),
            packed,
            self._metadata,
            # The history keeps `data` as text, so it is not packed a second time.
            f'{{"comm_id":"{COMM_ID}","data":{data}}}'.encode(),
        ]
        return [b"comm_msg", b"<IDS|MSG>", self._sign(parts), *parts]

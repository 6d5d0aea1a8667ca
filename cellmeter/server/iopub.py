"""Listens to a kernel's IOPub channel, and decodes only what tells of a run."""

from __future__ import annotations

import asyncio
import hmac
from datetime import datetime
from typing import Any, Callable, NamedTuple

import zmq
from jupyter_client.jsonutil import parse_date
from zmq.eventloop.zmqstream import ZMQStream

from ..probe.record.protocol import COMM_ID, Json

DELIMITER = b"<IDS|MSG>"
KINDS = ("status", "execute_input", "error", "comm_msg")
REQUESTS = ("execute_request", "kernel_info_request")
# At ZeroMQ's 100 ms, a client could run a cell in a new kernel before this has connected.
RECONNECT_MILLISECONDS = 10
# Batches keep this ahead of a flood, in which the kernel would drop messages for a slow reader.
BATCH_MESSAGES = 32
DRAIN_MESSAGES = 2000
# Long enough for a short cell to end, and shorter than the sampler's first pause.
PAUSE_SECONDS = 0.02


class Message(NamedTuple):
    kind: str
    # The header of the request that caused it.
    parent: Json
    content: Json
    # By the kernel's clock, if that tells fractions of a second.
    sent: float | None
    # The content as it arrived.
    packed: bytes = b""


class Listener:
    def __init__(
        self,
        manager: Any,
        receive: Callable[[Message], None],
        can_wait: Callable[[], bool],
        log: Any,
    ) -> None:
        self._receive = receive
        self._can_wait = can_wait
        self._log = log
        self._sign, self._unpack = manager.session.sign, manager.session.unpack
        connected = manager.connect_iopub()
        socket = connected.socket if isinstance(connected, ZMQStream) else connected
        address = socket.getsockopt_string(zmq.LAST_ENDPOINT)
        socket.disconnect(address)
        socket.setsockopt(zmq.RECONNECT_IVL, RECONNECT_MILLISECONDS)
        socket.connect(address)
        self._stream = connected if isinstance(connected, ZMQStream) else ZMQStream(socket)
        self._socket: Any = socket
        self._pause: asyncio.TimerHandle | None = None
        self._held: Message | None = None
        self._stream.on_recv(self._on_readable, copy=False)

    def drain(self) -> None:
        """Handles what has already arrived."""
        self._read_waiting(DRAIN_MESSAGES)

    def close(self) -> None:
        self._stream.close(linger=0)

    def resume(self) -> None:
        """Ends the pause, if there is one, and handles what it has held up."""
        pause, self._pause = self._pause, None
        if pause and not self._stream.closed():
            pause.cancel()
            self._stream.on_recv(self._on_readable, copy=False)
            held, self._held = self._held, None
            if held:
                self._receive(held)
            self.drain()

    def _on_readable(self, frames: list[Any]) -> None:
        message = self._read(frames)
        content = message.content if message else {}
        data = content.get("data")
        is_record = isinstance(data, dict) and data.get("type") == "record"
        pauses = (is_record or content.get("execution_state") == "busy") and self._can_wait()
        if pauses and is_record:  # the cell's last messages are just behind it
            self._held = message
        elif message:
            self._receive(message)
        if pauses:
            # This loop also passes the cell's messages to the page, and that comes first.
            self._stream.stop_on_recv()
            self._pause = asyncio.get_running_loop().call_later(PAUSE_SECONDS, self.resume)
        else:
            self._read_waiting(BATCH_MESSAGES)

    def _read_waiting(self, most: int) -> None:
        for _ in range(most):
            if self._socket.closed or not self._socket.get(zmq.EVENTS) & zmq.POLLIN:
                return
            if message := self._read(self._socket.recv_multipart(copy=False)):
                self._receive(message)

    def _read(self, frames: list[Any]) -> Message | None:
        try:
            return self._decode(frames)
        except Exception as error:
            self._log.debug("cellmeter ignores a malformed message: %r", error)
            return None

    def _decode(self, frames: list[Any]) -> Message | None:
        start = 1 + next(at for at, frame in enumerate(frames) if frame.bytes == DELIMITER)
        signature, *signed = frames[start : start + 5]
        header = self._unpack(signed[0].bytes)
        kind = header["msg_type"]
        if kind not in KINDS:
            return None
        # The probe writes its comm's id first, so a widget's data is never copied.
        if kind == "comm_msg" and COMM_ID.encode() not in bytes(signed[3].buffer[:32]):
            return None
        request = self._unpack(signed[1].bytes)
        if request.get("msg_type") not in REQUESTS:
            return None
        # `Session.deserialize` takes several times as long: see benchmarks/framing.py.
        expected = self._sign([frame.bytes for frame in signed])
        if expected and not hmac.compare_digest(signature.bytes, expected):
            raise ValueError("The signature is wrong.")
        packed = signed[3].bytes
        content = self._unpack(packed)
        if not isinstance(request["msg_id"], str) or not isinstance(content, dict):
            return None
        return Message(kind, request, content, _time_of(header.get("date")), packed)


def _time_of(text: Any) -> float | None:
    try:
        date: Any = datetime.fromisoformat(text.replace("Z", "+00:00"))
    except (AttributeError, ValueError):  # before Python 3.11 it takes few forms
        date = parse_date(text) if isinstance(text, str) else None
    return date.timestamp() if isinstance(date, datetime) and date.microsecond else None

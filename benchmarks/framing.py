"""The watcher's own decoding of messages, against jupyter_client's `Session`."""

import timeit
from types import SimpleNamespace

import zmq
from common import print_machine
from jupyter_client.session import Session

from cellmeter.server.iopub import Listener

session = Session(key=b"key", digest_history_size=0)
request = session.msg("execute_request")


def microseconds(action):
    return min(timeit.repeat(action, number=100, repeat=9)) / 100 * 1e6


def compare(name, ours, theirs):
    ours, theirs = microseconds(ours), microseconds(theirs)
    print(f"  {name:<28}{ours:>8.1f}{theirs:>10.1f}{ours / theirs:>8.2f}")


def message(kind, content):
    return session.serialize(session.msg(kind, content, parent=request), ident=kind.encode())


def main():
    print_machine()
    print(f"  {'µs a message':<28}{'ours':>8}{'Session':>10}{'ratio':>8}")
    listener = SimpleNamespace(_sign=session.sign, _unpack=session.unpack)
    for name, kind, content in [
        ("reading a status", "status", {"execution_state": "busy"}),
        ("skipping 1 MB of output", "stream", {"name": "stdout", "text": "x" * 2**20}),
    ]:
        frames = [zmq.Frame(part) for part in message(kind, content)]
        compare(
            name,
            lambda frames=frames: Listener._decode(listener, frames),
            lambda frames=frames: session.deserialize([frame.bytes for frame in frames[2:]]),
        )


if __name__ == "__main__":
    main()

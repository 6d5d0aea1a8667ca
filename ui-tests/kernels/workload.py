"""What the cells of the browser tests do: take a known amount of memory, or wait for the test."""

import mmap
import os
import time

kept = []


def keep(megabytes):
    """A mapping of its own is counted exactly, whatever the allocator had to spare."""
    block = mmap.mmap(-1, megabytes << 20, access=mmap.ACCESS_COPY)
    block[:: mmap.PAGESIZE] = b"x" * (len(block) // mmap.PAGESIZE)
    kept.append(block)


def wait_for(path):
    """Each appearance of the file lets one run through."""
    while not os.path.exists(path):
        time.sleep(0.01)
    os.remove(path)


def lose_next_messages():
    """Once this request is through, IOPub sends nothing, as if a crash had overtaken it."""
    from IPython import get_ipython

    thread = get_ipython().kernel.iopub_thread
    socket = thread.socket

    class Losing:
        is_through = False

        def send_multipart(self, frames, *args, **kwargs):
            if not self.is_through:
                socket.send_multipart(frames, *args, **kwargs)
                self.is_through = b'"idle"' in bytes(frames[-1])

        def send(self, frame, *args):
            if not self.is_through:
                socket.send(frame, *args)

        def __getattr__(self, name):
            return getattr(socket, name)

    thread.socket = Losing()

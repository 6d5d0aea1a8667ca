"""Tells the probe's own failures from what a signal raises in the probe's code."""

from __future__ import annotations


def is_from_signal(error: BaseException) -> bool:
    """Such as an interrupt, or the alarm of a timeout. Those are meant for the cell."""
    traceback = error.__traceback__
    while traceback and traceback.tb_next:
        interrupted, traceback = traceback.tb_frame, traceback.tb_next
        # A handler is given the frame that it interrupts, perhaps in `*args`.
        for value in traceback.tb_frame.f_locals.values():
            if any(each is interrupted for each in (value if type(value) is tuple else [value])):
                return True
    return not isinstance(error, Exception)

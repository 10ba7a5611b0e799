"""Events, and waits that Ctrl-C can end."""

from __future__ import annotations

import math
import time
from typing import Any, Callable

from ._errors import NotReadyError
from ._handle import Handle
from ._library import lib
from ._public import NotConstructible, public

_SIGNAL_INTERVAL = 0.05  # Python runs signal handlers only between calls


def wait_with(wait_for: Any, handle: Handle, timeout: float | None) -> None:
    while timeout is None:
        try:
            wait_for(handle, _SIGNAL_INTERVAL)
            return
        except NotReadyError:
            continue
    deadline = time.monotonic() + timeout
    while True:
        left = max(deadline - time.monotonic(), 0)
        try:
            wait_for(handle, min(left, _SIGNAL_INTERVAL))
            return
        except NotReadyError:
            if not left > _SIGNAL_INTERVAL:
                raise


def is_done(wait_for: Any, handle: Handle) -> bool:
    try:
        wait_for(handle, 0)
    except NotReadyError:
        return False
    return True


@public
class Event(NotConstructible, Handle):
    """A point in a queue. It settles once, with the status of the operation there."""

    _obtained_from = "Queue.record, or an operation such as ferry.copy"
    _after_end: Callable[[], None] | None = None  # has its queue drop what the operation used

    def wait(self, timeout: float | None = None) -> None:
        """Raises the operation's failure, or a TimeoutError after `timeout` seconds."""
        try:
            wait_with(lib.event_wait_for, self, timeout)
        finally:
            if self._after_end:
                self._after_end()

    def done(self) -> bool:
        """Like wait, but does not block."""
        return is_done(Event.wait, self)

    def cancel(self) -> None:
        """Asks a file read or write to stop."""
        lib.event_cancel(self)

    def seconds_since(self, start: Event) -> float:
        """By the device's clock. Both events must be of timed queues."""
        start.wait()
        self.wait()
        return float(lib.event_elapsed(start, self))


class KeepAlive(Handle):
    """Keeps memory or code that Ferry does not own until an event has settled.

    It never asks for the event's status, which would keep a failure from the program's own waits.
    """

    def __init__(self, used: object) -> None:
        self._used = used

    def has_ended(self, seconds: float = 0) -> bool:
        return not self._is_open or bool(lib.event_settled(self, seconds))

    def __del__(self) -> None:
        if not self._is_abandoned:
            self.has_ended(math.inf)
        self._close()

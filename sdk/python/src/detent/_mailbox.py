"""How one thread hands work to another's event loop."""

import asyncio
import contextvars
import threading
from collections.abc import Callable


class Mailbox:
    """Calls functions on a loop, in order, from any thread. Those that gather share one wake-up of the loop."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._waiting: list[Callable[[], object]] = []
        self._is_woken = False
        # A signal handler or a finalizer may post while its thread is already posting.
        self._lock = threading.RLock()

    def post(self, function: Callable[[], object]) -> None:
        """Raises RuntimeError if the loop is closed."""
        with self._lock:
            self._waiting.append(function)
            if not self._is_woken or self.loop.is_closed():
                self.loop.call_soon_threadsafe(self._deliver, context=contextvars.Context())
                self._is_woken = True

    def _deliver(self) -> None:
        with self._lock:
            self._is_woken = False
            waiting, self._waiting = self._waiting, []
        for function in waiting:
            try:
                function()
            except Exception as error:
                self.loop.call_exception_handler({"message": f"{function} raised", "exception": error})

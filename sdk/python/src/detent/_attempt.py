"""An attempt as its worker holds it, from delivery until its result is answered. It lives on the I/O loop."""

import asyncio
import math
import time
from functools import partial
from typing import Protocol

from detent._background import background, log
from detent._execution import Execution
from detent._handlers import PreparedHandler
from detent._mailbox import Mailbox
from detent._messages import read_duration
from detent._run import Interruption, Run, RunState
from detent.v1.run_pb2 import FiredRun, RunResult

_SEND_INTERVAL_SECONDS = 1.0


class Holder(Protocol):
    """What an attempt needs of its worker."""

    overtime: float

    def beat(self, attempt: "Attempt", *, renews: bool) -> None: ...

    def report(self, attempt: "Attempt") -> None: ...


class Attempt:
    """Keeps the attempt's time.

    Python cannot stop a thread, so the server must not start the job's next attempt merely because the timeout has
    passed. The attempt therefore keeps its place with heartbeats, and applies the timeout itself: it interrupts the
    handler, and reports the timeout once nothing of the handler runs. It waits for at most `overtime`.
    """

    def __init__(self, fired: FiredRun, holder: Holder) -> None:
        self.token = fired.token
        self.state = RunState(fired, partial(background().io.post, self._review))
        self.result: RunResult | None = None
        """Set once the attempt is reported."""
        self.is_dismissed = False
        """The server has cancelled or superseded it, and no heartbeat can keep its place."""
        self._holder = holder
        self._timeout = read_duration(fired.timeout).total_seconds()
        self._execution: Execution | None = None
        self._renewed_at = time.monotonic()
        self._sent_at = -math.inf
        self._timer: asyncio.TimerHandle | None = None

    def __str__(self) -> str:
        return repr(Run(self.state))[1:-1]

    @property
    def is_running(self) -> bool:
        return self._execution is not None and self.result is None

    @property
    def result_may_wait(self) -> bool:
        """Whether the result is a plain success, for which the server says that nothing waits."""
        result = self.result
        if not (self.state.fired.result_may_wait and result and result.HasField("succeeded")):
            return False
        return not result.set_data and not result.end and time.monotonic() < self._renewed_at + self._timeout - 1

    def start(self, handler: PreparedHandler, loop: Mailbox) -> None:
        self.state.renewed_at = time.monotonic()
        io = background().io
        self._execution = Execution(handler, self.state, loop, lambda error: io.post(partial(self._end, error)))
        self._execution.start()
        self._review()

    def wait(self) -> None:
        """Keeps its place until `start`."""
        self._review()

    def dismiss(self, reason: str) -> None:
        self.is_dismissed = True
        self.interrupt(Interruption(reason))

    def interrupt(self, interruption: Interruption) -> None:
        if self._execution:
            self._execution.interrupt(interruption)
        else:
            self.release()

    def release(self) -> None:
        """Hands back an attempt that has not begun."""
        self.state.result = RunResult(token=self.token, released=RunResult.Released())
        self._end(None)

    def abandon(self, reason: str) -> None:
        """Reports an attempt although something of its handler still runs."""
        if self.result is None:
            log.error("%s was still running %s, and its next attempt may now run beside it", self, reason)
            self.state.settle_as_interrupted(reason)
            self._end(None)

    def drop(self) -> None:
        """Interrupts the handler and keeps time no more, since the worker has stopped."""
        self.interrupt(Interruption("the worker has stopped"))
        self._stop_timer()
        self.result = self.result or RunResult(token=self.token)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _end(self, error: BaseException | None) -> None:
        if self.result is not None or self.state.result is None:
            return
        if error is not None:
            log.error("%s failed", self, exc_info=error)
        self._stop_timer()
        self.result = self.state.result
        if self.state.output:
            self.result.output_chunks.extend(self.state.output.unsent())
        self._holder.report(self)

    def _review(self) -> None:
        """Does what is due, and sets the timer for what is due next."""
        if self.result is not None:
            return
        self._stop_timer()
        state, now = self.state, time.monotonic()
        # The time spent waiting for an earlier attempt does not count.
        deadline = state.renewed_at + self._timeout if self._execution else math.inf
        if now >= deadline:
            self.interrupt(Interruption("the attempt timed out", timed_out=True))
            deadline += self._holder.overtime
            if now >= deadline:
                self.abandon("after its timeout and the worker's overtime")
                return
        renewal_interval = self._timeout / 3
        must_renew = not self.is_dismissed and now >= self._renewed_at + renewal_interval
        has_news = state.progress is not None or (state.output is not None and state.output.has_unsent)
        if must_renew or (has_news and now >= self._sent_at + _SEND_INTERVAL_SECONDS):
            renews = must_renew or state.progress is not None
            self._holder.beat(self, renews=renews)
            self._sent_at = now
            if renews:
                self._renewed_at = now
        wake_at = min(deadline, now + self._timeout if self.is_dismissed else self._renewed_at + renewal_interval)
        if has_news or state.output:
            next_send = self._sent_at + _SEND_INTERVAL_SECONDS
            wake_at = min(wake_at, next_send if next_send > now else now + _SEND_INTERVAL_SECONDS)
        self._timer = asyncio.get_running_loop().call_later(wake_at - now, self._review)

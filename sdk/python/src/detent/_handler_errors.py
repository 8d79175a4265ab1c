"""The exceptions that handlers raise and receive."""

import traceback
from datetime import timedelta

from detent._values import Duration, to_seconds

_LONGEST_DELAY = timedelta(days=100 * 365)
"""The server refuses a result with a longer one."""


class PermanentError(Exception):
    """Raised by a handler, it fails the run for good: there is no retry."""


class Interrupted(BaseException):
    """Raised in a handler that is to stop. Like asyncio's CancelledError, it passes through `except Exception`."""


class RetryAfterError(Exception):
    """Raised by a handler, it fails the attempt. If the job's policy retries the run, it waits at least `delay`."""

    def __init__(self, message: str, delay: Duration) -> None:
        super().__init__(message)
        self.delay = min(timedelta(seconds=to_seconds("delay", delay)), _LONGEST_DELAY)


def describe(error: BaseException) -> str:
    """An exception as text, with its causes: "SendError: no mail: ConnectionRefusedError: [Errno 111] …"."""
    causes = [error]
    for each in causes:
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        # A chain of causes may be a circle, and a group may hold thousands.
        causes += [cause for cause in (each.__cause__, *members) if cause is not None][: 20 - len(causes)]
    return ": ".join(dict.fromkeys("".join(traceback.format_exception_only(each)).strip() for each in causes))

"""How the library rides out a failed call or a broken stream."""

import asyncio
import itertools
import random
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Any, TypeVar

from grpc import StatusCode

from detent._background import log
from detent._errors import DetentError, is_unavailable
from detent._transport import Transport

T = TypeVar("T")

RETRY_FOR_SECONDS = 60.0
"""Group Replication takes over 20 s to replace a primary that was killed."""
_SILENCE_SECONDS = 30.0
"""The server sends a keepalive every 10 s."""
_FIRST_MESSAGE_SECONDS = 5.0
"""How long an urgent stream waits for its first message, at first. Attempts stay valid for 10 s after a break."""
REFUSED_CODES = (StatusCode.UNAUTHENTICATED, StatusCode.PERMISSION_DENIED)
_FINAL_CODES = (*REFUSED_CODES, StatusCode.INVALID_ARGUMENT, StatusCode.OUT_OF_RANGE, StatusCode.CANCELLED)
_random = random.SystemRandom()


async def back_off(failures: int, at_most: float = 1) -> None:
    """Waits from 25 ms after a first failure to a second after many, with jitter."""
    await asyncio.sleep(min(at_most, 1, 0.025 * 2 ** min(failures, 10)) * _random.uniform(0.5, 1))


async def retry_while_unavailable(call: Callable[[], Awaitable[T]], patience: float) -> T:
    deadline = time.monotonic() + patience
    failures = itertools.count(1)
    while True:
        try:
            return await call()
        except DetentError as error:
            # The last try is given time to meet the real cause, where it would otherwise only miss its deadline.
            left = deadline - time.monotonic() - 0.05
            if not is_unavailable(error) or left <= 0:
                raise
        await back_off(next(failures), left + 0.025)


async def reconnecting(
    transport: Transport,
    method: str,
    next_request: Callable[[], object],
    *,
    on_break: Callable[[], None] = lambda: None,
    is_urgent: Callable[[], bool] = lambda: False,
) -> AsyncGenerator[Any, None]:
    """Yields a stream's messages, and opens it again whenever it ends, fails or falls silent.

    It raises only what reopening cannot mend. One break is routine, so the log hears of the second, and then about once
    a minute. An urgent stream leaves a server that is slow to answer, and waits twice as long for the next.
    """
    failures, urgent_wait = 0, _FIRST_MESSAGE_SECONDS
    while True:
        first_wait, received = urgent_wait if is_urgent() else _SILENCE_SECONDS, 0
        try:
            async with aclosing(transport.stream(method, next_request(), first_wait, _SILENCE_SECONDS)) as messages:
                async for message in messages:
                    received += 1
                    # A stream that breaks right after its first message does not count as a recovery.
                    if received > 1:
                        failures = 0
                    urgent_wait = _FIRST_MESSAGE_SECONDS
                    yield message
        except DetentError as error:
            if error.code in _FINAL_CODES:
                raise
            if error.code is StatusCode.DEADLINE_EXCEEDED:
                urgent_wait = min(2 * urgent_wait, _SILENCE_SECONDS)
            failures += 1
            if failures % 60 == 2:
                log.warning("there is no %s stream; still trying: %s", method, error)
            on_break()
        await back_off(failures)

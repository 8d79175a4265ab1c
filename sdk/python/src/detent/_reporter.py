"""Keeps each result until a server has answered it."""

import asyncio
import contextlib
import itertools
import math
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from grpc import StatusCode

from detent._attempt import Attempt
from detent._background import log
from detent._errors import DetentError
from detent._retry import REFUSED_CODES, back_off
from detent._transport import Transport
from detent._values import to_note
from detent.v1.run_pb2 import RESULT_STATUS_STALE, RunResult
from detent.v1.work_pb2 import CompleteRunsRequest

CONCURRENT_CALLS = 2
_MAX_RESULTS = 1000
_MAX_BYTES = 1 << 20
_LINGER_SECONDS = 0.1
_CALL_TIMEOUT_SECONDS = 30


class _Report(NamedTuple):
    attempt: Attempt
    result: RunResult


class Reporter:
    """Results that gather while calls are in flight share the next call.

    Those for which nothing waits also linger until 100 ms after the last call, while the worker has room to spare,
    since a call costs the server far more than a result. So a lone result is never delayed.
    """

    def __init__(
        self,
        transport: Transport,
        namespace: str,
        has_room_to_spare: Callable[[], bool],
        on_settled: Callable[[Attempt], None],
    ) -> None:
        self._transport = transport
        self._namespace = namespace
        self._has_room_to_spare = has_room_to_spare
        self._on_settled = on_settled
        self._waiting: deque[_Report] = deque()
        self._is_urgent = False
        self._last_call_at = -math.inf
        self._changed = asyncio.Event()

    def add(self, attempt: Attempt) -> None:
        assert attempt.result is not None
        self._waiting.append(_Report(attempt, attempt.result))
        self._is_urgent = self._is_urgent or not attempt.result_may_wait
        self.review()

    def review(self) -> None:
        """Sends what may linger no more. The worker calls it when its room shrinks."""
        self._changed.set()

    async def serve(self) -> None:
        """Makes one call at a time. Raises DetentError if no result will ever be accepted."""
        while True:
            linger = self._last_call_at + _LINGER_SECONDS - time.monotonic()
            if self._waiting and (self._is_urgent or linger <= 0 or not self._has_room_to_spare()):
                self._last_call_at = time.monotonic()
                await self._deliver(self._take_batch())
                continue
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(linger if self._waiting else None):
                    await self._changed.wait()

    def _take_batch(self) -> list[_Report]:
        batch = [self._waiting.popleft()]
        size = batch[0].result.ByteSize()
        while self._waiting and len(batch) < _MAX_RESULTS:
            size += self._waiting[0].result.ByteSize()
            if size > _MAX_BYTES:
                break
            batch.append(self._waiting.popleft())
        self._is_urgent = bool(self._waiting)
        return batch

    async def _deliver(self, batch: list[_Report]) -> None:
        request = CompleteRunsRequest(namespace=self._namespace, results=[result for _, result in batch])
        for failures in itertools.count(1):
            try:
                response = await self._transport.call("CompleteRuns", request, _CALL_TIMEOUT_SECONDS)
                break
            except DetentError as error:
                if error.code in (*REFUSED_CODES, StatusCode.CANCELLED):
                    raise
                # RESOURCE_EXHAUSTED is a busy server, unless the message is too large.
                is_busy = error.code is StatusCode.RESOURCE_EXHAUSTED and request.ByteSize() <= 2 * _MAX_BYTES
                if not is_busy and error.code not in (StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED):
                    await self._isolate(batch, error)
                    return
                if failures == 3:
                    log.warning("results are waiting for a server: %s", error)
            await back_off(failures)
        for (attempt, _), answer in zip(batch, response.answers, strict=True):
            if answer.warning:
                log.warning("%s: %s", attempt, answer.warning)
            if answer.status == RESULT_STATUS_STALE and not attempt.state.interruption:
                log.warning("%s: the result came too late: the attempt had timed out or been lost", attempt)
            self._on_settled(attempt)

    async def _isolate(self, batch: list[_Report], error: DetentError) -> None:
        """Halves a refused batch until the result at fault is alone, so that it cannot hold up the others."""
        if len(batch) > 1:
            await self._deliver(batch[: len(batch) // 2])
            await self._deliver(batch[len(batch) // 2 :])
            return
        attempt, result = batch[0]
        log.error("%s: the result was refused: %s", attempt, error)
        if error.code not in (StatusCode.INVALID_ARGUMENT, StatusCode.RESOURCE_EXHAUSTED):
            # The server failed, and may recover, so the result is kept.
            asyncio.get_running_loop().call_later(1, self.add, attempt)
        elif result.set_data:
            # The work was done, so the outcome matters more than the data.
            result.ClearField("set_data")
            self.add(attempt)
        elif result.HasField("snoozed"):
            result.failed.message = to_note(str(error))
            self.add(attempt)
        else:
            self._on_settled(attempt)

"""Sends heartbeats one call at a time. Those that gather meanwhile share the next call."""

import asyncio
from collections.abc import Callable
from functools import partial

from detent._attempt import Attempt
from detent._background import log
from detent._errors import DetentError
from detent._retry import RETRY_FOR_SECONDS, retry_while_unavailable
from detent._transport import Transport
from detent.v1.work_pb2 import HeartbeatRequest

_MAX_BEATS = 100
_MAX_BYTES = 1 << 20
_CALL_TIMEOUT_SECONDS = 10


class Heartbeats:
    def __init__(self, transport: Transport, namespace: str, dismiss: Callable[[Attempt, str], None]) -> None:
        self._transport = transport
        self._namespace = namespace
        self._dismiss = dismiss
        self._waiting: dict[Attempt, bool] = {}
        """For each attempt, whether its beat restarts the timeout. Otherwise it only carries output."""
        self._has_work = asyncio.Event()

    def add(self, attempt: Attempt, *, renews: bool) -> None:
        self._waiting[attempt] = renews or self._waiting.get(attempt, False)
        self._has_work.set()

    async def serve(self) -> None:
        while await self._has_work.wait():
            self._has_work.clear()
            while batch := self._take_batch():
                try:
                    await self._send(batch)
                except DetentError as error:
                    log.warning("a heartbeat failed: %s", error)

    def _take_batch(self) -> dict[Attempt, HeartbeatRequest.Beat]:
        batch: dict[Attempt, HeartbeatRequest.Beat] = {}
        size = 0
        # The beats that restart a timeout go first.
        for attempt in sorted(self._waiting, key=self._waiting.__getitem__, reverse=True):
            if len(batch) == _MAX_BEATS or size >= _MAX_BYTES:
                break
            renews, state = self._waiting.pop(attempt), attempt.state
            if attempt.result is not None:
                continue
            with state.changed:
                progress, state.progress = state.progress, None
            batch[attempt] = HeartbeatRequest.Beat(
                token=attempt.token,
                progress=progress,
                output_chunks=state.output.unsent() if state.output else None,
                output_only=not renews and progress is None,
            )
            size += batch[attempt].ByteSize()
        return batch

    async def _send(self, batch: dict[Attempt, HeartbeatRequest.Beat]) -> None:
        request = HeartbeatRequest(namespace=self._namespace, beats=batch.values())
        call = partial(self._transport.call, "Heartbeat", request, _CALL_TIMEOUT_SECONDS)
        response = await retry_while_unavailable(call, RETRY_FOR_SECONDS)
        reasons = {cancellation.token: cancellation.reason for cancellation in response.cancellations}
        for attempt, beat in batch.items():
            if attempt.state.output and beat.output_chunks:
                attempt.state.output.mark_taken(beat.output_chunks[-1])
            if attempt.token in reasons:
                self._dismiss(attempt, reasons[attempt.token])

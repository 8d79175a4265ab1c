"""Sends concurrent ScheduleJob calls as one."""

import asyncio
from typing import Any, NamedTuple

from detent._background import background
from detent._errors import DetentError, is_unavailable
from detent._transport import Headers, Transport
from detent.v1.edits_pb2 import ScheduleJobRequest, ScheduleJobsRequest

_BATCH_BYTES = 256 * 1024
_BATCH_JOBS = 500


class _Member(NamedTuple):
    request: ScheduleJobRequest
    answer: asyncio.Future[Any]
    """None tells the member to go alone."""


class Gatherer:
    """The calls of one turn of the I/O loop go as one ScheduleJobs, in which each succeeds or fails alone.

    No call waits for a timer or for another's answer. A member that is refused has stored nothing, and is sent again
    alone, which gives it the very error that it would have had without company.
    """

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._gathered: dict[tuple[str, Headers], list[_Member]] = {}

    async def send(self, request: ScheduleJobRequest, headers: Headers) -> Any:
        """Tries once."""
        loop = asyncio.get_running_loop()
        if not self._gathered:
            loop.call_soon(self._flush)
        member = _Member(request, loop.create_future())
        self._gathered.setdefault((request.namespace, headers), []).append(member)
        answer = await member.answer
        return await self._transport.call("ScheduleJob", request, None, headers) if answer is None else answer

    def _flush(self) -> None:
        gathered, self._gathered = self._gathered, {}
        for (_, headers), members in gathered.items():
            batch: list[_Member] = []
            size = 0
            for member in members:
                member_size = member.request.ByteSize()
                if size + member_size > _BATCH_BYTES or len(batch) == _BATCH_JOBS:
                    self._start(batch, headers)
                    batch, size = [], 0
                if not member.answer.cancelled():
                    batch.append(member)
                    size += member_size
            self._start(batch, headers)

    def _start(self, batch: list[_Member], headers: Headers) -> None:
        if len(batch) > 1:
            background().spawn(self._send_together(batch, headers))
        elif batch:
            batch[0].answer.set_result(None)

    async def _send_together(self, batch: list[_Member], headers: Headers) -> None:
        requests = [member.request for member in batch]
        request = ScheduleJobsRequest(namespace=requests[0].namespace, requests=requests, independent=True)
        try:
            response = await self._transport.call("ScheduleJobs", request, None, headers)
            for (_, answer), result in zip(batch, response.results, strict=True):
                if result.HasField("scheduled") and not answer.done():
                    answer.set_result(result.scheduled)
        except DetentError as error:
            # An outage lies with no member, and each would have met it alone.
            for _, answer in batch if is_unavailable(error) else ():
                if not answer.done():
                    answer.set_exception(DetentError(str(error), error.code, error.reason))
        finally:
            for _, answer in batch:
                if not answer.done():
                    answer.set_result(None)

"""Single tries of calls and streams, on the I/O loop, with failover among servers.

It uses grpcio's blocking API, since grpc.aio has one poller for the whole process: that does not survive a fork, and
clashes with an application that uses grpc.aio on another loop.
"""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from typing import Any

import grpc
from grpc import StatusCode

from detent._background import background
from detent._channels import Server, open_channels
from detent._errors import DetentError, from_rpc_error, is_unavailable
from detent.v1.scheduler_pb2_grpc import SchedulerServiceStub

Headers = Sequence[tuple[str, str]]


def closed_error() -> DetentError:
    return DetentError("the client is closed", StatusCode.CANCELLED)


class Transport:
    """Calls stay with one server until it fails, and then go to the next."""

    def __init__(self, servers: list[Server], headers: Headers) -> None:
        if background().forked_during_a_call:
            raise RuntimeError(
                "this process was forked while its parent had a worker or a call open, which grpcio does not survive: "
                'start workers after the fork, or start processes with multiprocessing\'s "spawn" method'
            )
        self._channels = open_channels(servers)
        self._stubs = [SchedulerServiceStub(channel) for channel in self._channels]  # type: ignore[no-untyped-call]
        self._headers = headers
        self._background = background()
        self.is_closed = False

    async def call(self, method: str, request: object, timeout: float | None = None, headers: Headers = ()) -> Any:
        stub = self._pick()
        call = getattr(stub, method).future(request, timeout=timeout, metadata=(*self._headers, *headers))
        self._count_as_open(call)
        ended = asyncio.Event()
        call.add_done_callback(lambda _: self._background.io.post(ended.set))
        try:
            await ended.wait()
            return call.result()
        except grpc.RpcError as error:
            raise self._failure(stub, from_rpc_error(error)) from None
        finally:
            call.cancel()

    async def stream(self, method: str, request: object, first_wait: float, wait: float) -> AsyncGenerator[Any, None]:
        """Reads a message only when asked for one, so a slow reader is not taken for a silent server. Never returns."""
        stub = self._pick()
        call = getattr(stub, method)(request, metadata=tuple(self._headers))
        self._count_as_open(call)
        loop, patience = asyncio.get_running_loop(), first_wait
        try:
            while True:
                async with asyncio.timeout(patience):
                    message = await loop.run_in_executor(self._background.pool, next, call, None)
                if message is None:
                    raise self._failure(stub, DetentError("the server ended the stream", StatusCode.UNAVAILABLE))
                yield message
                patience = wait
        except TimeoutError:
            silence = DetentError(f"the server has been silent for {patience:g} s", StatusCode.DEADLINE_EXCEEDED)
            raise self._failure(stub, silence) from None
        except grpc.RpcError as error:
            raise self._failure(stub, from_rpc_error(error)) from None
        finally:
            call.cancel()

    def close(self) -> None:
        self.is_closed = True
        for channel in self._channels:
            channel.close()

    def _count_as_open(self, call: Any) -> None:
        self._background.open_calls.add(call)
        call.add_done_callback(self._background.open_calls.discard)

    def _pick(self) -> SchedulerServiceStub:
        if self.is_closed:
            raise closed_error()
        return self._stubs[0]

    def _failure(self, stub: SchedulerServiceStub, error: DetentError) -> DetentError:
        if self.is_closed:
            return closed_error()
        # A server may be connected and still of no use, as when it has lost its database.
        if is_unavailable(error) or error.code is StatusCode.DEADLINE_EXCEEDED:
            self._stubs.remove(stub)
            self._stubs.append(stub)
        return error

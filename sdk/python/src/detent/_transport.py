"""Single tries of calls and streams, on the I/O loop, with failover among servers.

It uses grpcio's blocking API, since grpc.aio has one poller for the whole process: that does not survive a fork, and
clashes with an application that uses grpc.aio on another loop.
"""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Sequence
from typing import Any

import grpc
from grpc import StatusCode

from detent._background import background
from detent._channels import Server, open_channels
from detent._errors import DetentError, from_rpc_error, is_unavailable
from detent.v1.scheduler_pb2_grpc import SchedulerServiceStub

Headers = Sequence[tuple[str, str]]

_RECONNECT_SECONDS = 0.25


def _closed_error() -> DetentError:
    return DetentError("the client is closed", StatusCode.CANCELLED)


class _Node:
    def __init__(self, channel: grpc.Channel) -> None:
        self.channel = channel
        self.stub = SchedulerServiceStub(channel)  # type: ignore[no-untyped-call]
        self.was_out_of_reach = False


class Transport:
    """Calls stay with one server until it fails, and then go to the next."""

    def __init__(self, servers: list[Server], headers: Headers) -> None:
        if background().forked_during_a_call:
            raise RuntimeError(
                "this process was forked while its parent had a worker or a call open, which grpcio does not survive: "
                'start workers after the fork, or start processes with multiprocessing\'s "spawn" method'
            )
        self._nodes = list(map(_Node, open_channels(servers)))
        self._headers = headers
        self._background = background()
        self._is_closed = False

    async def call(self, method: str, request: object, timeout: float | None = None, headers: Headers = ()) -> Any:
        started_at = time.monotonic()
        node = await self._pick(math.inf if timeout is None else timeout / 2)
        if timeout is not None:
            timeout = max(0.001, started_at + timeout - time.monotonic())
        call = getattr(node.stub, method).future(request, timeout=timeout, metadata=(*self._headers, *headers))
        await self._end_of(call)
        try:
            return call.result()
        except grpc.RpcError as error:
            raise self._failure(node, from_rpc_error(error)) from None

    async def stream(self, method: str, request: object, first_wait: float, wait: float) -> AsyncGenerator[Any, None]:
        """Reads a message only when asked for one, so a slow reader is not taken for a silent server. Never returns."""
        node = await self._pick()
        call = getattr(node.stub, method)(request, metadata=tuple(self._headers))
        self._count_as_open(call)
        loop, patience = asyncio.get_running_loop(), first_wait
        try:
            while True:
                async with asyncio.timeout(patience):
                    message = await loop.run_in_executor(self._background.pool, next, call, None)
                if message is None:
                    raise self._failure(node, DetentError("the server ended the stream", StatusCode.UNAVAILABLE))
                yield message
                patience = wait
        except TimeoutError:
            silence = DetentError(f"the server has been silent for {patience:g} s", StatusCode.DEADLINE_EXCEEDED)
            raise self._failure(node, silence) from None
        except grpc.RpcError as error:
            raise self._failure(node, from_rpc_error(error)) from None
        finally:
            call.cancel()

    def close(self) -> None:
        self._is_closed = True
        for node in self._nodes:
            node.channel.close()

    async def _pick(self, at_most: float = math.inf) -> _Node:
        node = self._nodes[0]
        if node.was_out_of_reach and not self._is_closed:
            # Older grpcio works on a connection only while a call waits for it, and otherwise once in 5 s. Calls to a
            # failed server do not wait, so a health check waits in their place. Its answer does not matter.
            check: Any = node.channel.unary_unary("/grpc.health.v1.Health/Check", None, None)
            await self._end_of(check.future(b"", timeout=min(at_most, _RECONNECT_SECONDS), wait_for_ready=True))
            node.was_out_of_reach = False
        if self._is_closed:
            raise _closed_error()
        return node

    async def _end_of(self, call: Any) -> None:
        self._count_as_open(call)
        ended = asyncio.Event()
        call.add_done_callback(lambda _: self._background.io.post(ended.set))
        try:
            await ended.wait()
        finally:
            call.cancel()

    def _count_as_open(self, call: Any) -> None:
        self._background.open_calls.add(call)
        call.add_done_callback(self._background.open_calls.discard)

    def _failure(self, node: _Node, error: DetentError) -> DetentError:
        if self._is_closed:
            return _closed_error()
        # A server may be connected and still of no use, as when it has lost its database.
        if is_unavailable(error) or error.code is StatusCode.DEADLINE_EXCEEDED:
            node.was_out_of_reach = not error.reason
            self._nodes.remove(node)
            self._nodes.append(node)
        return error

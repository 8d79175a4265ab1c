"""The sync and async clients. They differ only in how they wait for the I/O loop."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Coroutine, Iterable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any, Self, TypeVar, Unpack

from grpc import StatusCode

from detent._background import Background, background
from detent._channels import Tls, read_servers, read_token
from detent._connection import Connection, Event, add_request_id
from detent._errors import DetentError
from detent._handlers import Handler
from detent._mailbox import Mailbox
from detent._messages import build_request, read_answer
from detent._methods import AsyncCalls, Calls
from detent._retry import RETRY_FOR_SECONDS
from detent._tracing import trace_headers
from detent._values import Duration, to_seconds
from detent._worker import AsyncWorker, RunningWorker, Worker, WorkerOptions, worker_settings

W = TypeVar("W", bound=RunningWorker)


class BaseClient:
    def __init__(
        self,
        servers: str | Iterable[str],
        *,
        namespace: str | None = None,
        token: str | None = None,
        tls: Tls | bool = False,
        retry_for: Duration = RETRY_FOR_SECONDS,
    ) -> None:
        """Connects on first use, so it may be made at import, before a server forks. Threads and loops may share it.

        Args:
            servers: "host:port" or an http(s) URL; a list of them, or several separated by commas.
            namespace: For every request that names none. Default: "default".
            token: An access token, sent with every call.
            tls: Turns on TLS, as an https:// address does.
            retry_for: How long a call is retried while no server is available.
        """
        self.namespace = namespace or "default"
        self._servers = read_servers(servers, tls)
        self._headers = read_token(token)
        self._retry_for = to_seconds("retry_for", retry_for)
        self._connections: dict[Background, Connection] = {}

    def _connection(self) -> Connection:
        process = background()
        with process.lock:
            if process not in self._connections:
                self._connections[process] = Connection(self._servers, self._headers, self._retry_for)
            return self._connections[process]

    def _request(self, method: str, fields: Mapping[str, object]) -> Any:
        request = build_request(method, fields)
        if "namespace" in request.DESCRIPTOR.fields_by_name and not request.namespace:
            request.namespace = self.namespace
        return request

    def _send(self, method: str, fields: Mapping[str, object], timeout: Duration | None) -> Coroutine[Any, Any, Any]:
        """Checks the request in the caller's thread, and gives the call for the I/O loop to run."""
        request = self._request(method, fields)
        add_request_id(request)
        seconds = None if timeout is None else to_seconds("timeout", timeout)
        return self._connection().call(method, request, seconds, trace_headers())

    def _work(self, kind: type[W], handlers: Mapping[str, Handler], loop: Mailbox, options: WorkerOptions) -> W:
        settings, connection = worker_settings(self.namespace, handlers, loop, **options), self._connection()
        worker = kind(connection.transport, settings)
        connection.workers.add(worker)
        worker._first_of().add_done_callback(lambda _: connection.workers.discard(worker))
        return worker

    def _events(self, fields: Mapping[str, object]) -> "_EventFeed":
        return _EventFeed(self._connection().event_batches(self._request("WatchEvents", fields)))

    def _close(self) -> Future[None]:
        async def close() -> None:
            if connection := self._connections.get(process):
                # Handlers may make calls while their worker drains, so the connection is forgotten only afterwards.
                await connection.close()
                self._connections.pop(process, None)

        process = background()
        return process.start(close())


class _EventFeed:
    """Hands batches of events from the I/O loop to a reader, one for each time that it asks."""

    def __init__(self, batches: AsyncGenerator[list[Event], None]) -> None:
        self._batches = batches
        self._turn = asyncio.Lock()

    async def next(self) -> list[Event]:
        """Gives no events once the client is closed."""
        try:
            async with self._turn:
                return await anext(self._batches)
        except DetentError as error:
            if error.code is not StatusCode.CANCELLED:
                raise
            return []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        async def close() -> None:
            async with self._turn:
                await self._batches.aclose()

        background().start(close())


class _Pages:
    """Walks a list. `request` asks for the next page, and is None after the last."""

    def __init__(self, request: Mapping[str, object]) -> None:
        # A filter given as a generator must last for every page.
        self.request: dict[str, object] | None = {
            name: list(value) if isinstance(value, Iterator) else value for name, value in request.items()
        }

    def turn(self, page: Any) -> Iterator[Any]:
        """Gives the page's items, which are its first field."""
        token = page.next_page_token
        self.request = {**(self.request or {}), "page_token": token} if token else None
        return map(read_answer, getattr(page, page.DESCRIPTOR.fields[0].name))


class Client(BaseClient, Calls):
    """A client of a Detent server or cluster, with a method for each call. Failed calls raise DetentError."""

    def call(self, method: str, /, *, timeout: Duration | None = None, **request: object) -> Any:
        """Makes a call by its name in the contract, such as "ListRuns". For a list, it gives one whole page."""
        return self._call(method, request, timeout)

    def work(self, handlers: Mapping[str, Handler], **options: Unpack[WorkerOptions]) -> Worker:
        """Starts a worker in the background. Plain handlers run in threads, and async ones on a loop of their own."""
        return self._work(Worker, handlers, background().handlers, options)

    def watch_events(self, *, cursor: str = "", group: str = "", handler: str = "") -> Iterator[Event]:
        """Follows what fires, ends and is skipped, across reconnections and with no gap, until the client is closed."""
        with self._events({"cursor": cursor, "group": group, "handler": handler}) as feed:
            while events := background().run(feed.next()):
                yield from events

    def close(self) -> None:
        """Stops this client's workers, waits for them, and closes its connections. A later call connects again."""
        self._close().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, method: str, request: Mapping[str, object], timeout: Duration | None) -> Any:
        return read_answer(background().run(self._send(method, request, timeout)))

    def _list(self, method: str, request: Mapping[str, object], timeout: Duration | None) -> Iterator[Any]:
        pages = _Pages(request)
        while pages.request is not None:
            yield from pages.turn(background().run(self._send(method, pages.request, timeout)))


class AsyncClient(BaseClient, AsyncCalls):
    """Like `Client`, for asyncio."""

    async def call(self, method: str, /, *, timeout: Duration | None = None, **request: object) -> Any:
        """Makes a call by its name in the contract, such as "ListRuns". For a list, it gives one whole page."""
        return await self._call(method, request, timeout)

    def work(self, handlers: Mapping[str, Handler], **options: Unpack[WorkerOptions]) -> AsyncWorker:
        """Starts a worker in the background. Plain handlers run in threads, and async ones on the running loop."""
        return self._work(AsyncWorker, handlers, background().running_loop(), options)

    async def watch_events(self, *, cursor: str = "", group: str = "", handler: str = "") -> AsyncIterator[Event]:
        """Follows what fires, ends and is skipped, across reconnections and with no gap, until the client is closed."""
        with self._events({"cursor": cursor, "group": group, "handler": handler}) as feed:
            while events := await background().run_async(feed.next()):
                for event in events:
                    yield event

    async def close(self) -> None:
        """Stops this client's workers, waits for them, and closes its connections. A later call connects again."""
        await asyncio.wrap_future(self._close())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(self, method: str, request: Mapping[str, object], timeout: Duration | None) -> Any:
        return read_answer(await background().run_async(self._send(method, request, timeout)))

    async def _list(self, method: str, request: Mapping[str, object], timeout: Duration | None) -> AsyncIterator[Any]:
        pages = _Pages(request)
        while pages.request is not None:
            for item in pages.turn(await background().run_async(self._send(method, pages.request, timeout))):
                yield item

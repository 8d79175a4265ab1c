"""Lets an attempt follow the threads that its async handler starts.

Cancelling `await asyncio.to_thread(…)` leaves the thread running, and asyncio has no hook that tells of it. Every such
thread goes through the loop's `run_in_executor`, so that method is wrapped, on the one loop that runs handlers. The
loop keeps its executors, and calls from outside a handler pass straight through.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextvars import ContextVar
from typing import Any

thread_follower: ContextVar[Callable[[Future[Any]], None]] = ContextVar("detent_thread_follower")
"""Within a handler, it is given a future that ends when a thread does, or is cancelled before the thread begins."""


def follow_executor_threads(loop: asyncio.AbstractEventLoop) -> None:
    if not isinstance(loop.run_in_executor, _RunInExecutor):
        loop.run_in_executor = _RunInExecutor(loop)  # type: ignore[method-assign, assignment]


class _RunInExecutor:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._original = loop.run_in_executor

    def __call__(self, executor: Executor | None, func: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:
        follow = thread_follower.get(None)
        if follow is None:
            return self._original(executor, func, *args)
        if executor is not None:
            submitted = executor.submit(func, *args)
            follow(submitted)
            return asyncio.wrap_future(submitted, loop=self._loop)

        # The default executor is private to the loop, so a future of our own stands in for the one that it makes.
        thread: Future[None] = Future()

        def call() -> Any:
            if not thread.set_running_or_notify_cancel():
                return None
            try:
                return func(*args)
            finally:
                thread.set_result(None)

        awaited = self._original(None, call)
        awaited.add_done_callback(lambda _: thread.cancel())
        follow(thread)
        return awaited

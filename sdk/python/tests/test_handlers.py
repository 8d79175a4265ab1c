"""Handlers of every shape, through the helper that users test theirs with."""

import asyncio
import functools
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from unittest.mock import AsyncMock, Mock

import pytest
from support import due, ended, outcomes, until

import detent
from detent.testing import run_handler, run_handler_async


@dataclass
class Order:
    id: int


def plain(run: detent.Run[Order], returned=None):
    run.log(repr(run.data))
    return returned


async def coroutine(run: "detent.Run[Order]", returned=None):
    await asyncio.sleep(0)
    return plain(run, returned)


def keyword_after(text, run: detent.Run[Order]):
    plain(run)


@functools.wraps(coroutine)
def decorated(*args):
    return coroutine(*args)


def with_session(function):
    return functools.wraps(function)(lambda run: function("session", run))


async def forgets_to_await(run: detent.Run[Order]):
    return coroutine(run)


class PlainObject:
    def __call__(self, run: "detent.Run[Order]"):
        plain(run)


class AsyncObject:
    async def __call__(self, run: "detent.Run[Order]") -> "NotImported":  # noqa: F821
        await coroutine(run)


class AwaitableObject:
    """Like a Redis client, it gives itself when it is awaited."""

    def __init__(self, run):
        self.run = run

    def __await__(self):
        yield from coroutine(self.run).__await__()
        return self


SHAPES = {
    "def": plain,
    "def-with-value": functools.partial(plain, returned={"sent": 1}),
    "def-with-false": functools.partial(plain, returned=False),
    "async": coroutine,
    "async-with-value": functools.partial(coroutine, returned=42),
    "partial": functools.partial(keyword_after, "text"),
    "decorated": decorated,
    "decorated-with-an-argument": with_session(keyword_after),
    "async-giving-coroutine": forgets_to_await,
    "lambda": detent.typed(Order, lambda run: coroutine(run)),
    "lambda-giving-awaitable": detent.typed(Order, lambda run: AwaitableObject(run)),
    "lambda-giving-future": detent.typed(Order, lambda run: ThreadPoolExecutor(1).submit(plain, run)),
    "object": PlainObject(),
    "async-object": AsyncObject(),
    "method": AsyncObject().__call__,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_runs_once_with_typed_data(shape):
    for outcome in (run_handler(SHAPES[shape], Order(7)), asyncio.run(run_handler_async(SHAPES[shape], {"id": "7"}))):
        assert (outcome.status, outcome.output) == ("succeeded", "Order(id=7)\n")


def test_a_worker_gives_each_shape_its_effect_once(client):
    client.work(SHAPES)
    client.schedule_jobs(requests=[due(shape, handler=shape, data=Order(7)) for shape in SHAPES])
    for shape in SHAPES:
        attempts = [(attempt.outcome, attempt.output) for attempt in ended(client, shape).attempts]
        assert attempts == [("succeeded", "Order(id=7)\n")], shape


def test_plain_handlers_get_a_thread_and_async_ones_the_callers_loop(client, async_client):
    seen = {}

    async def on_loop(run):
        seen[run.handler] = asyncio.get_running_loop()

    async def main():
        handlers = {"async": on_loop, "lambda": lambda run: on_loop(run)}
        handlers["plain"] = lambda run: seen.update(plain=threading.current_thread())
        async with async_client, async_client.work(handlers):
            for name in handlers:
                await async_client.schedule_job(**due(name, handler=name))
                assert await asyncio.to_thread(outcomes, client, name) == ["succeeded"]
        assert seen["async"] is seen["lambda"] is asyncio.get_running_loop()
        assert seen["plain"] is not threading.current_thread()

    asyncio.run(main())


@pytest.mark.parametrize("mock", [Mock, AsyncMock])
def test_a_mock_is_a_handler(mock):
    handler = mock()
    assert run_handler(handler, {"a": 1}).status == "succeeded"
    assert handler.call_args.args[0].data == {"a": "1"}


def test_what_cannot_be_a_handler_is_refused_when_it_is_registered(client):
    def generator(run):
        yield

    def unknown_type(run: "detent.Run[Missing]"):  # noqa: F821
        pass

    refusals = {"not callable": "text", "yield": generator, "only required": lambda: 0, "Missing": unknown_type}
    for message, handler in refusals.items():
        with pytest.raises(TypeError, match=message):
            client.work({"act": handler})


def test_exits_and_stray_cancellations_are_failures():
    async def exits(run):
        sys.exit(3)

    async def awaits_a_cancelled_future(run):
        future = asyncio.get_running_loop().create_future()
        future.cancel()
        await future

    for handler in (lambda run: sys.exit(3), exits, awaits_a_cancelled_future, lambda run: next(iter([]))):
        assert run_handler(handler).status == "failed"


def test_data_of_the_wrong_type_fails_and_names_the_field():
    outcome = run_handler(plain, {"id": "seven"})
    assert (outcome.status, outcome.permanent, outcome.output) == ("failed", False, "")
    assert "id\n" in str(outcome.error)


def test_the_outcome_has_what_the_handler_asked_for():
    def handler(run):
        run.heartbeat("half")
        print(run.job_key, run.attempt, run.version, file=run, flush=True)
        run.set_data({"page": 2})
        run.end_job()
        run.end_trigger()
        run.snooze(timedelta(minutes=1))

    outcome = run_handler(handler, job_key="a", attempt=3)
    assert (outcome.status, outcome.snooze, outcome.ended) == ("snoozed", timedelta(minutes=1), "job")
    assert (outcome.data, outcome.progress) == ({"page": "2"}, "half")
    assert outcome.output == "Key(group='DEFAULT', name='a') 3 None\n"


def test_only_a_handler_that_saw_its_interruption_loses_its_outcome():
    def looks(run):
        run.set_data({"page": 2})
        run.end_job()
        return run.interrupted

    async def swallows(run):
        await asyncio.gather(asyncio.sleep(60), return_exceptions=True)

    outcome = run_handler(looks, interrupted=True)
    assert (outcome.status, outcome.data, outcome.ended) == ("interrupted", {"page": "2"}, None)
    assert run_handler(swallows, interrupted=True).status == "interrupted"
    assert run_handler(lambda run: run.sleep(60), interrupted=True).status == "interrupted"
    assert run_handler(lambda run: run.interrupted and run.snooze(1), interrupted=True).status == "snoozed"
    assert run_handler(lambda run: None, interrupted=True).status == "succeeded"


def test_an_error_is_stored_with_its_causes_and_may_delay_the_retry(client):
    def handler(run):
        raise detent.RetryAfterError("busy \udcff", timedelta(hours=2)) from ExceptionGroup("both", [OSError("disk")])

    client.work({"act": handler})
    client.schedule_job(**due("a"))
    (run,) = until(lambda: [run for run in client.list_runs() if run.attempts and run.state == "queued"])
    assert "RetryAfterError: busy \\udcff: ExceptionGroup: both (1 sub-exception): OSError: disk" in run.reason
    assert run.ready_time - run.scheduled_time >= timedelta(hours=2)

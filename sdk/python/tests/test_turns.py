"""A thread cannot be stopped, so one that outlives its timeout must keep its job's turn."""

import asyncio
import functools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import Overlap, due, ended, outcomes, until

from detent._heartbeats import Heartbeats
from detent.testing import run_handler_async

TIMEOUT = 1


async def through_to_thread(work, run):
    await asyncio.to_thread(work)


async def through_a_task(work, run):
    await asyncio.gather(asyncio.to_thread(work), asyncio.sleep(0))


async def through_an_executor(work, run):
    await asyncio.get_running_loop().run_in_executor(ThreadPoolExecutor(1), work)


async def through_wait_for(work, run):
    await asyncio.wait_for(asyncio.to_thread(work), 60 if run.attempt > 1 else 0.2)


def in_a_plain_handler(work, run):
    work()


def from_a_lambda(work, run):
    return asyncio.to_thread(work)


WAYS = [in_a_plain_handler, from_a_lambda, through_to_thread, through_a_task, through_an_executor, through_wait_for]


def schedule(client, name):
    client.schedule_job(**due(name, handler=name, timeout=TIMEOUT, overlap="queue_one"))


def test_no_worker_gets_the_job_while_its_thread_runs(client):
    works = {way.__name__: Overlap() for way in WAYS}
    handlers = {way.__name__: functools.partial(way, works[way.__name__]) for way in WAYS}
    for name in ("one", "two"):
        client.work(handlers, name=name)
    for name in works:
        schedule(client, name)
    until(lambda: all(work.started for work in works.values()))
    # Long enough for a server that had timed them out to deliver them again.
    time.sleep(2.5 * TIMEOUT)
    for work in works.values():
        work.gate.set()
    stories = {name: (outcomes(client, name), work.most) for name, work in works.items()}
    expected = {name: (["timed_out", "succeeded"], 1) for name in works}
    assert stories == {**expected, "through_wait_for": (["failed", "succeeded"], 1)}


@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_the_applications_loop_keeps_its_own_executor(loop):
    work, names = Overlap(), []

    async def handler(run):
        names.append(await asyncio.to_thread(lambda: threading.current_thread().name))
        thread = asyncio.create_task(asyncio.to_thread(work))
        while not work.started:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        thread.cancel()

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(thread_name_prefix="own"))
        outcome = asyncio.create_task(run_handler_async(handler))
        await asyncio.to_thread(until, lambda: work.started)
        assert not (await asyncio.wait([outcome], timeout=0.1))[0]
        work.gate.set()
        assert (await outcome).status == "succeeded"

    pytest.importorskip(loop).run(main())
    assert names[0].startswith("own")


def test_one_worker_keeps_them_apart_even_when_its_heartbeats_do_not_arrive(client, monkeypatch):
    monkeypatch.setattr(Heartbeats, "add", lambda *_, **__: None)
    work = Overlap()
    client.work({"act": work})
    client.schedule_job(**due("a", timeout=0.5))
    until(lambda: [run for run in client.list_runs() if len(run.attempts) > 2])
    assert work.started == 1
    work.gate.set()
    assert (ended(client, "a").state, work.most) == ("succeeded", 1)


def test_the_turn_is_given_up_after_the_overtime(client, caplog):
    work = Overlap()
    client.work({"act": lambda run: run.attempt == 1 and work()}, overtime=0.1)
    client.schedule_job(**due("a", timeout=0.5))
    assert (outcomes(client, "a")[0], ended(client, "a").state, work.running) == ("timed_out", "succeeded", 1)
    assert "attempt 1 was still running after its timeout and the worker's overtime" in caplog.text
    work.gate.set()


def test_an_async_handler_is_cancelled_at_its_timeout(client):
    client.work({"act": lambda run: asyncio.sleep(600)})
    client.schedule_job(**due("a", timeout=0.2, retry={"max_attempts": 1}))
    assert outcomes(client, "a") == ["timed_out"]

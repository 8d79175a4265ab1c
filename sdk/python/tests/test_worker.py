import asyncio
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from support import PATIENCE, dead_address, due, ended, outcomes, until

import detent


def test_an_embedded_worker_leaves_the_signal_handlers_alone(client, async_client):
    def handlers():
        return [signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)]

    async def main():
        before = handlers()
        async with async_client, async_client.work({"act": print}) as worker:
            await worker.ready(PATIENCE)
            with client.work({"act": print}) as other:
                other.ready(PATIENCE)
                assert handlers() == before
                assert [worker.is_connected, other.is_connected] == [True, True]
        assert not worker.is_connected

    asyncio.run(main())


def test_run_until_signal_stops_on_sigterm_and_puts_the_handlers_back(client):
    before = signal.getsignal(signal.SIGTERM)

    def act(run):
        until(lambda: signal.getsignal(signal.SIGTERM) != before)
        os.kill(os.getpid(), signal.SIGTERM)

    client.schedule_job(**due("a"))
    client.work({"act": act}).run_until_signal()
    assert signal.getsignal(signal.SIGTERM) == before
    assert outcomes(client, "a") == ["succeeded"]


def test_a_stopping_worker_cancels_an_async_handler_and_hands_its_run_back(client, async_client):
    async def main():
        started = asyncio.Event()

        async def act(run):
            started.set()
            try:
                await asyncio.sleep(600)
            except asyncio.CancelledError:
                await async_client.schedule_job(**due("from-the-handler", handler="other"))
                run.set_data({"page": 2})

        async with async_client:
            async_client.work({"act": act}, grace=0)
            await async_client.schedule_job(**due("a", retry={"max_attempts": 1}))
            await started.wait()

    asyncio.run(main())
    client.work({"act": lambda run: run.log(run.data)})
    attempts = [(attempt.outcome, attempt.output) for attempt in ended(client, "a").attempts]
    assert attempts == [("interrupted", ""), ("succeeded", "{'page': '2'}\n")]
    assert client.get_job(key="from-the-handler").job.handler == "other"


def test_a_worker_whose_loop_has_closed_takes_no_more_work(client, async_client):
    async def main():
        worker = async_client.work({"act": asyncio.sleep})
        await worker.ready(PATIENCE)
        return worker

    worker = asyncio.run(main())
    client.schedule_job(**due("a", at_most_once=True))
    until(lambda: not worker.is_connected)
    client.work({"act": lambda run: None})
    assert outcomes(client, "a") == ["succeeded"]


def test_results_and_heartbeats_go_on_while_the_applications_loop_is_blocked(client, async_client):
    gate = threading.Event()

    def act(run):
        run.log("begun")
        run.heartbeat("half")
        gate.wait(PATIENCE)

    async def main():
        async with async_client, async_client.work({"act": act}):
            client.schedule_job(**due("a"))
            (run,) = until(lambda: [run for run in client.list_runs() if run.progress == "half"])
            until(lambda: client.get_run(run_id=run.run_id).run.attempts[0].output == "begun\n")
            gate.set()
            assert outcomes(client, "a") == ["succeeded"]

    asyncio.run(main())


def test_a_worker_with_no_server_can_be_waited_for_and_stopped():
    with dead_address() as address, detent.Client(address) as client:
        worker = client.work({"act": print})
        with pytest.raises(TimeoutError):
            worker.ready(0.1)
        worker.stop()
        assert not worker.is_connected


def test_a_worker_keeps_trying_to_connect_within_the_10_s_that_its_attempts_last():
    listener = socket.create_server(("127.0.0.1", 0))
    with detent.Client(f"127.0.0.1:{listener.getsockname()[1]}") as client, listener:
        client.work({"act": print}, grace=0)
        # Left to itself, older grpcio takes 5 s for each try after the second.
        listener.settimeout(4)
        for _ in range(5):
            listener.accept()[0].close()


def test_a_refused_worker_raises_and_logs(client, caplog):
    worker = client.work({"x" * 300: print})
    for wait in (worker.ready, worker.wait):
        with pytest.raises(detent.InvalidRequestError, match="handler_length"):
            wait()
    assert "the worker has stopped" in caplog.text


def test_a_handler_continues_the_trace_that_scheduled_its_job(client, monkeypatch):
    provider = TracerProvider()
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    spans = {}

    async def note(run):
        spans[run.handler] = trace.get_current_span()

    client.work({"async": note, "lambda": lambda run: note(run)})
    for name in ("async", "lambda"):
        with provider.get_tracer("test").start_as_current_span("request") as request:
            client.schedule_job(**due(name, handler=name))
        ended(client, name)
        assert spans[name].get_span_context().trace_id == request.get_span_context().trace_id
        assert (spans[name].name, spans[name].is_recording()) == (f"handle {name}", False)


@pytest.mark.parametrize("story", ["unused", "used", "working"])
def test_a_process_may_fork(address, client, story):
    command = [sys.executable, Path(__file__).with_name("forking.py"), address, client.namespace, story]
    with subprocess.Popen(command, start_new_session=True) as program:
        try:
            assert program.wait(PATIENCE) == 0
        except subprocess.TimeoutExpired:
            os.killpg(program.pid, signal.SIGKILL)
            raise
    assert outcomes(client, "in-the-parent") == ["succeeded"]

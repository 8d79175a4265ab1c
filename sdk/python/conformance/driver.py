"""The program that the conformance suite and the benchmarks drive. test/conformance/driver.ts describes it."""

import asyncio
import os
import sys
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import pymysql

import detent

DAY = timedelta(days=1)
NAMESPACE = os.environ.get("DETENT_NAMESPACE")
SERVERS = os.environ.get("DETENT_SERVER", "")
TOKEN = os.environ.get("DETENT_TOKEN")


@dataclass
class Script:
    do: str = ""
    say: str = ""
    times: int = 1
    gate: Path = Path()
    snoozed: bool = False
    ending: str = ""


def say(*words: object) -> None:
    os.write(1, (" ".join(map(str, words)) + "\n").encode())


def act(run: detent.Run[Script]) -> None:
    script = run.data
    say("started", run.job_key.name, run.attempt, script.say)
    match script.do:
        case "fail" if run.attempt == 1:
            raise RuntimeError("boom" * script.times)
        case "give-up":
            raise detent.PermanentError("no use")
        case "end":
            run.end_job()
        case "snooze" if not script.snoozed:
            run.set_data({"snoozed": "yes"})
            run.snooze(timedelta(milliseconds=100))
        case "oversize":
            run.set_data({"large": "x" * (5 << 20)})
        case "print":
            for index in range(script.times):
                run.log("line", index, script.say)
        case "wait" | "beat":
            wait_for_gate(run)
        case "hang":
            threading.Event().wait()
    if script.ending == "throw":
        raise RuntimeError("thrown")


def wait_for_gate(run: detent.Run[Script]) -> None:
    index = 0
    try:
        while not run.data.gate.exists():
            run.log("waiting", index)
            index += 1
            run.sleep(0.1)
            if run.data.do == "beat":
                run.heartbeat("halfway")
    except detent.Interrupted:
        run.set_data({"checkpoint": "saved"})
        say("cancelled", run.job_key.name)
    else:
        say("finished", run.job_key.name)


def edit(editor: detent.Client | detent.Inbox, name: str, handler: str, seconds: str) -> None:
    at = datetime.fromtimestamp(int(seconds), UTC)
    for key in (name, f"{name}-deleted"):
        job: detent.requests.Job = {"key": key, "handler": handler, "data": {"say": "안녕 🌍"}}
        editor.schedule_job(job=job, triggers=[detent.once(at + DAY)])
        editor.reschedule_job(trigger_key=key, trigger=detent.once(at))
    editor.delete_job(key=f"{name}-deleted")


def produce(name: str, handler: str, seconds: str) -> None:
    with detent.Client(SERVERS, namespace=NAMESPACE, token=TOKEN) as client:
        edit(client, name, handler, seconds)


def inbox(name: str, handler: str, seconds: str) -> None:
    url = urlsplit(os.environ["DETENT_DATABASE"])
    with pymysql.connect(host=url.hostname, port=url.port, user=url.username, database=url.path[1:]) as connection:
        editor = detent.Inbox(connection, namespace=NAMESPACE)
        edit(editor, f"{name}-rolled-back", handler, seconds)
        connection.rollback()
        for job in ({"key": name, "handler": ""}, {"key": "", "handler": handler}):
            try:
                editor.schedule_job(job=job, triggers=[detent.once(datetime.now(UTC))])
            except detent.InvalidRequestError as error:
                say("refused", error)
        edit(editor, name, handler, seconds)
        connection.commit()


def work(handler: str, grace_ms: str = "25000") -> None:
    with detent.Client(SERVERS, namespace=NAMESPACE, token=TOKEN) as client:
        client.work({handler: act}, capacity=4, grace=int(grace_ms) / 1000).run_until_signal()


async def bench_work(handler: str, capacity: str) -> None:
    async def nothing(run: detent.Run) -> None:
        pass

    async with detent.AsyncClient(SERVERS, namespace=NAMESPACE, token=TOKEN) as client:
        await client.work({handler: nothing}, capacity=int(capacity)).run_until_signal()


async def bench_schedule(handler: str, callers: str, *counts: str) -> None:
    async def call(names, at: datetime) -> None:
        for name in names:
            job: detent.requests.Job = {"key": name, "handler": handler, "data": {"payload": "x" * 200}}
            await client.schedule_job(job=job, triggers=[detent.once(at)])

    async with detent.AsyncClient(SERVERS, namespace=NAMESPACE, token=TOKEN) as client:
        for round_number, count in enumerate(counts):
            started_at, at = time.perf_counter(), datetime.now(UTC) + DAY
            names = (f"job-{round_number}-{index}" for index in range(int(count)))
            await asyncio.gather(*(call(names, at) for _ in range(int(callers))))
            say("scheduled", count, round(1000 * (time.perf_counter() - started_at)))


COMMANDS = {
    "produce": produce,
    "inbox": inbox,
    "work": work,
    "bench-work": lambda *args: asyncio.run(bench_work(*args)),
    "bench-schedule": lambda *args: asyncio.run(bench_schedule(*args)),
}

try:
    COMMANDS[sys.argv[1]](*sys.argv[2:])
except detent.DetentError as refusal:
    sys.exit(f"{refusal.code.name}: {refusal}")

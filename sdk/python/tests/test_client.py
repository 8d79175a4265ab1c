import asyncio
import json
import shutil
import subprocess
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from support import DETENT, ENV, PATIENCE, ROOT, dead_address, due, serving, until

import detent
from detent._transport import Transport
from detent.testing import RecordingClient

SEOUL = ZoneInfo("Asia/Seoul")
AT = datetime(2099, 3, 1, 9, 0, 0, 123_000, SEOUL)


def test_times_durations_keys_and_enums_are_native_both_ways(client):
    key = detent.Key("reports", "daily")
    job = {"key": key, "handler": "h", "timeout": timedelta(minutes=10), "overlap": "queue_one", "tenant": "acme"}
    assert client.schedule_job(job=job, triggers=[detent.once(AT, priority=0)], version=2**60).outcome == "created"
    stored = client.get_job(key=("reports", "daily"))
    assert {name: getattr(stored.job, name) for name in job} == job
    assert (stored.job.version, stored.job.paused) == (2**60, None)
    (trigger,) = stored.triggers
    assert (trigger.next_fire_time, trigger.priority, trigger.state, trigger.cron) == (AT, 0, "waiting", None)

    stored.job.description = "changed"
    answer = client.schedule_job(job=stored.job, triggers=stored.triggers, replace=True, etag=stored.job.etag)
    assert (answer.outcome, client.get_job(key=key).job.description) == ("updated", "changed")


@pytest.mark.parametrize(
    "trigger",
    [
        detent.cron("0 9 * * *", SEOUL),
        detent.cron("0 9 * * *", "Asia/Seoul"),
        detent.cron("0 0 * * *", UTC),
        detent.cron("30 20 * * *", timezone(-timedelta(hours=3, minutes=30))),
        detent.every(timedelta(days=1), start_time=datetime(2099, 1, 1, tzinfo=UTC)),
        detent.recurrence("FREQ=DAILY", SEOUL, start_time=datetime(2099, 1, 1, tzinfo=UTC)),
    ],
)
def test_the_short_triggers(client, trigger):
    assert client.preview_schedule(trigger=trigger, after=AT, count=1).fire_times == [datetime(2099, 3, 2, tzinfo=UTC)]


@pytest.mark.parametrize(
    ("request_fields", "message"),
    [
        ({"triggers": [detent.once(datetime(2099, 1, 1))]}, r"^triggers\[0\].once.at: .* is naive"),  # noqa: DTZ001
        ({"triggers": [detent.once(AT), detent.every(1, end_time=AT.date())]}, r"^triggers\[1\].end_time: expected a"),
        ({"triggers": detent.once(AT)}, "^triggers: expected a list"),
        ({"triggers": [detent.once(AT, cron={})]}, "give only one of cron and once"),
        ({"job": {"handlr": "h"}}, "^job.handlr: is not a field of Job, which has key, handler"),
        ({"job": {"key": ("tasks", 42)}}, "^job.key.name: expected a string, got 42"),
        ({"job": {"timeout": "10m"}}, "^job.timeout: expected a timedelta"),
        ({"job": {"timeout": float("nan")}}, "^job.timeout: expected a timedelta"),
        ({"job": {"overlap": "never"}}, "^job.overlap: expected one of allow, skip"),
        ({"job": {"data": {"lock": threading.Lock()}}}, "^job.data: .*lock"),
        ({"job": {"data": {"path": "\udcff"}}}, "^job.data: .*surrogates"),
        ({"version": 2**63}, "^version: expected a 64-bit integer"),
        ({"replace": "no"}, "^replace: expected True or False"),
    ],
)
def test_a_bad_request_is_refused_at_the_call_with_its_path(request_fields, message):
    with dead_address() as address, pytest.raises(ValueError, match=message):
        detent.Client(address).schedule_job(**request_fields)


def test_concurrent_calls_share_a_request_and_keep_their_own_answers(client, async_client, monkeypatch):
    client.schedule_job(**due("taken"))
    methods, call = [], Transport.call
    monkeypatch.setattr(Transport, "call", lambda *args: methods.append(args[1]) or call(*args))

    async def main():
        async with async_client:
            calls = [async_client.schedule_job(**due(name, handler="h")) for name in ["taken", *map(str, range(200))]]
            return await asyncio.gather(*calls, return_exceptions=True)

    refusal, *answers = asyncio.run(main())
    assert (refusal.code, refusal.reason) == (detent.StatusCode.ALREADY_EXISTS, "JOB_EXISTS")
    assert [answer.triggers[0].key.name for answer in answers] == list(map(str, range(200)))
    assert "ScheduleJobs" in methods


def test_a_cancelled_call_is_retried_no_more(monkeypatch):
    tries, call = [], Transport.call
    monkeypatch.setattr(Transport, "call", lambda *args: tries.append(args[1]) or call(*args))

    async def main(address):
        async with detent.AsyncClient(address, retry_for=PATIENCE) as client:
            scheduling = asyncio.create_task(client.schedule_job(**due("a")))
            await asyncio.to_thread(until, lambda: tries)
            scheduling.cancel()
            await asyncio.wait([scheduling])
            with pytest.raises(detent.DetentError):
                await client.list_nodes(timeout=0.5)

    with dead_address() as address:
        asyncio.run(main(address))
    assert set(tries[tries.index("ListNodes") :]) == {"ListNodes"}


def test_lists_fetch_every_page(client, async_client):
    with ThreadPoolExecutor(5) as threads:
        list(threads.map(lambda name: client.schedule_job(**due(name)), "abcde"))

    async def names():
        async with async_client:
            return [each.job.key.name async for each in async_client.list_jobs(page_size=2)]

    assert [each.job.key.name for each in client.list_jobs(page_size=2)] == asyncio.run(names()) == list("abcde")
    assert client.call("ListJobs", page_size=2).next_page_token


def test_every_read_of_the_installation_has_an_answer(client):
    assert client.diagnose().checks
    assert client.list_nodes().nodes[0].live
    assert client.get_stats(window=timedelta(hours=1)).now.tzinfo is UTC
    client.schedule_job(**due("a"))
    assert client.explain(key="a").summary


def test_events_go_on_from_a_cursor_and_end_when_the_client_closes(client, async_client):
    client.work({"act": lambda run: None})
    client.schedule_job(job={"key": "tick", "handler": "act"}, triggers=[detent.every(0.1)])
    events = client.watch_events()
    first = next(event for event in events if event.kind == "ended")
    later = next(event for event in events if event.kind == "ended" and event.cursor != first.cursor)

    async def resume():
        async with async_client, asyncio.timeout(PATIENCE):
            async for event in async_client.watch_events(cursor=first.cursor):
                if (event.run_id, event.kind) == (later.run_id, "ended"):
                    return event
        return None

    assert asyncio.run(resume()).scheduled_time == later.scheduled_time
    client.close()
    assert all(event.job_key.name == "tick" for event in events)


def test_a_dead_address_is_passed_over_and_a_call_gives_up_in_the_end(address):
    with dead_address() as dead:
        with detent.Client(f" {dead}, http://{address}/ ") as client:
            assert client.list_nodes().nodes
        with detent.Client([dead], retry_for=0.1) as client, pytest.raises(detent.DetentError) as error:
            client.list_nodes()
        assert error.value.code is detent.StatusCode.UNAVAILABLE
        with detent.Client(dead) as client, pytest.raises(detent.DetentError):
            client.list_nodes(timeout=0.1)


@pytest.mark.parametrize(
    ("servers", "options", "message"),
    [
        ("", {}, "at least one"),
        ("localhost:port", {}, "is not host:port"),
        ("http://ada:secret@localhost/path", {}, '"http://localhost/path" is not'),
        ("http://localhost", {"tls": True}, "cleartext"),
        ("localhost", {"tls": detent.Tls(ca="ca.pem")}, "tls.ca: expected PEM text"),
        ("localhost", {"token": "two words"}, "printable"),
    ],
)
def test_bad_settings_are_refused_before_any_connection(servers, options, message):
    with pytest.raises(ValueError, match=message):
        detent.Client(servers, **options)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_mutual_tls_with_a_token(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    subprocess.run([*make.split(), "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key], check=True)
    create = [*DETENT, "token", "create", "app", "--role", "admin", "--database", f"sqlite:{tmp_path}/detent.db"]
    token = subprocess.run(create, check=True, capture_output=True, text=True, env=ENV).stdout
    tls = detent.Tls(ca=cert.read_text(), cert=cert, key=key.read_bytes())
    with serving(tmp_path, "--tls-cert", cert, "--tls-key", key, "--tls-client-ca", cert) as address:
        with detent.Client(f"https://{address}", tls=tls, token=token) as client:
            assert client.schedule_job(**due("a")).outcome == "created"
        with detent.Client(address, tls=tls) as client, pytest.raises(detent.DetentError) as error:
            client.get_job(key="a")
        assert error.value.reason == "TOKEN_MISSING"
        with detent.Client(address, tls=True, retry_for=0) as client, pytest.raises(detent.DetentError) as error:
            client.get_job(key="a")
        assert error.value.code is detent.StatusCode.UNAVAILABLE


def test_a_recording_client_checks_and_keeps_requests():
    with RecordingClient() as client:
        client.schedule_job(job={"key": "a", "data": {"id": 7}}, triggers=[detent.once(AT)])
        with pytest.raises(ValueError, match="naive"):
            client.explain(key="a", at=AT.replace(tzinfo=None))
    (call,) = client.calls
    job = {"key": ("", "a"), "data": {"id": "7"}}
    assert call.method == "ScheduleJob"
    assert call.request == {"namespace": "default", "job": job, "triggers": [{"once": {"at": AT}}]}


def test_the_package_has_the_servers_version_and_is_tested_on_its_lower_bounds():
    project = tomllib.loads((ROOT / "sdk/python/pyproject.toml").read_text())["project"]
    assert project["version"] == json.loads((ROOT / "package.json").read_text())["version"]
    oldest = (ROOT / "sdk/python/requirements/oldest.txt").read_text().splitlines()
    assert {each.replace(">=", "==") for each in project["dependencies"]} <= set(oldest)

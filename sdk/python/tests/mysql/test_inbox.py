"""The inbox on each kind of connection. test/artifacts/python.test.ts runs this, with a node on MySQL."""

import asyncio
import os
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime

import aiomysql
import django
import pymysql
import pytest
import sqlalchemy
from asgiref.sync import sync_to_async
from django.conf import settings
from django.db import connection as django_connection
from django.db import transaction
from sqlalchemy import orm
from sqlalchemy.ext import asyncio as sqlalchemy_asyncio

import detent
from detent.django import with_connections
from detent.testing import run_handler

URL = sqlalchemy.make_url(os.environ["DATABASE_URL"])
ACCOUNT = {"host": URL.host, "port": URL.port, "user": URL.username}
AT = datetime(2099, 1, 1, 9, 0, 0, 123_000, UTC)
TEXT = "안녕 🌍 100% :name %s ' \\"
JOB = {"handler": "h", "data": {"text": TEXT}, "payload": b"\0\xff", "overlap": "skip", "tenant": "acme"}

pymysql.install_as_MySQLdb()
DATABASE = {
    "ENGINE": "django.db.backends.mysql",
    "NAME": URL.database,
    "CONN_MAX_AGE": None,
    "CONN_HEALTH_CHECKS": True,
}
settings.configure(DATABASES={"default": {**DATABASE, **{name.upper(): value for name, value in ACCOUNT.items()}}})
django.setup()
engine = sqlalchemy.create_engine(URL.set(drivername="mysql+pymysql"))


def async_engine():
    return sqlalchemy_asyncio.create_async_engine(URL.set(drivername="mysql+aiomysql"), poolclass=sqlalchemy.NullPool)


@pytest.fixture
def client():
    with detent.Client(os.environ["DETENT_SERVER"], namespace=uuid.uuid4().hex) as client:
        yield client


def schedule(inbox, key):
    return inbox.schedule_job(job={"key": key, **JOB}, triggers=[detent.once(AT)])


def expect_only_the_kept(client, row_id):
    rows, deadline = [], time.monotonic() + 60
    query = sqlalchemy.text("SELECT ID, STATE FROM DETENT_INBOX WHERE SCHED_NAME = :name AND STATE <> 'PENDING'")
    while not rows and time.monotonic() < deadline:
        time.sleep(0.02)
        with engine.connect() as connection:
            rows = connection.execute(query, {"name": client.namespace}).all()
    assert rows == [(row_id, "APPLIED")]
    assert [each.job.key.name for each in client.list_jobs()] == ["kept"]
    stored = client.get_job(key="kept")
    assert {name: getattr(stored.job, name) for name in JOB} == JOB
    assert stored.triggers[0].next_fire_time == AT


CONNECTIONS = {
    "pymysql": lambda: pymysql.connect(**ACCOUNT),
    "pymysql-latin1-dicts": lambda: pymysql.connect(
        **ACCOUNT, charset="latin1", cursorclass=pymysql.cursors.DictCursor
    ),
    "connection": engine.connect,
    "raw-connection": engine.raw_connection,
    "session": orm.sessionmaker(engine),
    "scoped-session": lambda: orm.scoped_session(orm.sessionmaker(engine)),
}


@pytest.mark.parametrize("kind", CONNECTIONS)
def test_commit_and_rollback(client, kind):
    connection = CONNECTIONS[kind]()
    inbox = detent.Inbox(connection, namespace=client.namespace, schema=URL.database)
    schedule(inbox, "dropped")
    connection.rollback()
    row_id = schedule(inbox, "kept")
    connection.commit()
    connection.close()
    expect_only_the_kept(client, row_id)


async def made(value):
    return value


ASYNC_CONNECTIONS = {
    "aiomysql": lambda: aiomysql.connect(**ACCOUNT, db=URL.database),
    "connection": lambda: async_engine().connect(),
    "session": lambda: made(sqlalchemy_asyncio.AsyncSession(async_engine())),
    "scoped-session": lambda: made(
        sqlalchemy_asyncio.async_scoped_session(
            sqlalchemy_asyncio.async_sessionmaker(async_engine()), asyncio.current_task
        )
    ),
}


@pytest.mark.parametrize("kind", ASYNC_CONNECTIONS)
def test_async_commit_and_rollback(client, kind):
    async def main():
        connection = await ASYNC_CONNECTIONS[kind]()
        with pytest.raises(TypeError, match=r"needs detent\.AsyncInbox"):
            detent.Inbox(connection)
        inbox = detent.AsyncInbox(connection, namespace=client.namespace)
        await schedule(inbox, "dropped")
        await connection.rollback()
        row_id = await schedule(inbox, "kept")
        await connection.commit()
        await (connection.ensure_closed() if kind == "aiomysql" else connection.close())
        return row_id

    expect_only_the_kept(client, asyncio.run(main()))


def test_djangos_transactions_and_savepoints(client):
    inbox = detent.Inbox(django_connection, namespace=client.namespace)
    with transaction.atomic():
        with suppress(LookupError), transaction.atomic():
            schedule(inbox, "dropped")
            raise LookupError
        row_id = schedule(inbox, "kept")
    expect_only_the_kept(client, row_id)


def test_what_holds_no_transaction_is_refused():
    with pymysql.connect(**ACCOUNT) as connection:
        for wrong in (engine, async_engine(), orm.sessionmaker(engine), connection.cursor(), None):
            with pytest.raises(TypeError, match="holds your transaction"):
                detent.Inbox(wrong)
        with pytest.raises(TypeError, match=r"needs detent\.Inbox"):
            detent.AsyncInbox(connection)


@pytest.mark.parametrize(
    ("command", "fields", "message"),
    [
        ("schedule_job", {"triggers": [detent.once(AT.replace(tzinfo=None))]}, "naive"),
        ("schedule_job", {"job": {"key": "a", "handler": "h"}}, "^triggers: give at least one"),
        ("replace_group", {"group": "g", "jobs": [{"job": {"key": "a", "durable": True}}]}, r"^jobs\[0\].job.handler"),
        ("add_trigger", {"job_key": "a", "trigger": {}}, "^trigger: give one of cron, once"),
        ("add_trigger", {"job_key": "a", "trigger": detent.cron("")}, "^trigger.cron.expression: is required"),
        ("add_trigger", {"job_key": "a", "trigger": {"once": {}}}, "^trigger.once.at: is required"),
        ("delete_job", {"key": ("group", "")}, "^key.name: is required"),
        ("pause", {"target": {"group": ""}}, "^target: give one of"),
        ("resume", {}, "^target: is required"),
        ("run_job", {"key": "a", "data": {"large": "x" * (5 << 20)}}, "message_bytes"),
    ],
)
def test_an_incomplete_request_is_refused_before_the_insert(command, fields, message):
    # The schema does not exist, so an insert would fail in another way.
    with pymysql.connect(**ACCOUNT) as connection, pytest.raises(detent.InvalidRequestError, match=message):
        getattr(detent.Inbox(connection, schema="missing"), command)(**fields)


def cut_own_connection():
    with django_connection.cursor() as cursor, engine.connect() as other:
        cursor.execute("SELECT CONNECTION_ID()")
        other.exec_driver_sql(f"KILL {cursor.fetchone()[0]}")


async def cut_from_a_coroutine(run):
    await sync_to_async(cut_own_connection)()


@pytest.mark.parametrize("handler", [lambda run: cut_own_connection(), cut_from_a_coroutine])
def test_a_django_handler_gets_a_working_connection_after_its_last_one_was_cut(handler):
    wrapped = with_connections({"h": handler})["h"]
    assert [run_handler(wrapped).error for _ in range(4)] == [None] * 4

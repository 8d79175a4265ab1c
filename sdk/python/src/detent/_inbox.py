"""Edits made inside the caller's own database transaction, through the DETENT_INBOX table."""

import contextlib
import inspect
import json
from collections.abc import Mapping
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from detent._errors import InvalidRequestError
from detent._messages import build_request
from detent._methods import AsyncCommands, Commands
from detent._required import REQUIRED
from detent._values import FieldError

_MAX_REQUEST_BYTES = 4 << 20
_COLUMNS = ("SCHED_NAME", "COMMAND", "REQUEST")


class BaseInbox:
    _is_async: bool

    def __init__(self, connection: Any, *, namespace: str | None = None, schema: str | None = None) -> None:
        """Each method inserts one command, and gives its row's ID. It never commits.

        Args:
            connection: What holds your MySQL transaction: a SQLAlchemy session or connection, or a DB-API connection.
            namespace: For every request that names none. Default: "default".
            schema: The schema that holds Detent's tables. Default: the connection's own.
        """
        self._connection = connection
        self._namespace = namespace or "default"
        self._table = "`{}`.DETENT_INBOX".format(schema.replace("`", "``")) if schema else "DETENT_INBOX"
        self._is_db_api = hasattr(connection, "cursor")
        kind = type(connection).__name__
        if not hasattr(connection, "commit") or not (self._is_db_api or hasattr(connection, "execute")):
            raise TypeError(f"the inbox needs the session or connection that holds your transaction, not a {kind}")
        if inspect.iscoroutinefunction(connection.commit) != self._is_async:
            raise TypeError(f"a {kind} needs detent.{'Inbox' if self._is_async else 'AsyncInbox'}")

    def _statement(self, method: str, fields: Mapping[str, object]) -> tuple[Any, dict[str, str]]:
        """The INSERT and its values, in the form that the connection takes."""
        request = build_request(method, fields)
        try:
            _check_required(request)
        except FieldError as error:
            raise error.refusal() from None
        # The JSON is ASCII, so that the connection's character set cannot change it.
        text = json.dumps(MessageToDict(request), separators=(",", ":"))
        if len(text) > _MAX_REQUEST_BYTES:
            message = f"the request's {len(text)} bytes are over the limit message_bytes of {_MAX_REQUEST_BYTES}"
            raise InvalidRequestError(message, reason="LIMIT_EXCEEDED")
        values = dict(zip(_COLUMNS, (request.namespace or self._namespace, method, text), strict=True))
        insert = "INSERT INTO {} (" + ", ".join(_COLUMNS) + ") VALUES ({})"
        if self._is_db_api:
            return insert.format(self._table.replace("%", "%%"), ", ".join(f"%({name})s" for name in _COLUMNS)), values
        # SQLAlchemy is the caller's dependency, not the library's.
        from sqlalchemy import text as sql

        return sql(insert.format(self._table.replace(":", r"\:"), ", ".join(f":{name}" for name in _COLUMNS))), values


class Inbox(BaseInbox, Commands):
    """Commands that take effect if, and only if, the transaction that is open on the connection commits."""

    _is_async = False

    def _insert(self, method: str, request: Mapping[str, object]) -> int:
        statement = self._statement(method, request)
        if not self._is_db_api:
            return int(self._connection.execute(*statement).lastrowid)
        with contextlib.closing(self._connection.cursor()) as cursor:
            cursor.execute(*statement)
            return int(cursor.lastrowid)


class AsyncInbox(BaseInbox, AsyncCommands):
    """Like `Inbox`, for SQLAlchemy's AsyncSession and AsyncConnection, and for aiomysql's connections."""

    _is_async = True

    async def _insert(self, method: str, request: Mapping[str, object]) -> int:
        statement = self._statement(method, request)
        if not self._is_db_api:
            return int((await self._connection.execute(*statement)).lastrowid)
        async with self._connection.cursor() as cursor:
            await cursor.execute(*statement)
            return int(cursor.lastrowid)


def _check_required(message: Any) -> None:
    """Refuses what lacks a required field. The server would too, but only after the caller had committed."""
    descriptor, present = message.DESCRIPTOR, {field.name: value for field, value in message.ListFields()}
    for name in REQUIRED.get(descriptor.full_name, ()):
        if oneof := descriptor.oneofs_by_name.get(name):
            if not getattr(message, message.WhichOneof(name) or "", None):
                raise FieldError(f"give one of {', '.join(field.name for field in oneof.fields)}")
        elif name not in present:
            raise FieldError("is required").within(f".{name}")
    if descriptor.name == "ScheduleJobRequest" and not message.triggers and not message.job.durable:
        raise FieldError("give at least one, or make the job durable").within(".triggers")
    if descriptor.name == "ResumeRequest" and "target" not in present and not message.all:
        raise FieldError("is required, unless all is set").within(".target")
    if descriptor.name == "CronSchedule" and not message.expression:
        raise FieldError("is required").within(".expression")
    for name, value in present.items():
        if not descriptor.fields_by_name[name].message_type or isinstance(value, Mapping):
            continue
        parts = {"": value} if isinstance(value, Message) else {f"[{at}]": part for at, part in enumerate(value)}
        for index, part in parts.items():
            try:
                _check_required(part)
            except FieldError as error:
                raise error.within(f".{name}{index}") from None

"""The client and worker for the Detent job scheduler."""

from grpc import StatusCode

from detent import answers, requests
from detent._channels import Tls
from detent._client import AsyncClient, Client
from detent._connection import Event
from detent._errors import DetentError, InvalidRequestError
from detent._handler_errors import Interrupted, PermanentError, RetryAfterError
from detent._handlers import Handler, typed
from detent._inbox import AsyncInbox, Inbox
from detent._run import Run
from detent._triggers import cron, every, once, recurrence
from detent._values import Key
from detent._worker import AsyncWorker, Worker

__all__ = [
    "AsyncClient",
    "AsyncInbox",
    "AsyncWorker",
    "Client",
    "DetentError",
    "Event",
    "Handler",
    "Inbox",
    "Interrupted",
    "InvalidRequestError",
    "Key",
    "PermanentError",
    "RetryAfterError",
    "Run",
    "StatusCode",
    "Tls",
    "Worker",
    "answers",
    "cron",
    "every",
    "once",
    "recurrence",
    "requests",
    "typed",
]

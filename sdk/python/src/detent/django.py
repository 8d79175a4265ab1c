"""Runs handlers in a Django project."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from asgiref.sync import sync_to_async
from django.db import close_old_connections

from detent._handlers import Handler, prepare_handler
from detent._run import Run

__all__ = ["with_connections"]


def with_connections(handlers: Mapping[str, Handler]) -> dict[str, Handler]:
    """Drops broken and expired database connections around each run, as Django does around each request.

    Without it, a thread keeps its connection for ever, and fails every run once MySQL has closed that.
    """
    return {name: _wrap(name, handler) for name, handler in handlers.items()}


def _wrap(name: str, handler: Handler) -> Handler:
    prepared = prepare_handler(name, handler)

    def plain(run: Run[Any]) -> object:
        close_old_connections()
        try:
            return prepared(run)
        finally:
            close_old_connections()

    async def awaiting(run: Run[Any]) -> object:
        # The async ORM runs its queries in the thread that sync_to_async uses.
        await sync_to_async(close_old_connections)()
        try:
            return await prepared(run)  # type: ignore[misc]
        finally:
            await sync_to_async(close_old_connections)()

    return dataclasses.replace(prepared, function=awaiting if prepared.is_async else plain)

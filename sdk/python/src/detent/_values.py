"""Single values, in the forms that callers write."""

import reprlib
from collections.abc import Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from detent._errors import InvalidRequestError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance
    from pydantic import BaseModel


class Key(NamedTuple):
    """Names a job or a trigger within a namespace."""

    group: str
    name: str


KeyLike: TypeAlias = str | tuple[str, str] | Mapping[str, str]
"""A name in the default group, a (group, name) pair, or a mapping with those two keys."""

Duration: TypeAlias = timedelta | float
"""A timedelta, or a number of seconds."""

Data: TypeAlias = "Mapping[str, object] | DataclassInstance | BaseModel"
"""A job's data: a mapping, a dataclass or a Pydantic model."""


class FieldError(Exception):
    """A value that does not fit its field. Its path grows as the error passes up through the request."""

    path = ""

    @classmethod
    def expected(cls, kind: str, value: object) -> "FieldError":
        return cls(f"expected {kind}, got {reprlib.repr(value)}")

    def within(self, step: str) -> "FieldError":
        self.path = step + self.path
        return self

    def refusal(self) -> InvalidRequestError:
        return InvalidRequestError(f"{self.path.lstrip('.')}: {self}" if self.path else str(self))


def to_timedelta(duration: object) -> timedelta:
    if isinstance(duration, int | float) and not isinstance(duration, bool) and 0 <= duration < 1e11:
        return timedelta(seconds=duration)
    if isinstance(duration, timedelta) and duration >= timedelta():
        return duration
    raise FieldError.expected("a timedelta or a number of seconds, not below zero", duration)


def to_seconds(name: str, duration: Duration) -> float:
    """Reads the option called `name`."""
    try:
        return to_timedelta(duration).total_seconds()
    except FieldError as error:
        raise error.within(name).refusal() from None


def to_utf8(text: str) -> bytes:
    """Spells out lone surrogates, as in an undecodable file name, which protobuf would refuse."""
    return text.encode(errors="backslashreplace")


def to_note(text: str) -> str:
    """An error message or a progress note, cut to a size that the server always takes."""
    return to_utf8(text[:8192]).decode()

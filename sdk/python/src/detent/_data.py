"""A job's data, between the caller's own types and the map of strings that the API carries.

Each field is one entry, so that other languages and the dashboard can read it. What JSON would write as a string is
stored as that text, None is left out, and anything else is stored as JSON.
"""

import contextlib
import json
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from detent._values import FieldError


def encode_data(data: object) -> dict[str, str]:
    try:
        fields = to_jsonable_python(dict(data) if isinstance(data, Mapping) else data, by_alias=True)
    except ValueError as error:
        raise FieldError(str(error)) from None
    if not isinstance(fields, dict):
        raise FieldError.expected("a mapping, a dataclass or a Pydantic model", data)
    entries = {name: _text_of(value) for name, value in fields.items() if value is not None}
    if len(entries) < len(fields) and not isinstance(data, Mapping):
        data_type: Any = type(data)
        decoded = to_jsonable_python(data_decoder(data_type)(entries), by_alias=True)
        for name in fields.keys() - entries.keys():
            if decoded[name] is not None:
                raise FieldError("None is left out, so the handler would get this field's default").within(f".{name}")
    return entries


def _text_of(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@cache
def data_decoder(data_type: Any) -> Callable[[Mapping[str, str]], Any]:
    """Gives a function that reads entries as `data_type`, or raises Pydantic's ValidationError."""
    adapter: TypeAdapter[Any] = TypeAdapter(data_type)

    def decode(entries: Mapping[str, str]) -> Any:
        fields: dict[str, object] = dict(entries)
        try:
            return adapter.validate_json(json.dumps(fields))
        except ValidationError as error:
            faults = _fields_at_fault(error)
        # Text stays text wherever the type takes it. Only the fields that refused are read as JSON, or as None.
        for name in faults:
            with contextlib.suppress(json.JSONDecodeError):
                fields[name] = json.loads(entries.get(name, "null"))
        try:
            return adapter.validate_json(json.dumps(fields))
        except ValidationError as error:
            faults = _fields_at_fault(error)
        # The error that is raised speaks of a missing entry as missing, and not as None.
        for name in faults - entries.keys():
            fields.pop(name, None)
        return adapter.validate_json(json.dumps(fields))

    return decode


def _fields_at_fault(error: ValidationError) -> set[str]:
    return {str(name) for fault in error.errors() for name in fault["loc"][:1]}

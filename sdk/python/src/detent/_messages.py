"""Requests from plain values, and answers to dataclasses. Both follow the contract's descriptors."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, partial
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2
from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.timestamp_pb2 import Timestamp

from detent import answers
from detent._data import encode_data
from detent._values import FieldError, Key, to_timedelta
from detent.v1 import scheduler_pb2

SERVICE = scheduler_pb2.DESCRIPTOR.services_by_name["SchedulerService"]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Codec(NamedTuple):
    """`write` turns a caller's value into what a message's constructor takes. `read` goes the other way."""

    write: Callable[[Any], Any]
    read: Callable[[Any], Any] = lambda value: value


def build_request(method: str, fields: Mapping[str, object]) -> Any:
    if method not in SERVICE.methods_by_name:
        raise FieldError.expected('a call such as "ListRuns"', method).within("method").refusal()
    return build_message(SERVICE.methods_by_name[method].input_type, fields)


def build_message(descriptor: Any, fields: Mapping[str, object]) -> Any:
    """Raises InvalidRequestError, with the field's path, for a misspelt field or a value of the wrong kind."""
    try:
        return GetMessageClass(descriptor)(**_write_message(descriptor, fields))
    except FieldError as error:
        raise error.refusal() from None


def read_answer(message: Message) -> Any:
    descriptor: Any = message.DESCRIPTOR
    answer_class, readers = _readers_of(descriptor)
    return answer_class(
        **{
            name: None if may_be_absent and not message.HasField(name) else read(getattr(message, name))
            for name, may_be_absent, read in readers
        }
    )


def read_fields(message: Any) -> dict[str, Any]:
    """The fields that are set, as nested dicts."""
    codecs, fields = _codecs_of(message.DESCRIPTOR), {}
    for field, value in message.ListFields():
        if not field.message_type or field.message_type.full_name in _NATIVE or isinstance(value, Mapping):
            fields[field.name] = codecs[field.name].read(value)
        else:
            fields[field.name] = read_fields(value) if isinstance(value, Message) else list(map(read_fields, value))
    return fields


@cache
def _readers_of(descriptor: Descriptor) -> tuple[Any, list[tuple[str, bool, Callable[[Any], Any]]]]:
    codecs = _codecs_of(descriptor)
    answer_class = getattr(answers, descriptor.full_name.removeprefix("detent.v1.").replace(".", ""))
    return answer_class, [(field.name, field.has_presence, codecs[field.name].read) for field in descriptor.fields]


def _write_message(descriptor: Descriptor, value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        if not dataclasses.is_dataclass(value):
            raise FieldError.expected(f"a dict with the fields of {descriptor.name}", value)
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    codecs, written = _codecs_of(descriptor), {}
    for name, item in value.items():
        try:
            if name not in codecs:
                raise FieldError(f"is not a field of {descriptor.name}, which has {', '.join(codecs)}")
            if item is not None:
                written[name] = codecs[name].write(item)
        except FieldError as error:
            raise error.within(f".{name}") from None
    for alternatives in _alternatives_of(descriptor):
        if len(chosen := alternatives.intersection(written)) > 1:
            raise FieldError(f"give only one of {' and '.join(sorted(chosen))}")
    return written


@cache
def _alternatives_of(descriptor: Descriptor) -> list[set[str]]:
    return [{field.name for field in oneof.fields} for oneof in descriptor.oneofs if len(oneof.fields) > 1]


@cache
def _codecs_of(descriptor: Descriptor) -> dict[str, Codec]:
    # Only the descriptor's proto says "repeated" in the same way in every supported protobuf.
    proto = descriptor_pb2.DescriptorProto()
    descriptor.CopyToProto(proto)
    lists = {field.name for field in proto.field if field.label == field.LABEL_REPEATED}
    return {field.name: _codec_of(field, field.name in lists) for field in descriptor.fields}


def _codec_of(field: FieldDescriptor, is_list: bool) -> Codec:
    message = field.message_type
    if message and message.GetOptions().map_entry:
        return Codec(write_data, dict)
    if message:
        codec = _NATIVE.get(message.full_name) or Codec(partial(_write_message, message), read_answer)
    elif field.enum_type:
        codec = _enum_codec(field.enum_type)
    else:
        codec = Codec(_write_zone if field.name == "time_zone" else _SCALARS[field.type])
    return Codec(partial(_write_list, codec.write), lambda items: list(map(codec.read, items))) if is_list else codec


def _write_list(write: Callable[[Any], Any], items: object) -> list[Any]:
    if not isinstance(items, Iterable) or isinstance(items, str | bytes | Mapping):
        raise FieldError.expected("a list", items)
    written: list[Any] = []
    try:
        for item in items:
            written.append(write(item))
    except FieldError as error:
        raise error.within(f"[{len(written)}]") from None
    return written


def _enum_codec(enum: EnumDescriptor) -> Codec:
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    names = {value.number: value.name.removeprefix(prefix).lower() for value in enum.values}
    numbers = {name: number for number, name in names.items()}

    def write(name: object) -> int:
        word = str(name).strip().upper().replace("-", "_").removeprefix(prefix).lower()
        if word not in numbers:
            raise FieldError.expected(f"one of {', '.join(list(numbers)[1:])}", name)
        return numbers[word]

    # A value added by a newer server reads as "unspecified".
    return Codec(write, lambda number: names.get(number, "unspecified"))


def _write_text(value: object) -> str:
    if not isinstance(value, str):
        raise FieldError.expected("a string", value)
    try:
        value.encode()
    except UnicodeEncodeError:
        raise FieldError.expected("text without lone surrogates", value) from None
    return value


def write_data(data: object) -> dict[str, str]:
    return {_write_text(name): _write_text(text) for name, text in encode_data(data).items()}


def _write_zone(zone: object) -> str:
    if isinstance(zone, timezone):
        return str(timezone(zone.utcoffset(None))).replace("UTC+", "GMT+").replace("UTC-", "GMT-")
    return _write_text(str(zone) if isinstance(zone, tzinfo) else zone)


def _write_time(time: object) -> dict[str, int]:
    if not isinstance(time, datetime):
        raise FieldError.expected("a datetime with a time zone", time)
    if time.utcoffset() is None:
        raise FieldError(f"the datetime {time} is naive; give it a time zone, as in datetime.now(UTC)")
    return _seconds_and_nanos(time - _EPOCH)


def _seconds_and_nanos(length: timedelta) -> dict[str, int]:
    return {"seconds": length.days * 86_400 + length.seconds, "nanos": length.microseconds * 1000}


def read_duration(duration: Duration | Timestamp) -> timedelta:
    return timedelta(seconds=duration.seconds, microseconds=duration.nanos // 1000)


def read_time(time: Timestamp) -> datetime:
    return _EPOCH + read_duration(time)


def read_key(key: Any) -> Key:
    return Key(key.group, key.name)


def _write_key(key: object) -> dict[str, Any]:
    if isinstance(key, str):
        key = {"name": key}
    elif isinstance(key, tuple | list) and len(key) == 2:
        key = {"group": key[0], "name": key[1]}
    elif not isinstance(key, Mapping):
        raise FieldError.expected("a name, or a (group, name) pair", key)
    return _write_message(SERVICE.file.pool.FindMessageTypeByName("detent.v1.Key"), key)


def _checked(kind: str, fits: Callable[[Any], bool], convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def write(value: object) -> Any:
        if not fits(value):
            raise FieldError.expected(kind, value)
        return convert(value)

    return write


def _integer(bits: int) -> Callable[[Any], Any]:
    limit = 2 ** (bits - 1)
    return _checked(
        f"a {bits}-bit integer",
        lambda value: isinstance(value, int) and not isinstance(value, bool) and -limit <= value < limit,
        int,
    )


_NATIVE = {
    "google.protobuf.Timestamp": Codec(_write_time, read_time),
    "google.protobuf.Duration": Codec(lambda value: _seconds_and_nanos(to_timedelta(value)), read_duration),
    "detent.v1.Key": Codec(_write_key, read_key),
}
_SCALARS: dict[int, Callable[[Any], Any]] = {
    FieldDescriptor.TYPE_STRING: _write_text,
    FieldDescriptor.TYPE_BYTES: _checked(
        "bytes", lambda value: isinstance(value, bytes | bytearray | memoryview), bytes
    ),
    FieldDescriptor.TYPE_BOOL: _checked("True or False", lambda value: isinstance(value, bool), bool),
    FieldDescriptor.TYPE_DOUBLE: _checked("a number", lambda value: isinstance(value, int | float), float),
    FieldDescriptor.TYPE_INT32: _integer(32),
    FieldDescriptor.TYPE_INT64: _integer(64),
}

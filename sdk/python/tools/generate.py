"""Writes the stubs, and the typed methods and messages over them, into the package directory that is given."""

import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from textwrap import fill, indent

import grpc_tools
from google.protobuf import descriptor_pb2
from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, MethodDescriptorProto
from grpc_tools import protoc

PROTO = Path(__file__).resolve().parents[3] / "proto"
HEADER = "# Generated from proto/detent/v1 by sdk/python/generate. Do not edit.\n"
PACKAGE = ".detent.v1."
Field = FieldDescriptorProto
SCALARS = {
    Field.TYPE_STRING: "str",
    Field.TYPE_BYTES: "bytes",
    Field.TYPE_BOOL: "bool",
    Field.TYPE_DOUBLE: "float",
    Field.TYPE_INT32: "int",
    Field.TYPE_INT64: "int",
}
# The types that have a Python form of their own, as (given, answered).
NATIVE = {
    ".google.protobuf.Timestamp": ("datetime", "datetime"),
    ".google.protobuf.Duration": ("Duration", "timedelta"),
    ".detent.v1.Key": ("KeyLike", "Key"),
}
WORKER_METHODS = {"CompleteRuns", "Heartbeat"}


class Contract:
    """The messages, enums and methods of the API, each with its comment."""

    def __init__(self, files: descriptor_pb2.FileDescriptorSet) -> None:
        self.messages: dict[str, DescriptorProto] = {}
        self.enums: dict[str, list[str]] = {}
        self.methods: list[MethodDescriptorProto] = []
        self.comments: dict[str, str] = {}
        for file in files.file:
            comments = {tuple(at.path): " ".join(at.leading_comments.split()) for at in file.source_code_info.location}
            for index, message in enumerate(file.message_type):
                self._add_message(PACKAGE + message.name, message, (4, index), comments)
            for enum in file.enum_type:
                self.enums[PACKAGE + enum.name] = [value.name for value in enum.value]
            for service in file.service:
                for index, method in enumerate(service.method):
                    self.comments[method.name] = comments[6, 0, 2, index]
                    if not method.server_streaming and method.name not in WORKER_METHODS:
                        self.methods.append(method)

    def _add_message(
        self, name: str, message: DescriptorProto, path: tuple[int, ...], comments: dict[tuple[int, ...], str]
    ) -> None:
        self.messages[name] = message
        self.comments[name] = comments.get(path, "")
        for index, field in enumerate(message.field):
            self.comments[f"{name}.{field.name}"] = comments.get((*path, 2, index), "")
        for index, oneof in enumerate(message.oneof_decl):
            self.comments[f"{name}.{oneof.name}"] = comments.get((*path, 8, index), "")
        for enum in message.enum_type:
            self.enums[f"{name}.{enum.name}"] = [value.name for value in enum.value]
        for index, nested in enumerate(message.nested_type):
            self._add_message(f"{name}.{nested.name}", nested, (*path, 3, index), comments)

    def reachable(self, roots: list[str]) -> list[str]:
        found = list(roots)
        for name in found:
            for field in self.messages[name].field:
                if field.type_name in self.messages and field.type_name not in (*found, *NATIVE):
                    found.append(field.type_name)
        return sorted(name for name in found if not self.messages[name].options.map_entry)

    def is_required(self, message: str, part: str) -> bool:
        return bool(re.match(r"Required(?!, unless)", self.comments[f"{message}.{part}"]))

    def is_map(self, field: Field) -> bool:
        return field.type_name in self.messages and self.messages[field.type_name].options.map_entry


def class_name(proto_name: str) -> str:
    return proto_name.removeprefix(PACKAGE).replace(".", "")


def snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def docstring(text: str) -> str:
    return fill(f'"""{text} """', 108, break_on_hyphens=False) + "\n" if text else ""


def answered_type(contract: Contract, message: str, field: Field) -> str:
    if contract.is_map(field):
        return "dict[str, str]"
    single = NATIVE[field.type_name][1] if field.type_name in NATIVE else class_name(field.type_name)
    single = single or SCALARS[field.type]
    if field.label == Field.LABEL_REPEATED:
        return f"list[{single}]"
    is_subject = message.endswith("Response") and field.number == 1
    if contract.is_required(message, field.name) or is_subject:
        return single
    return f"{single} | None" if field.type == Field.TYPE_MESSAGE or field.HasField("oneof_index") else single


def given_type(contract: Contract, field: Field, answers: list[str]) -> str:
    name = class_name(field.type_name)
    if contract.is_map(field):
        single = "Data"
    elif field.type_name in NATIVE:
        single = NATIVE[field.type_name][0]
    elif field.type == Field.TYPE_ENUM:
        single = f"answers.{name}"
    elif field.type == Field.TYPE_MESSAGE:
        single = f"{name} | answers.{name}" if field.type_name in answers else name
    else:
        single = "str | tzinfo" if field.name == "time_zone" else SCALARS[field.type]
    is_list = field.label == Field.LABEL_REPEATED and not contract.is_map(field)
    return f"Iterable[{single}] | None" if is_list else f"{single} | None"


def class_text(contract: Contract, name: str, opening: str, types: dict[str, str]) -> str:
    body = docstring(contract.comments[name])
    for field, annotation in types.items():
        body += f"{field}: {annotation}\n{docstring(contract.comments[f'{name}.{field}'])}"
    return f"{opening}:\n{indent(body or 'pass', '    ')}\n"


def answers_module(contract: Contract, answers: list[str]) -> Iterator[str]:
    yield '"""What the API answers, with native times, durations and keys."""'
    yield "from __future__ import annotations"
    yield "from dataclasses import dataclass\nfrom datetime import datetime, timedelta\nfrom typing import Literal"
    yield "from detent._values import Key"
    for name, values in contract.enums.items():
        prefix = values[0].removesuffix("UNSPECIFIED")
        yield f"{class_name(name)} = Literal{[value.removeprefix(prefix).lower() for value in values]}"
    for name in answers:
        types = {field.name: answered_type(contract, name, field) for field in contract.messages[name].field}
        yield class_text(contract, name, f"@dataclass(kw_only=True)\nclass {class_name(name)}", types)


def requests_module(contract: Contract, requests: list[str], answers: list[str]) -> Iterator[str]:
    yield '"""The fields that each request takes. None stands for a field that is left out."""'
    yield "from __future__ import annotations"
    yield "from collections.abc import Iterable\nfrom datetime import datetime, tzinfo\nfrom typing import TypedDict"
    yield "from detent import answers\nfrom detent._values import Data, Duration, KeyLike"
    for name in requests:
        types = {field.name: given_type(contract, field, answers) for field in contract.messages[name].field}
        yield class_text(contract, name, f"class {class_name(name)}(TypedDict, total=False)", types)


def required_module(contract: Contract, requests: list[str]) -> Iterator[str]:
    yield '"""For each message, the fields and the oneofs that the contract calls required."""'
    table = {}
    for name in requests:
        message = contract.messages[name]
        parts = [field.name for field in message.field] + [oneof.name for oneof in message.oneof_decl]
        if required := [part for part in parts if contract.is_required(name, part)]:
            table[name[1:]] = required
    yield f"REQUIRED = {table}"


def method_text(contract: Contract, method: MethodDescriptorProto, options: str, prefix: str, ending: str) -> str:
    returned, statement = ending.split(":", 1)
    request = f"**request: Unpack[requests.{class_name(method.input_type)}]"
    body = indent(docstring(contract.comments[method.name]) + "return" + statement, "    ")
    return indent(f"{prefix}def {snake_case(method.name)}(self, {options}{request}) -> {returned}:\n{body}\n", "    ")


def methods_module(contract: Contract) -> Iterator[str]:
    yield '"""A typed method for each call. Each only names its call, and the class that inherits it does the work."""'
    yield "from __future__ import annotations"
    yield (
        "from abc import ABC, abstractmethod\nfrom collections.abc import AsyncIterator, Iterator, Mapping\n"
        "from typing import Any, Unpack, cast"
    )
    yield "from detent import answers, requests\nfrom detent._values import Duration"
    commands = {field.type_name for field in contract.messages[PACKAGE + "InboxCommand"].field}
    given = "self, method: str, request: Mapping[str, object]"
    timeout = "*, timeout: Duration | None = None, "
    for kind, prefix, wait in (("", "", ""), ("Async", "async ", "await ")):
        yield f"class {kind}Calls(ABC):"
        yield f"    @abstractmethod\n    {prefix}def _call({given}, timeout: Duration | None) -> Any: ..."
        yield f"    @abstractmethod\n    def _list({given}, timeout: Duration | None) -> {kind}Iterator[Any]: ..."
        for method in contract.methods:
            fields, arguments = contract.messages[method.output_type].field, f'"{method.name}", request, timeout'
            if any(field.name == "next_page_token" for field in fields):
                ending = f"{kind}Iterator[answers.{class_name(fields[0].type_name)}]: self._list({arguments})"
                yield method_text(contract, method, timeout, "", ending)
            else:
                answer = f"answers.{class_name(method.output_type)}"
                ending = f"{answer}: cast({answer}, {wait}self._call({arguments}))"
                yield method_text(contract, method, timeout, prefix, ending)
        yield f"class {kind}Commands(ABC):"
        yield f"    @abstractmethod\n    {prefix}def _insert({given}) -> int: ..."
        for method in contract.methods:
            if method.input_type in commands:
                yield method_text(contract, method, "", prefix, f'int: {wait}self._insert("{method.name}", request)')


def compile_protos(package: Path) -> descriptor_pb2.FileDescriptorSet:
    includes = [f"-I{PROTO}", f"-I{Path(grpc_tools.__file__).parent / '_proto'}"]
    sources = sorted(map(str, PROTO.glob("detent/v1/*.proto")))
    with tempfile.NamedTemporaryFile() as descriptors:
        outputs = [f"--python_out={package.parent}", f"--pyi_out={package.parent}"]
        outputs += ["--include_source_info", f"--descriptor_set_out={descriptors.name}"]
        service = [f"--grpc_python_out={package.parent}", str(PROTO / "detent/v1/scheduler.proto")]
        if protoc.main(["protoc", *includes, *outputs, *sources]) or protoc.main(["protoc", *includes, *service]):
            sys.exit("protoc failed")
        (package / "v1/__init__.py").write_text(HEADER)
        return descriptor_pb2.FileDescriptorSet.FromString(Path(descriptors.name).read_bytes())


def main(package: Path) -> None:
    contract = Contract(compile_protos(package))
    requests = contract.reachable([method.input_type for method in contract.methods])
    answers = contract.reachable([PACKAGE + "Event", *(method.output_type for method in contract.methods)])
    modules = {
        "answers.py": answers_module(contract, answers),
        "requests.py": requests_module(contract, requests, answers),
        "_required.py": required_module(contract, [PACKAGE + "Key", *requests]),
        "_methods.py": methods_module(contract),
    }
    for name, parts in modules.items():
        (package / name).write_text(HEADER + "\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

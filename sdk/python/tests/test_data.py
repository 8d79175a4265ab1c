import enum
import random
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Literal

import pydantic
import pytest

import detent
from detent._output import Output
from detent.testing import run_handler

TEXTS = ["", "null", "42", "007", "true", '"quoted"', "[1]", "{}", " padded ", "안녕 🌍", "a\nb", "NaN", "\0"]


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2


@dataclass
class Line:
    name: str
    count: int


@dataclass
class Everything:
    text: str
    maybe_text: str | None
    number: int
    maybe_number: int | None
    ratio: float
    flag: bool
    level: Literal[1, 2]
    size: Size
    at: datetime
    length: timedelta
    price: Decimal
    id: uuid.UUID
    line: Line
    lines: list[Line]
    pair: tuple[str, int]
    labels: dict[str, str] = field(default_factory=dict)


class Strict(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(strict=True)
    task_id: int = pydantic.Field(alias="taskId")
    at: datetime


def delivered(data_type, data):
    runs = []
    outcome = run_handler(detent.typed(data_type, runs.append), data)
    assert outcome.error is None
    return runs[0]


def test_any_value_reaches_its_handler_unchanged():
    dice = random.Random(18)
    for _ in range(200):
        text = lambda: dice.choice(TEXTS)  # noqa: E731
        value = Everything(
            text=text(),
            maybe_text=dice.choice([None, text()]),
            number=dice.randint(-(2**62), 2**62),
            maybe_number=dice.choice([None, 0]),
            ratio=dice.random() * 10 ** dice.randint(-30, 30),
            flag=dice.random() < 0.5,
            level=dice.choice([1, 2]),
            size=dice.choice(list(Size)),
            at=datetime.fromtimestamp(dice.randint(0, 2**32), UTC),
            length=timedelta(milliseconds=dice.randint(0, 10**9)),
            price=Decimal(dice.randint(0, 10**6)) / 100,
            id=uuid.UUID(int=dice.getrandbits(128)),
            line=Line(text(), 1),
            lines=[Line(text(), count) for count in range(dice.randint(0, 2))],
            pair=(text(), 2),
            labels={text(): text()},
        )
        assert delivered(Everything, value).data == value


def test_each_field_is_an_entry_that_other_languages_can_read():
    value = Strict(taskId=42, at=datetime(2099, 1, 1, tzinfo=UTC))
    run = delivered(Strict, value)
    assert (run.data, run.raw_data) == (value, {"taskId": "42", "at": "2099-01-01T00:00:00Z"})
    assert delivered(Line, {"name": "42", "count": "42", "extra": "x"}).data == Line("42", 42)


def test_a_missing_field_is_reported_as_missing():
    error = run_handler(detent.typed(Line, print), {"count": 1}).error
    assert [(fault["loc"], fault["type"]) for fault in error.errors()] == [(("name",), "missing")]


def test_a_none_that_would_arrive_as_a_default_is_refused():
    @dataclass
    class Limited:
        limit: int | None = 5

    with pytest.raises(ValueError, match=r"data\.limit: None is left out"):
        run_handler(print, Limited(None))


def test_output_keeps_both_ends_at_their_offsets():
    dice = random.Random(18)
    for _ in range(50):
        output, written, received = Output(), b"", {}
        for _ in range(dice.randint(1, 8)):
            data = dice.randbytes(dice.choice([1, 100, 20_000, 70_000]))
            output.write(data)
            written += data
            if dice.random() < 0.5:
                chunks = output.unsent()
                received.update((chunk.offset, chunk.data) for chunk in chunks)
                output.mark_taken(chunks[-1])
        received.update((chunk.offset, chunk.data) for chunk in output.unsent())
        assert all(written[offset : offset + len(data)] == data for offset, data in received.items())
        joined = b"".join(received.values())
        assert (joined[:32768], joined[-32768:]) == (written[:32768], written[-32768:])
        assert len(joined) <= len(written)

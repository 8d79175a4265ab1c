from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CalendarUnit(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CALENDAR_UNIT_UNSPECIFIED: _ClassVar[CalendarUnit]
    CALENDAR_UNIT_SECOND: _ClassVar[CalendarUnit]
    CALENDAR_UNIT_MINUTE: _ClassVar[CalendarUnit]
    CALENDAR_UNIT_HOUR: _ClassVar[CalendarUnit]
    CALENDAR_UNIT_DAY: _ClassVar[CalendarUnit]
    CALENDAR_UNIT_WEEK: _ClassVar[CalendarUnit]
    CALENDAR_UNIT_MONTH: _ClassVar[CalendarUnit]
    CALENDAR_UNIT_YEAR: _ClassVar[CalendarUnit]

class DayOfWeek(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DAY_OF_WEEK_UNSPECIFIED: _ClassVar[DayOfWeek]
    DAY_OF_WEEK_MONDAY: _ClassVar[DayOfWeek]
    DAY_OF_WEEK_TUESDAY: _ClassVar[DayOfWeek]
    DAY_OF_WEEK_WEDNESDAY: _ClassVar[DayOfWeek]
    DAY_OF_WEEK_THURSDAY: _ClassVar[DayOfWeek]
    DAY_OF_WEEK_FRIDAY: _ClassVar[DayOfWeek]
    DAY_OF_WEEK_SATURDAY: _ClassVar[DayOfWeek]
    DAY_OF_WEEK_SUNDAY: _ClassVar[DayOfWeek]

class MisfirePolicy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MISFIRE_POLICY_UNSPECIFIED: _ClassVar[MisfirePolicy]
    MISFIRE_POLICY_FIRE_ONCE: _ClassVar[MisfirePolicy]
    MISFIRE_POLICY_SKIP: _ClassVar[MisfirePolicy]
    MISFIRE_POLICY_CATCH_UP: _ClassVar[MisfirePolicy]
    MISFIRE_POLICY_NOW_WITH_EXISTING_COUNT: _ClassVar[MisfirePolicy]
    MISFIRE_POLICY_NOW_WITH_REMAINING_COUNT: _ClassVar[MisfirePolicy]
    MISFIRE_POLICY_NEXT_WITH_EXISTING_COUNT: _ClassVar[MisfirePolicy]
    MISFIRE_POLICY_NEXT_WITH_REMAINING_COUNT: _ClassVar[MisfirePolicy]
CALENDAR_UNIT_UNSPECIFIED: CalendarUnit
CALENDAR_UNIT_SECOND: CalendarUnit
CALENDAR_UNIT_MINUTE: CalendarUnit
CALENDAR_UNIT_HOUR: CalendarUnit
CALENDAR_UNIT_DAY: CalendarUnit
CALENDAR_UNIT_WEEK: CalendarUnit
CALENDAR_UNIT_MONTH: CalendarUnit
CALENDAR_UNIT_YEAR: CalendarUnit
DAY_OF_WEEK_UNSPECIFIED: DayOfWeek
DAY_OF_WEEK_MONDAY: DayOfWeek
DAY_OF_WEEK_TUESDAY: DayOfWeek
DAY_OF_WEEK_WEDNESDAY: DayOfWeek
DAY_OF_WEEK_THURSDAY: DayOfWeek
DAY_OF_WEEK_FRIDAY: DayOfWeek
DAY_OF_WEEK_SATURDAY: DayOfWeek
DAY_OF_WEEK_SUNDAY: DayOfWeek
MISFIRE_POLICY_UNSPECIFIED: MisfirePolicy
MISFIRE_POLICY_FIRE_ONCE: MisfirePolicy
MISFIRE_POLICY_SKIP: MisfirePolicy
MISFIRE_POLICY_CATCH_UP: MisfirePolicy
MISFIRE_POLICY_NOW_WITH_EXISTING_COUNT: MisfirePolicy
MISFIRE_POLICY_NOW_WITH_REMAINING_COUNT: MisfirePolicy
MISFIRE_POLICY_NEXT_WITH_EXISTING_COUNT: MisfirePolicy
MISFIRE_POLICY_NEXT_WITH_REMAINING_COUNT: MisfirePolicy

class OnceSchedule(_message.Message):
    __slots__ = ("at",)
    AT_FIELD_NUMBER: _ClassVar[int]
    at: _timestamp_pb2.Timestamp
    def __init__(self, at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class IntervalSchedule(_message.Message):
    __slots__ = ("every", "repeat_count")
    EVERY_FIELD_NUMBER: _ClassVar[int]
    REPEAT_COUNT_FIELD_NUMBER: _ClassVar[int]
    every: _duration_pb2.Duration
    repeat_count: int
    def __init__(self, every: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., repeat_count: _Optional[int] = ...) -> None: ...

class CronSchedule(_message.Message):
    __slots__ = ("expression", "time_zone")
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    TIME_ZONE_FIELD_NUMBER: _ClassVar[int]
    expression: str
    time_zone: str
    def __init__(self, expression: _Optional[str] = ..., time_zone: _Optional[str] = ...) -> None: ...

class CalendarIntervalSchedule(_message.Message):
    __slots__ = ("every", "unit", "time_zone", "drift_with_daylight_saving", "skip_day_if_hour_does_not_exist")
    EVERY_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    TIME_ZONE_FIELD_NUMBER: _ClassVar[int]
    DRIFT_WITH_DAYLIGHT_SAVING_FIELD_NUMBER: _ClassVar[int]
    SKIP_DAY_IF_HOUR_DOES_NOT_EXIST_FIELD_NUMBER: _ClassVar[int]
    every: int
    unit: CalendarUnit
    time_zone: str
    drift_with_daylight_saving: bool
    skip_day_if_hour_does_not_exist: bool
    def __init__(self, every: _Optional[int] = ..., unit: _Optional[_Union[CalendarUnit, str]] = ..., time_zone: _Optional[str] = ..., drift_with_daylight_saving: bool = ..., skip_day_if_hour_does_not_exist: bool = ...) -> None: ...

class DailyWindowSchedule(_message.Message):
    __slots__ = ("every", "start_time_of_day", "end_time_of_day", "days_of_week", "time_zone", "repeat_count")
    EVERY_FIELD_NUMBER: _ClassVar[int]
    START_TIME_OF_DAY_FIELD_NUMBER: _ClassVar[int]
    END_TIME_OF_DAY_FIELD_NUMBER: _ClassVar[int]
    DAYS_OF_WEEK_FIELD_NUMBER: _ClassVar[int]
    TIME_ZONE_FIELD_NUMBER: _ClassVar[int]
    REPEAT_COUNT_FIELD_NUMBER: _ClassVar[int]
    every: _duration_pb2.Duration
    start_time_of_day: str
    end_time_of_day: str
    days_of_week: _containers.RepeatedScalarFieldContainer[DayOfWeek]
    time_zone: str
    repeat_count: int
    def __init__(self, every: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., start_time_of_day: _Optional[str] = ..., end_time_of_day: _Optional[str] = ..., days_of_week: _Optional[_Iterable[_Union[DayOfWeek, str]]] = ..., time_zone: _Optional[str] = ..., repeat_count: _Optional[int] = ...) -> None: ...

class RecurrenceSchedule(_message.Message):
    __slots__ = ("rule", "time_zone")
    RULE_FIELD_NUMBER: _ClassVar[int]
    TIME_ZONE_FIELD_NUMBER: _ClassVar[int]
    rule: str
    time_zone: str
    def __init__(self, rule: _Optional[str] = ..., time_zone: _Optional[str] = ...) -> None: ...

class Misfire(_message.Message):
    __slots__ = ("policy", "threshold", "catch_up_window")
    POLICY_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    CATCH_UP_WINDOW_FIELD_NUMBER: _ClassVar[int]
    policy: MisfirePolicy
    threshold: _duration_pb2.Duration
    catch_up_window: _duration_pb2.Duration
    def __init__(self, policy: _Optional[_Union[MisfirePolicy, str]] = ..., threshold: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., catch_up_window: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class Calendar(_message.Message):
    __slots__ = ("name", "description", "time_zone", "base", "holiday", "annual", "weekly", "monthly", "daily", "cron")
    class Holiday(_message.Message):
        __slots__ = ("dates",)
        DATES_FIELD_NUMBER: _ClassVar[int]
        dates: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, dates: _Optional[_Iterable[str]] = ...) -> None: ...
    class Annual(_message.Message):
        __slots__ = ("month_days",)
        MONTH_DAYS_FIELD_NUMBER: _ClassVar[int]
        month_days: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, month_days: _Optional[_Iterable[str]] = ...) -> None: ...
    class Weekly(_message.Message):
        __slots__ = ("days_of_week",)
        DAYS_OF_WEEK_FIELD_NUMBER: _ClassVar[int]
        days_of_week: _containers.RepeatedScalarFieldContainer[DayOfWeek]
        def __init__(self, days_of_week: _Optional[_Iterable[_Union[DayOfWeek, str]]] = ...) -> None: ...
    class Monthly(_message.Message):
        __slots__ = ("days_of_month",)
        DAYS_OF_MONTH_FIELD_NUMBER: _ClassVar[int]
        days_of_month: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, days_of_month: _Optional[_Iterable[int]] = ...) -> None: ...
    class Daily(_message.Message):
        __slots__ = ("start_time_of_day", "end_time_of_day", "invert")
        START_TIME_OF_DAY_FIELD_NUMBER: _ClassVar[int]
        END_TIME_OF_DAY_FIELD_NUMBER: _ClassVar[int]
        INVERT_FIELD_NUMBER: _ClassVar[int]
        start_time_of_day: str
        end_time_of_day: str
        invert: bool
        def __init__(self, start_time_of_day: _Optional[str] = ..., end_time_of_day: _Optional[str] = ..., invert: bool = ...) -> None: ...
    class Cron(_message.Message):
        __slots__ = ("expression",)
        EXPRESSION_FIELD_NUMBER: _ClassVar[int]
        expression: str
        def __init__(self, expression: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    TIME_ZONE_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    HOLIDAY_FIELD_NUMBER: _ClassVar[int]
    ANNUAL_FIELD_NUMBER: _ClassVar[int]
    WEEKLY_FIELD_NUMBER: _ClassVar[int]
    MONTHLY_FIELD_NUMBER: _ClassVar[int]
    DAILY_FIELD_NUMBER: _ClassVar[int]
    CRON_FIELD_NUMBER: _ClassVar[int]
    name: str
    description: str
    time_zone: str
    base: str
    holiday: Calendar.Holiday
    annual: Calendar.Annual
    weekly: Calendar.Weekly
    monthly: Calendar.Monthly
    daily: Calendar.Daily
    cron: Calendar.Cron
    def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ..., time_zone: _Optional[str] = ..., base: _Optional[str] = ..., holiday: _Optional[_Union[Calendar.Holiday, _Mapping]] = ..., annual: _Optional[_Union[Calendar.Annual, _Mapping]] = ..., weekly: _Optional[_Union[Calendar.Weekly, _Mapping]] = ..., monthly: _Optional[_Union[Calendar.Monthly, _Mapping]] = ..., daily: _Optional[_Union[Calendar.Daily, _Mapping]] = ..., cron: _Optional[_Union[Calendar.Cron, _Mapping]] = ...) -> None: ...

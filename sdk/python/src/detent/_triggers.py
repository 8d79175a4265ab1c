"""Short forms of the everyday triggers. Each also takes any other field of a trigger, such as `key` or `data`."""

from datetime import datetime, tzinfo
from typing import Unpack

from detent._values import Duration
from detent.requests import Trigger


def once(at: datetime, /, **trigger: Unpack[Trigger]) -> Trigger:
    """Fires at a time, or at once if that is past."""
    return {"once": {"at": at}, **trigger}


def every(interval: Duration, /, **trigger: Unpack[Trigger]) -> Trigger:
    """Fires at `start_time`, which is now by default, and then after each interval."""
    return {"interval": {"every": interval}, **trigger}


def cron(expression: str, /, time_zone: str | tzinfo = "", **trigger: Unpack[Trigger]) -> Trigger:
    """Fires whenever the zone's wall clock matches a Unix or Quartz cron expression."""
    return {"cron": {"expression": expression, "time_zone": time_zone}, **trigger}


def recurrence(rule: str, /, time_zone: str | tzinfo = "", **trigger: Unpack[Trigger]) -> Trigger:
    """Fires at the occurrences of an iCalendar rule, such as "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,WE"."""
    return {"recurrence": {"rule": rule, "time_zone": time_zone}, **trigger}

"""Prints random recurrence rules with python-dateutil's answers, in the form of rrule-random.jsonl.

usage: python3 rrule-random.py ROWS SEED
"""

import datetime
import json
import random
import sys
import types
from datetime import timedelta, timezone
from zoneinfo import ZoneInfo

from dateutil import rrule

ZONES = ["UTC", "America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu"]
DAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]
# How far after its start a rule of each frequency is asked about, in days. dateutil walks all the way there.
REACH = {"YEARLY": 9000, "MONTHLY": 4000, "WEEKLY": 1500, "DAILY": 800, "HOURLY": 60, "MINUTELY": 2, "SECONDLY": 0.03}
BASIC = "%Y%m%dT%H%M%S"

# dateutil looks for a rule's next time until MAXYEAR, so each row sets that to a year of its own.
rrule.datetime = types.SimpleNamespace(**vars(datetime))
rebuild = rrule._iterinfo.rebuild


def rebuild_with_iso_weeks(info, year, month):
    """dateutil may miscount last year's weeks: it puts 2 January 2039 in week 53, which 2038 does not have."""
    rebuild(info, year, month)
    wanted = info.rrule._byweekno
    for index in range(3) if wanted and info.rrule._wkst == 0 else []:
        week_year, week, _ = datetime.date(year, 1, index + 1).isocalendar()
        if week_year < year:
            info.wnomask[index] = week in wanted or -1 in wanted


rrule._iterinfo.rebuild = rebuild_with_iso_weeks


def some(low, high, signed=False, most=4):
    values = random.sample(range(low, high + 1), random.randint(1, min(most, high - low + 1)))
    return ",".join(str(-value if signed and random.random() < 0.4 else value) for value in values)


def chance(share):
    return random.random() < share


def random_parts(freq):
    is_short = freq in ("HOURLY", "MINUTELY", "SECONDLY")
    parts = {"FREQ": freq}
    if chance(0.5):
        parts["INTERVAL"] = random.choice([2, 3, 4, 5, 7, 13] + ([20, 25, 45, 90, 100] if is_short else []))
    if chance(0.25) and freq != "SECONDLY":
        parts["BYMONTH"] = some(1, 12, most=10 if is_short else 4)
    if freq == "YEARLY" and chance(0.35):
        parts["BYWEEKNO"] = random.choice([some(1, 51, True), "1", "-1", "53", "1,52,53", "-1,-2,2"])
    if (freq == "YEARLY" or freq == "HOURLY") and chance(0.2):
        parts["BYYEARDAY"] = some(1, 366, True, 30)
    if freq not in ("WEEKLY", "SECONDLY") and chance(0.3):
        parts["BYMONTHDAY"] = some(1, 31, True, 12)
    if chance(0.5):
        days = random.sample(DAYS, random.randint(1, 5))
        if freq in ("YEARLY", "MONTHLY") and "BYWEEKNO" not in parts and chance(0.5):
            most = 52 if freq == "YEARLY" and "BYMONTH" not in parts else 5
            days = [some(1, most, True, 1) + day for day in days]
        parts["BYDAY"] = ",".join(days)
    if chance(0.4):
        parts["BYHOUR"] = random.choice([some(0, 23), some(0, 3)])
    for name in ("BYMINUTE", "BYSECOND"):
        if chance(0.3):
            parts[name] = some(0, 59)
    if any(name.startswith("BY") for name in parts) and chance(0.3):
        parts["BYSETPOS"] = "-1" if freq in ("MINUTELY", "SECONDLY") else some(1, random.choice([2, 3, 12]), True)
    if chance(0.4) and "53" not in parts.get("BYWEEKNO", ""):
        parts["WKST"] = random.choice(DAYS)
    return parts


def instant(wall, zone):
    """With fold=0, a time in a gap keeps the earlier offset, and a repeated time means its first pass."""
    return wall.replace(tzinfo=zone).astimezone(timezone.utc)


def change_of_offset(zone, after):
    """The reading at which the zone's clocks next change, to the hour, or None."""
    for day in (after + timedelta(days=n) for n in range(366)):
        if zone.utcoffset(day) != zone.utcoffset(day + timedelta(days=1)):
            hours = (day + timedelta(hours=n) for n in range(25))
            return next(hour for hour in hours if zone.utcoffset(hour) != zone.utcoffset(day))
    return None


def random_row():
    freq, zone = random.choice(list(REACH)), ZoneInfo(random.choice(ZONES))
    parts = random_parts(freq)
    after = datetime.datetime(2027, 1, 1) + timedelta(seconds=random.randrange(9 * 365 * 86400))
    change = change_of_offset(zone, after) if chance(0.5) else None
    if change:
        after = change - timedelta(seconds=random.randrange(random.choice([600, 7200, 90000])))
    start = after - timedelta(seconds=int(random.random() ** 2 * REACH[freq] * 86400) - 1)
    if freq == "WEEKLY" and "BYSETPOS" in parts:
        # dateutil counts the first week's positions from DTSTART, and RFC 5545 from the start of that week.
        start -= timedelta(days=(start.weekday() - DAYS.index(parts.get("WKST", "MO"))) % 7)
    if chance(0.25):
        parts["COUNT"] = random.choice([1, 5, 30, 400] + ([] if "INTERVAL" in parts and freq == "HOURLY" else [5000]))
    last_year = after.year + {"YEARLY": 60, "MONTHLY": 15, "WEEKLY": 4, "DAILY": 2}.get(freq, 1)
    rrule.datetime.MAXYEAR = last_year
    rule = ";".join(f"{name}={value}" for name, value in parts.items())

    walls, after = [], instant(after, zone)
    try:
        for wall in rrule.rrulestr(rule, dtstart=start):
            if instant(wall, zone) > after:
                walls.append(wall)
            # A later reading may be an earlier instant, but only within a gap's length.
            if len(walls) > 12 and wall - walls[11] > timedelta(hours=1):
                break
    except ValueError:
        pass  # dateutil has found that the interval never meets the BY parts.

    times = sorted({instant(wall, zone) for wall in walls})[:12]
    before = datetime.datetime(last_year, 12, 30, tzinfo=timezone.utc)
    lines = []
    if times and "COUNT" not in parts and chance(0.2):
        until = random.choice(times)
        rule += f";UNTIL={until:{BASIC}}Z"
        times = [time for time in times if time <= until]
    if times and chance(0.2):
        excluded = random.choice(walls[:12])
        lines.append(f"EXDATE;TZID={zone}:{excluded:{BASIC}}")
        times = [time for time in times if time != instant(excluded, zone)]
    if chance(0.1):
        added = after + timedelta(seconds=random.randint(1, 200000))
        lines.append(f"RDATE:{added:{BASIC}}Z")
        times = sorted({*times, added})
    text = "\n".join([f"DTSTART;TZID={zone}:{start:{BASIC}}", f"RRULE:{rule}", *lines])
    iso = "{:%Y-%m-%dT%H:%M:%SZ}".format
    return {"rule": text, "after": iso(after), "before": iso(before), "next": [iso(t) for t in times if t < before][:8]}


random.seed(int(sys.argv[2]))
for _ in range(int(sys.argv[1])):
    print(json.dumps(random_row(), separators=(",", ":")))

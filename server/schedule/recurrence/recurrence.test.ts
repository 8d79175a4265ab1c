import * as fc from "fast-check";
import { afterEach, expect, describe as group, test, vi } from "vitest";
import { begin, checkTiming, DEFAULT_MISFIRE, describe, fireTimes, ScheduleError, type Timing } from "../index.ts";
import { DAY, HOUR } from "../time.ts";
import { zoneNamed } from "../zone.ts";
import { YearTables } from "./days.ts";
import { recurrenceSlots } from "./slots.ts";
import { WINDOWS_ZONES } from "./windows-zones.ts";

const NOW = Date.parse("2030-01-07T10:41:27.300Z");

const timingOf = (rule: string, zone = "UTC", more?: Partial<Timing>) =>
  checkTiming({ schedule: { kind: "recurrence", rule, zone }, ...more });
const stored = (rule: string, zone?: string) => timingOf(rule, zone).schedule;

/** The first fire times of a trigger that is stored at `now`. */
function firstTimes(timing: Timing, count: number, now = NOW): string[] {
  const plan = { timing, misfire: DEFAULT_MISFIRE, calendars: [], seed: "" };
  return fireTimes(plan, begin(plan, now), 0, count).map((time) =>
    new Date(time).toISOString().replace(/(:00)?\.000Z/, ""),
  );
}

afterEach(() => vi.restoreAllMocks());

group("spellings", () => {
  test.each([
    "RRULE:FREQ=MONTHLY;BYDAY=2TU,4TU",
    "rrule:freq=monthly;byday=2tu,4tu",
    "\uFEFF  RRULE : FREQ = MONTHLY ; BYDAY = 2TU , 4TU ;\r\n",
    "BYDAY=+4TU,+2TU,2TU;INTERVAL=1;WKST=MO;;FREQ=MONTHLY;X-NAME=pay",
    "FREQ=MONTHLY;BYDAY=2Tuesday,4TUE,",
    "RRULE:FREQ=MON\r\n THLY;BYDAY=2TU,\r\n\t4TU",
    "FREQ=MONTHLY;\nBYDAY=2TU,4TU",
    "FREQ=MONTHLY\nBYDAY=2TU,4TU",
    "RRULE:\n FREQ=MONTHLY;\u00A0BYDAY=2TU,4TU",
  ])("%j", (text) => {
    expect(stored(text)).toEqual({ kind: "recurrence", rule: "FREQ=MONTHLY;BYDAY=2TU,4TU", zone: "UTC" });
  });

  const START = "DTSTART;TZID=Europe/Berlin:20300107T090000";
  const RULE = "RRULE:FREQ=WEEKLY;BYDAY=MO";
  const EXCEPT = "EXDATE;TZID=Europe/Berlin:20300114T090000,20300701T090000";
  const CLEAN = {
    kind: "recurrence",
    rule: "DTSTART:20300107T090000\nRRULE:FREQ=WEEKLY;BYDAY=MO\nEXDATE:20300114T090000,20300701T090000",
    zone: "Europe/Berlin",
  };
  const EVENT = [
    ...["BEGIN:VCALENDAR", "VERSION:2.0", "BEGIN:VTIMEZONE", "TZID:Europe/Berlin", "BEGIN:STANDARD"],
    ...["DTSTART:16011028T030000", "RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10", "END:STANDARD", "END:VTIMEZONE"],
    ...["BEGIN:VEVENT", 'ORGANIZER;CN="Desk: 4":mailto:desk@example.com', START, "DTEND:20300107T100000Z", RULE],
    ...["COLOR:blue", EXCEPT, "SUMMARY:Stand-up", "BEGIN:VALARM", "TRIGGER:-PT5M", "END:VALARM", "END:VEVENT"],
    "END:VCALENDAR",
  ];

  test.each([
    ["lines", [START, RULE, EXCEPT].join("\n")],
    ["CRLF, in any order", [EXCEPT, RULE, START, ""].join("\r\n")],
    ["lower case", [START, RULE, EXCEPT].join("\r").toLowerCase()],
    ["indented", `${START}\n    ${RULE}  \n\n    ${EXCEPT}\n`],
    ["joined by spaces", [START, RULE, EXCEPT].join(" ")],
    ["joined by semicolons", [START, RULE, EXCEPT].join(";")],
    ["joined by a typed \\n", [START, RULE, EXCEPT].join("\\n")],
    ["a bare rule among them", [START, RULE.slice(6), EXCEPT].join("\n")],
    ["a bare rule after a space", [START, RULE.slice(6), EXCEPT].join(" ")],
    [
      "EXDATE lines in other zones",
      `${START}\n${RULE}\nEXDATE:20300114T080000Z\nEXDATE;TZID=Asia/Seoul:20300701T160000`,
    ],
    ["parameters", `DTSTART;VALUE=DATE-TIME;TZID="Europe/Berlin":20300107T090000\n${RULE};\n${EXCEPT}`],
    [
      "ISO 8601",
      `DTSTART;TZID=Europe/Berlin:2030-01-07T09:00\n${RULE}\nEXDATE:2030-01-14T08:00:00.000Z,2030-07-01 09:00:00`,
    ],
    ["Outlook's zone", [START, RULE, EXCEPT].join("\n").replaceAll("Europe/Berlin", "W. Europe Standard Time")],
    ["Mozilla's zone", [START, RULE, EXCEPT].join("\n").replaceAll("Europe/", "/mozilla.org/20050126_1/Europe/")],
    ["the start as a part", `FREQ=WEEKLY;DTSTART=20300107T090000;TZID=Europe/Berlin;BYDAY=MO\n${EXCEPT}`],
    ["a whole calendar", EVENT.join("\r\n")],
    ["a whole calendar, indented", EVENT.join("\n  ")],
    [
      "an event on one line",
      EVENT.slice(9, -1)
        .filter((line) => line !== "COLOR:blue")
        .join(" "),
    ],
    [
      "a description that speaks of rules",
      EVENT.join("\r\n").replace(
        "SUMMARY:",
        `DESCRIPTION:Was RRULE:FREQ=DAILY\\n${"x".repeat(44)}\r\n EXDATE:soon\r\nSUMMARY:`,
      ),
    ],
  ])("%s", (_, text) => {
    expect(stored(text)).toEqual(CLEAN);
    expect(stored(text, "Europe/Berlin")).toEqual(CLEAN);
  });

  test("a line may be folded anywhere", () => {
    for (const text of [
      EVENT.join("\r\n"),
      [START, RULE, EXCEPT].join("\n").replace("Europe/Berlin", "W. Europe Standard Time"),
    ]) {
      for (let at = 1; at < text.length; at++) {
        if (/[\r\n]/.test(text.slice(at - 1, at + 1))) continue;
        const folded = `${text.slice(0, at)}\r\n ${text.slice(at)}`;
        const place = JSON.stringify(folded.slice(Math.max(0, at - 20), at + 20));
        expect(() => expect(stored(folded)).toEqual(CLEAN), place).not.toThrow();
      }
    }
  });

  test.each([
    "DTSTART:20300107T090000",
    "DTSTART:20300107T080000Z",
    "DTSTART;TZID=UTC:20300107T080000",
    START.replace("Berlin", "Vienna"),
  ])("%s is read in the zone that is given beside it", (start) =>
    expect(stored([start, RULE, EXCEPT].join("\n"), "europe/berlin")).toEqual(CLEAN),
  );

  test("every Windows zone is known", () => {
    for (const name of WINDOWS_ZONES.values()) expect(zoneNamed(name, "").name).toBe(name);
  });
});

test.each([
  ["", "it has no rule"],
  ["every Tuesday", '"every Tuesday" is not a rule such as'],
  ["BYDAY=MO", "it has no FREQ"],
  ["FREQ=FORTNIGHTLY", 'FREQ "FORTNIGHTLY" is not one of'],
  ["FREQ=DAILY COUNT=3", "put a semicolon between them"],
  ["FREQ=DAILY;BYDAYS=MO", '"BYDAYS" is not one of a rule\'s parts'],
  ["FREQ=DAILY;BYDAY=MO;BYDAY=TU", 'it gives "BYDAY" twice'],
  ["FREQ=DAILY;BYDAY=", "BYDAY has no value"],
  ["FREQ=WEEKLY;BYDAY=XX", 'BYDAY "XX" is not one of'],
  ["FREQ=DAILY;INTERVAL=0", 'INTERVAL "0" is not a whole number from 1'],
  ["FREQ=DAILY;COUNT=1.5", 'COUNT "1.5" is not a whole number'],
  ["FREQ=DAILY;BYHOUR=24", "from 0 to 23"],
  ["FREQ=MONTHLY;BYMONTHDAY=0", "from 1 to 31, or from -1 to -31"],
  ["FREQ=DAILY;UNTIL=20300230", 'UNTIL "20300230" is not a date'],
  ["FREQ=DAILY;COUNT=2;UNTIL=20300201", "both COUNT and UNTIL"],
  ["FREQ=WEEKLY;BYDAY=2TU", "a numbered BYDAY"],
  ["FREQ=MONTHLY;BYWEEKNO=2", "BYWEEKNO cannot be used with FREQ=MONTHLY"],
  ["FREQ=MONTHLY;BYSETPOS=1", "BYSETPOS needs another BY part"],
  ["FREQ=SECONDLY;INTERVAL=86401;BYHOUR=3", "too long to search"],
  ["RRULE:FREQ=DAILY\nRRULE:FREQ=WEEKLY", "more than one RRULE"],
  ["FREQ=DAILY\nFREQ=WEEKLY", 'it gives "FREQ" twice'],
  ["RRULE:FREQ=DAILY\nEXRULE:FREQ=WEEKLY", "EXRULE is not supported"],
  ["RRULE:FREQ=DAILY\nEXDTAE:20300101", '"EXDTAE:20300101" is not a rule'],
  ["BEGIN:VEVENT\nRRULE:FREQ=DAILY\nEXDATE;VALUE=DATE\nEND:VEVENT", '"EXDATE;VALUE=DATE" is not a rule'],
  ["BEGIN:VEVENT\nRRULE:FREQ=DAILY\nEND:VEVENT\nBEGIN:VEVENT\nEND:VEVENT", "more than one event"],
  ["DTSTART:20300107T250000\nRRULE:FREQ=DAILY", 'DTSTART "20300107T250000" is not a date'],
  ["DTSTART:16010101\nRRULE:FREQ=DAILY", "before the year 1900"],
  ["DTSTART;TZID=Berlin:20300107T090000\nRRULE:FREQ=DAILY", 'unknown time zone "Berlin"; write "Europe/Berlin"'],
  ["DTSTART:20300107\nRRULE:FREQ=DAILY;UNTIL=20300106", "its UNTIL is before its DTSTART"],
  [`FREQ=DAILY\nEXDATE:${Array.from({ length: 1001 }, (_, n) => `${2030 + n}0101`)}`, "more than 1000 dates"],
])("%j is refused", (text, cause) => {
  expect(() => stored(text)).toThrow(
    expect.objectContaining({ field: "recurrence.rule", message: expect.stringContaining(cause) }),
  );
});

test("COUNT ends where walking from the start would end, however many years on", () => {
  for (const rule of [
    "DAILY;INTERVAL=3",
    "HOURLY;INTERVAL=35;BYDAY=MO,SA",
    "WEEKLY;INTERVAL=5;BYDAY=MO,SU",
    "MONTHLY;INTERVAL=5;BYDAY=MO,TU",
  ]) {
    const endless = firstTimes(timingOf(`FREQ=${rule}`), 2500);
    expect(firstTimes(timingOf(`FREQ=${rule};COUNT=${endless.length - 1}`), 2500), rule).toEqual(endless.slice(0, -1));
  }
});

test("a COUNT is refused only if its end would take too long to find", () => {
  for (const rule of ["SECONDLY", "MINUTELY;INTERVAL=7", "DAILY;INTERVAL=13", "YEARLY;INTERVAL=2;BYWEEKNO=1,2,3"]) {
    expect(firstTimes(timingOf(`FREQ=${rule};COUNT=2147483647`), 1)).toHaveLength(1);
  }
  expect(() => firstTimes(timingOf("FREQ=SECONDLY;INTERVAL=1441;COUNT=2147483647"), 1)).toThrow("too long");
});

// A pattern that backtracks would take minutes over one of these.
test.each([
  ["zone", `DTSTART;TZID=/${".".repeat(1e6)}:20300107T090000\nFREQ=DAILY`],
  ["parameters", `DTSTART;${"TZID=".repeat(1e5)}:${"\n  x".repeat(1e4)}`],
  ["spaces", `FREQ=DAILY${" ".repeat(1e6)}x`],
])("very long %s text is refused without a long search", (_, text) => {
  expect(() => stored(text)).toThrow(ScheduleError);
});

test("a zone that disagrees with DTSTART's is refused", () => {
  expect(() => stored("DTSTART;TZID=Asia/Seoul:20300107T090000\nFREQ=DAILY", "Europe/Berlin")).toThrow(
    "DTSTART names Asia/Seoul",
  );
});

group("times", () => {
  test.each([
    // With no start, the rule takes what it leaves out from the time at which it is stored.
    ["FREQ=DAILY;COUNT=2", ["2030-01-07T10:41:28", "2030-01-08T10:41:28"]],
    ["FREQ=DAILY;BYHOUR=9;COUNT=2", ["2030-01-08T09:00", "2030-01-09T09:00"]],
    ["FREQ=HOURLY;BYMINUTE=42;COUNT=2", ["2030-01-07T10:42", "2030-01-07T11:42"]],
    // An old event's past is not owed, but it uses up COUNT. One that began a moment ago is only late.
    ["DTSTART:20300101T090000Z\nFREQ=DAILY;COUNT=8", ["2030-01-08T09:00"]],
    ["DTSTART:20300107T104100Z\nFREQ=DAILY;COUNT=2", ["2030-01-07T10:41", "2030-01-08T10:41"]],
    ["DTSTART;VALUE=DATE:19600229\nFREQ=YEARLY;UNTIL=20360229", ["2032-02-29T00:00", "2036-02-29T00:00"]],
    // A start that does not fit the rule is no occurrence.
    ["DTSTART:20300108T090000\nFREQ=WEEKLY;BYDAY=FR;COUNT=1", ["2030-01-11T09:00"]],
    // A date means the whole day.
    ["DTSTART:20300108T180000\nFREQ=DAILY;UNTIL=20300109", ["2030-01-08T18:00", "2030-01-09T18:00"]],
    [
      "DTSTART:20300108T120000\nFREQ=HOURLY;INTERVAL=12;COUNT=4\nEXDATE;VALUE=DATE:20300109",
      ["2030-01-08T12:00", "2030-01-10T00:00"],
    ],
    [
      "DTSTART:20300108T090000\nFREQ=DAILY;COUNT=1\nRDATE:20300201,20300108T090000,20300301T100000Z/PT1H,20300401\nEXDATE:20300401",
      ["2030-01-08T09:00", "2030-02-01T09:00", "2030-03-01T10:00"],
    ],
    // python-dateutil answers these two otherwise than RFC 5545.
    [
      "DTSTART:20300201T090000\nFREQ=MONTHLY;BYDAY=1FR,MO;COUNT=3",
      ["2030-02-01T09:00", "2030-02-04T09:00", "2030-02-11T09:00"],
    ],
    ["DTSTART:20300109T090000\nFREQ=WEEKLY;BYDAY=MO,WE,FR;BYSETPOS=1;COUNT=1", ["2030-01-14T09:00"]],
    // None of these ever fires.
    ["FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30", []],
    ["FREQ=SECONDLY;BYMONTH=4;BYMONTHDAY=31", []],
    ["FREQ=SECONDLY;INTERVAL=2;BYSECOND=1", []],
    ["FREQ=DAILY;INTERVAL=7;BYDAY=TU", []],
    ["FREQ=MINUTELY;BYSECOND=1,2;BYSETPOS=3", []],
  ])("%j", (rule, times) => expect(firstTimes(timingOf(rule), 10)).toEqual(times));

  test.each([
    ["20300330T023000\nFREQ=DAILY;COUNT=3", ["2030-03-30T01:30", "2030-03-31T01:30", "2030-04-01T00:30"]],
    ["20301026T023000\nFREQ=DAILY;COUNT=3", ["2030-10-26T00:30", "2030-10-27T00:30", "2030-10-28T01:30"]],
    ["20300331T013000\nFREQ=HOURLY;COUNT=4", ["2030-03-31T00:30", "2030-03-31T01:30", "2030-03-31T02:30"]],
    [
      "20300331T024500\nFREQ=MINUTELY;INTERVAL=25;COUNT=3",
      ["2030-03-31T01:10", "2030-03-31T01:35", "2030-03-31T01:45"],
    ],
  ])("across a change of the clocks, %j", (rule, times) => {
    expect(firstTimes(timingOf(`DTSTART;TZID=Europe/Berlin:${rule}`), 10)).toEqual(times);
  });

  test("a start time bounds a rule that has DTSTART, and starts one that has none", () => {
    const startTime = Date.parse("2030-01-02T10:30:00Z");
    expect(firstTimes(timingOf("DTSTART:20300101T090000\nFREQ=DAILY;INTERVAL=2", "UTC", { startTime }), 1)).toEqual([
      "2030-01-03T09:00",
    ]);
    expect(firstTimes(timingOf("FREQ=DAILY;INTERVAL=2;BYHOUR=11", "UTC", { startTime }), 2)).toEqual([
      "2030-01-02T11:30",
      "2030-01-04T11:30",
    ]);
  });

  test("a rule that is stored in the second pass of a repeated hour still has its whole COUNT", () => {
    const timing = timingOf("FREQ=MINUTELY;INTERVAL=20;COUNT=2", "Europe/Berlin");
    expect(firstTimes(timing, 5, Date.parse("2030-10-27T01:10:00Z"))).toEqual(["2030-10-27T02:10", "2030-10-27T02:30"]);
  });
});

test.each([
  "FREQ=SECONDLY;COUNT=2000000000",
  "FREQ=DAILY;COUNT=9000",
  "FREQ=MONTHLY;BYDAY=MO,FR;BYSETPOS=-1",
  "FREQ=MINUTELY;INTERVAL=7;BYHOUR=9",
])("the next time of %s takes one year's table, ten years on as on the first day", (rule) => {
  const next = (instant: number) =>
    recurrenceSlots({ kind: "recurrence", rule, zone: "Europe/Berlin" }, NOW).after(instant);
  next(NOW);
  const tables = vi.spyOn(YearTables.prototype, "for");
  for (const instant of [NOW + HOUR, NOW + 3653 * DAY]) {
    tables.mockClear();
    expect(next(instant) - instant).toBeLessThan(32 * DAY);
    expect(tables).toHaveBeenCalledTimes(1);
  }
});

test.each([
  ["FREQ=MONTHLY;BYDAY=2TU,4TU;BYHOUR=9", "Every month on the 2nd and 4th Tuesday at 09:00 (UTC)"],
  [
    "DTSTART;TZID=Asia/Seoul:20300107T093000\nFREQ=WEEKLY;INTERVAL=2;BYDAY=MO,WE;COUNT=10;WKST=SU\nEXDATE:20300109",
    "Every 2 weeks on Monday and Wednesday at 09:30 (Asia/Seoul), with weeks that begin on Sunday, counted from 2030-01-07 09:30:00 KST, 10 times in all, except on 2030-01-09",
  ],
  ["FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1", "Every month on the last weekday (UTC)"],
  ["FREQ=MONTHLY;BYDAY=TU,TH;BYSETPOS=3", "Every month on the 3rd Tuesday or Thursday (UTC)"],
  [
    "FREQ=MONTHLY;BYMONTHDAY=28,29,30;BYSETPOS=-1",
    "Every month on the 28th to 30th (UTC), but only the last of those times in each month",
  ],
  ["FREQ=MONTHLY;BYMONTHDAY=1,-2;UNTIL=20310101", "Every month on the 1st and 2nd to last day (UTC), until 2031-01-01"],
  ["FREQ=MONTHLY;BYDAY=FR;BYMONTHDAY=13", "Every month on the 13th when it falls on Friday (UTC)"],
  ["FREQ=YEARLY;BYMONTH=11;BYDAY=4TH", "Every year on the 4th Thursday in November (UTC)"],
  ["FREQ=YEARLY;BYWEEKNO=20;BYDAY=MO", "Every year on Monday in the 20th week (UTC)"],
  ["FREQ=YEARLY;BYYEARDAY=100", "Every year on the 100th day of the year (UTC)"],
  ["FREQ=MINUTELY;INTERVAL=20;BYHOUR=9,10,11", "Every 20 minutes during hours 9 to 11 (UTC)"],
  [
    "FREQ=HOURLY;BYMINUTE=15,45\nRDATE:20300101,20300102,20300103,20300104",
    "Every hour at minutes 15 and 45 (UTC), and also on 4 listed dates",
  ],
])("%j in words", (rule, words) => expect(describe(timingOf(rule))).toBe(words));

group("properties", () => {
  const SEEDED = { seed: 5545, numRuns: 200 };

  test("a count of slots is what listing them gives, across gaps, overlaps and listed dates", async () => {
    const rules = fc.constantFrom(
      ...["MINUTELY;INTERVAL=25", "MINUTELY;INTERVAL=10;BYHOUR=1,2,3", "HOURLY;BYMINUTE=0,30;COUNT=40"],
      ...[
        "SECONDLY;INTERVAL=700;BYHOUR=2",
        "DAILY;BYHOUR=2,3;BYMINUTE=15,40",
        "WEEKLY;BYDAY=SA,SU;BYHOUR=2,9;BYSETPOS=2,3",
      ],
      "HOURLY;UNTIL=20300331T013000Z",
    );
    const dates = fc.subarray([
      "EXDATE:20300331T023000,20301027T020000,20301027T010000Z,20301027T120000",
      "EXDATE:20300330,20301027",
      "RDATE:20300331T030000,20300331T031700,20301027T013000Z",
    ]);
    const zones = fc.constantFrom("Europe/Berlin", "Europe/London", "UTC");
    const minutes = fc.integer({ min: 0, max: 3000 }).map((count) => count * 60_000);
    const start = fc.constantFrom(Date.parse("2030-03-30T00:00:00Z"), Date.parse("2030-10-26T00:00:00Z"));
    await fc.assert(
      fc.property(rules, dates, zones, start, minutes, minutes, (rule, lines, zone, first, offset, length) => {
        const slots = recurrenceSlots({ kind: "recurrence", rule: [`FREQ=${rule}`, ...lines].join("\n"), zone }, first);
        const [from, to] = [first + offset, first + offset + length];
        let listed = 0;
        for (let slot = slots.after(from); slot <= to; slot = slots.after(slot)) listed++;
        expect(slots.count(from, to)).toBe(listed);
      }),
      SEEDED,
    );
  });

  test("any text is either refused, or has words and a stored form that is its own", async () => {
    const pieces = fc.constantFrom(
      ...[
        "FREQ=YEARLY",
        "FREQ=HOURLY",
        ";",
        ";",
        "\n",
        " ",
        ",",
        "=",
        ":",
        "RRULE:",
        ";BYDAY=-1MO",
        ";BYSETPOS=-3",
        ";BYWEEKNO=53",
      ],
      ...[
        ";INTERVAL=2147483647",
        ";COUNT=2147483647",
        ";UNTIL=99991231",
        ";BYHOUR=2",
        "\nDTSTART:99991231T235959Z",
        "1",
        "TZID=",
      ],
      ...[
        "\nDTSTART;TZID=Pacific/Apia:19000101T000000",
        "\nEXDATE:20111230",
        "\nRDATE;TZID=Pacific/Apia:19000101T000000",
        "BEGIN:VEVENT",
      ],
    );
    const text = fc.tuple(fc.constantFrom("FREQ=YEARLY", "FREQ=SECONDLY", ""), fc.array(pieces, { maxLength: 5 }));
    await fc.assert(
      fc.property(text, fc.constantFrom("UTC", "Pacific/Kiritimati", "America/Adak"), ([head, rest], zone) => {
        let timing: Timing;
        try {
          timing = timingOf(head + rest.join(""), zone);
        } catch (error) {
          return void expect(error).toBeInstanceOf(ScheduleError);
        }
        expect(checkTiming(timing)).toEqual(timing);
        expect(describe(timing)).not.toMatch(/undefined|NaN|Invalid|false/);
        const times = firstTimes(timing, 3);
        expect(times).toEqual([...new Set(times)].sort());
      }),
      { ...SEEDED, numRuns: 1500 },
    );
  });
});

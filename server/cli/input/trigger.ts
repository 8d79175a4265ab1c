// The options that describe a trigger, shared by every command that makes one.

import type { MessageInitShape } from "@bufbuild/protobuf";
import { durationMs, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { Command, InvalidArgumentError, Option, type OptionValues } from "@commander-js/extra-typings";
import type { TriggerSchema } from "../../../gen/detent/v1/job_pb.ts";
import { CalendarUnit, MisfirePolicy } from "../../../gen/detent/v1/schedule_pb.ts";
import { UsageError } from "../errors.ts";
import { readLines } from "./file.ts";
import { duration, timeOption, timeRange, type Zone, zoneOption } from "./time.ts";
import { choices, oneOf, weekdays, wholeNumber } from "./values.ts";

type TriggerInit = Exclude<MessageInitShape<typeof TriggerSchema>, { $typeName: string }>;

const calendarUnits: [RegExp, CalendarUnit][] = [
  [/^(d|days?)$/, CalendarUnit.DAY],
  [/^(w|wks?|weeks?)$/, CalendarUnit.WEEK],
  [/^(mos?|months?)$/, CalendarUnit.MONTH],
  [/^(y|yrs?|years?)$/, CalendarUnit.YEAR],
];

/** Reads "15m", "2 months" or "day". Whole days and larger units can also be counted on a calendar. */
function period(typed: string) {
  const text = typed.trim().replace(/^(?=[a-z])/i, "1");
  const [, amount, word = ""] = /^(\d{1,6})\s*([a-z]+)$/.exec(text.toLowerCase()) ?? [];
  const unit = calendarUnits.find(([spelling]) => spelling.test(word))?.[1];
  if (!unit && /\d\s*(mo|y)/i.test(text)) throw new InvalidArgumentError("Give months or years whole, and alone.");
  return { length: duration(text), calendar: unit && { every: Number(amount), unit } };
}

function scheduleOptions() {
  const repeating = ["cron", "every", "rrule", "rruleFile", "start"];
  return new Command()
    .optionsGroup("Schedule:")
    .addOption(new Option("--at <time>", 'once, at a time such as "2027-03-01 09:00"').conflicts(["in", ...repeating]))
    .addOption(
      new Option("--in <duration>", "once, after a delay such as 10m").argParser(duration).conflicts(repeating),
    )
    .addOption(new Option("--cron <expression>", "five fields are Unix cron; six or seven, Quartz").conflicts("every"))
    .addOption(
      new Option(
        "--rrule <rule>",
        'an iCalendar rule, such as "FREQ=MONTHLY;BYDAY=2TU,4TU", with any DTSTART and EXDATE',
      ).conflicts(["cron", "every", "rruleFile"]),
    )
    .addOption(
      new Option("--rrule-file <file>", "the same from a file, such as an event's .ics; - is standard input").conflicts(
        ["cron", "every"],
      ),
    )
    .option("--every <period>", "repeatedly, such as every 15m or 1month", period)
    .option("--between <from-to>", "with --every: only in this part of each day, such as 09:00-17:30", timeRange)
    .option("--days <days>", "with --every: only on these days, such as mon-fri", weekdays)
    .option("--times <count>", "with --every: stop after this many fires", wholeNumber(1))
    .addOption(zoneOption("the IANA zone of the schedule and of times"))
    .option("--start <time>", "no fire is earlier, and intervals and rules count from here")
    .option("--end <time>", "no fire is later")
    .option("--jitter <duration>", "delay each fire by up to this much", duration)
    .option("--calendar <name>", "leave out the times that this calendar excludes")
    .option("--misfire <policy>", `${choices(MisfirePolicy)} (default: fire-once)`, oneOf(MisfirePolicy))
    .option("--misfire-threshold <duration>", "how late is a misfire (default: 1m)", duration)
    .option("--catch-up-window <duration>", "how far back catch-up reaches (default: 24h)", duration)
    .option("--priority <number>", "the higher goes first (default: 5)", wholeNumber(-(2 ** 31)));
}

type ScheduleOptions = ReturnType<ReturnType<typeof scheduleOptions>["opts"]>;

export function withSchedule<Args extends unknown[], Options extends OptionValues>(command: Command<Args, Options>) {
  for (const option of scheduleOptions().options) command.addOption(option);
  return command as unknown as Command<Args, Options & ScheduleOptions>;
}

function repeatingSchedule(every: ReturnType<typeof period>, options: ScheduleOptions): TriggerInit["schedule"] {
  const { between, days, times, zone: timeZone } = options;
  const repeatCount = times === undefined ? undefined : times - 1;
  if (between || days) {
    return { case: "dailyWindow", value: { every: every.length, ...between, daysOfWeek: days, timeZone, repeatCount } };
  }
  // Months have no fixed length, and in a zone neither have days.
  if (every.calendar && (timeZone !== undefined || every.calendar.unit >= CalendarUnit.MONTH)) {
    if (times !== undefined) throw new UsageError("--times cannot count a calendar interval; use --end");
    return { case: "calendarInterval", value: { ...every.calendar, timeZone } };
  }
  return { case: "interval", value: { every: every.length, repeatCount } };
}

async function scheduleOf(options: ScheduleOptions, zone: Zone): Promise<TriggerInit["schedule"]> {
  if (options.every) return repeatingSchedule(options.every, options);
  const stray = (["between", "days", "times"] as const).find((name) => options[name] !== undefined);
  if (stray) throw new UsageError(`--${stray} needs --every`);
  if (options.cron !== undefined) return { case: "cron", value: { expression: options.cron, timeZone: options.zone } };
  const rule = options.rruleFile === undefined ? options.rrule : await readLines(options.rruleFile);
  if (rule !== undefined) return { case: "recurrence", value: { rule, timeZone: options.zone } };
  const at = options.in
    ? timestampFromMs(Date.now() + durationMs(options.in))
    : timeOption("--at", options.at, zone, "ahead");
  if (!at) throw new UsageError("say when, with --at, --in, --cron, --rrule or --every");
  return { case: "once", value: { at } };
}

export function hasSchedule(options: ScheduleOptions): boolean {
  return scheduleOptions().options.some((option) => option.attributeName() in options);
}

export async function triggerOf(options: ScheduleOptions, zone: Zone): Promise<TriggerInit> {
  return {
    schedule: await scheduleOf(options, zone),
    startTime: timeOption("--start", options.start, zone, "ahead"),
    endTime: timeOption("--end", options.end, zone, "ahead"),
    jitter: options.jitter,
    calendar: options.calendar,
    misfire: { policy: options.misfire, threshold: options.misfireThreshold, catchUpWindow: options.catchUpWindow },
    priority: options.priority,
  };
}

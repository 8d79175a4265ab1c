import type { Message, MessageInitShape } from "@bufbuild/protobuf";
import type { Command } from "@commander-js/extra-typings";
import { type Calendar, type CalendarSchema, DayOfWeek } from "../../../gen/detent/v1/schedule_pb.ts";
import { clientCommand } from "../connection.ts";
import { UsageError } from "../errors.ts";
import { examples } from "../help.ts";
import { timeRange, zoneOption } from "../input/time.ts";
import { commaList, weekdays, wholeNumber } from "../input/values.ts";
import { count, printFields } from "../output.ts";
import { listCommand, openSession, printList } from "../reply.ts";
import { clip, showEdit, showKey, showWord } from "../show.ts";

type Exclusion = Exclude<MessageInitShape<typeof CalendarSchema>, Message>["exclusion"];

export function addCalendarCommands(program: Command): void {
  const calendars = program
    .command("calendars")
    .alias("calendar")
    .description("manage calendars of excluded times")
    .addHelpText(
      "after",
      examples(
        "detent calendars put weekends --weekdays sat,sun --zone Asia/Seoul",
        "detent calendars put days-off --dates 2027-03-01,2027-05-05 --base weekends --zone Asia/Seoul",
      ),
    );

  listCommand(calendars, "list calendars").action(async (options, command) => {
    const session = await openSession(command);
    await printList(session, options, {
      noun: "calendars",
      async fetch(page) {
        const response = await session.client.listCalendars(page);
        return [response.calendars, response.nextPageToken];
      },
      columns: {
        CALENDAR: (calendar) => calendar.name,
        ZONE: (calendar) => calendar.timeZone || "UTC",
        BASE: (calendar) => calendar.base,
        EXCLUDES: (calendar) => clip(showExclusion(calendar)),
      },
    });
  });

  clientCommand(calendars, "get")
    .alias("show")
    .description("show a calendar")
    .argument("<calendar>", "its name")
    .action(async (name, _, command) => {
      const { client, namespace, reply } = await openSession(command);
      const response = await client.getCalendar({ namespace, name });
      reply(response, () => response.calendar && printCalendar(response.calendar));
    });

  addPut(calendars);

  clientCommand(calendars, "delete")
    .alias("rm")
    .description("delete a calendar that nothing uses")
    .argument("<calendar>", "its name")
    .action(async (name, _, command) => {
      const { client, namespace, reply } = await openSession(command);
      reply(await client.deleteCalendar({ namespace, name }), () => [`Calendar ${name} was deleted.`]);
    });
}

function addPut(calendars: Command): void {
  clientCommand(calendars, "put")
    .description("create or replace a calendar, and move the triggers that use it")
    .argument("<calendar>", "its name")
    .addOption(zoneOption("the IANA zone in which the exclusion is read"))
    .option("--base <calendar>", "a calendar whose exclusions apply too")
    .option("--description <text>", "a note for people")
    .optionsGroup("What it excludes (give one):")
    .option("--dates <dates>", "whole dates, such as 2027-03-01,2027-05-05", commaList)
    .option("--annual <days>", "days of every year, such as 01-01,12-25", commaList)
    .option("--weekdays <days>", "days of the week, such as sat,sun", weekdays)
    .option("--month-days <days>", "days of the month, such as 1,15", (text) => commaList(text).map(wholeNumber(1, 31)))
    .option("--between <from-to>", "a part of every day, such as 02:00-04:00", timeRange)
    .option("--outside <from-to>", "all but a part of every day", timeRange)
    .option("--cron <expression>", "every second that an expression matches")
    .action(async (name, options, command) => {
      const { dates, annual, weekdays, monthDays, between, outside, cron } = options;
      const candidates: Exclusion[] = [
        dates && { case: "holiday", value: { dates } },
        annual && { case: "annual", value: { monthDays: annual } },
        weekdays && { case: "weekly", value: { daysOfWeek: weekdays } },
        monthDays && { case: "monthly", value: { daysOfMonth: monthDays } },
        between && { case: "daily", value: between },
        outside && { case: "daily", value: { ...outside, invert: true } },
        cron === undefined ? undefined : { case: "cron", value: { expression: cron } },
      ];
      const [exclusion, second] = candidates.filter(Boolean);
      if (!exclusion || second) {
        throw new UsageError(
          "give one of --dates, --annual, --weekdays, --month-days, --between, --outside and --cron; --base joins calendars",
        );
      }
      const { client, namespace, reply } = await openSession(command);
      const { zone: timeZone, base, description } = options;
      const response = await client.putCalendar({
        namespace,
        calendar: { name, timeZone, base, description, exclusion },
      });
      reply(response, () => [
        ...showEdit(`Calendar ${name}`, response),
        ...(response.movedCount ? [`The next fire time of ${count(response.movedCount, "trigger")} moved.`] : []),
        ...response.strandedTriggerKeys.map(
          (key) => `Trigger ${showKey(key)} has no occurrence left, and is in error.`,
        ),
      ]);
    });
}

function printCalendar(calendar: Calendar): undefined {
  printFields({
    Calendar: calendar.name,
    Description: calendar.description,
    Zone: calendar.timeZone || "UTC",
    Base: calendar.base,
    Excludes: showExclusion(calendar),
  });
}

function showExclusion({ exclusion: { case: kind, value } }: Calendar): string {
  switch (kind) {
    case "holiday":
      return value.dates.join(", ");
    case "annual":
      return `${value.monthDays.join(", ")} of every year`;
    case "weekly":
      return value.daysOfWeek.map((day) => showWord(DayOfWeek, day)).join(", ");
    case "monthly":
      return `day ${value.daysOfMonth.join(", ")} of every month`;
    case "daily":
      return `${value.invert ? "all but " : ""}${value.startTimeOfDay} to ${value.endTimeOfDay} of every day`;
    case "cron":
      return `whatever matches ${value.expression}`;
    default:
      return "";
  }
}

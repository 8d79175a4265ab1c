import { fromJson, toJson } from "@bufbuild/protobuf";
import pMap from "p-map";
import { type Calendar, CalendarSchema } from "../../../gen/detent/v1/schedule_pb.ts";
import { LIMITS } from "../../limits.ts";
import { warn } from "../output.ts";
import { showKey } from "../show.ts";
import { toFileForm, yamlOf } from "./canonical-form.ts";
import { CALENDAR } from "./file-schema.ts";
import type { Change, Scope, Step } from "./plan.ts";
import { findCalendars, isSameCalendar } from "./server.ts";

/** Puts take turns at the namespace's lock, so more than a few at once would only wait there. */
const PUTS_AT_ONCE = 4;

type Calendars = Map<string, Calendar>;

/** `created` names the calendars that the server does not know yet. */
export async function planCalendars(scope: Scope): Promise<{ steps: Step[]; created: Set<string> }> {
  const entries = scope.entries("calendars", ({ name }) => name as string | undefined);
  const wanted = new Map([...entries].map(([name, { value }]) => [name, fromJson(CalendarSchema, value)]));
  const stored = await fetchWithBases(scope, wanted);

  const changed: { calendar: Calendar; depth: number }[] = [];
  for (const [name, entry] of entries) {
    const calendar = wanted.get(name) as Calendar;
    let depth = 1;
    for (let base = calendar.base; base && depth <= LIMITS.calendar_chain; depth++) {
      const next = wanted.get(base) ?? stored.get(base);
      if (!next && depth === 1) scope.fault(entry, ["base"], `there is no calendar "${base}"`);
      base = next?.base ?? "";
    }
    if (depth > LIMITS.calendar_chain) {
      scope.fault(entry, ["base"], `the bases form a circle, or a chain of more than ${LIMITS.calendar_chain}`);
    }
    if (!scope.checked(entry, () => isSameCalendar(calendar, stored.get(name)))) changed.push({ calendar, depth });
  }
  // A base is stored before the calendars that stand on it.
  changed.sort((a, b) => a.depth - b.depth);
  const steps = [...Map.groupBy(changed, ({ depth }) => depth).values()].map((level) => ({
    changes: level.map(({ calendar }) => changeOf(stored.get(calendar.name), calendar)),
    carryOut: () => pMap(level, ({ calendar }) => put(scope, calendar), { concurrency: PUTS_AT_ONCE }),
  }));
  return { steps, created: new Set(entries.keys()).difference(stored) };
}

/** The stored calendars of the files' names, and those that the files' calendars stand on, however far down. */
async function fetchWithBases({ client, namespace }: Scope, wanted: Calendars): Promise<Calendars> {
  const stored = await findCalendars(client, namespace, new Set(wanted.keys()));
  for (let level = wanted; level.size > 0; ) {
    const bases = new Set(level.values().flatMap(({ base }) => (base ? [base] : [])));
    level = await findCalendars(client, namespace, bases.difference(wanted).difference(stored));
    for (const [name, calendar] of level) stored.set(name, calendar);
  }
  return stored;
}

function changeOf(stored: Calendar | undefined, wanted: Calendar): Change {
  const [before, after] = [stored, wanted].map(
    (each) => each && yamlOf(toFileForm(CALENDAR, toJson(CalendarSchema, each))),
  );
  return { action: stored ? "update" : "create", subject: `calendar ${wanted.name}`, before, after };
}

async function put({ client, namespace }: Scope, calendar: Calendar): Promise<void> {
  const { strandedTriggerKeys } = await client.putCalendar({ namespace, calendar });
  for (const key of strandedTriggerKeys)
    warn(`Calendar ${calendar.name} leaves trigger ${showKey(key)} no time to fire.`);
}

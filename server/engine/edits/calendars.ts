import type { Answer, Edit } from "../../domain/commands.ts";
import { canonical } from "../../domain/digest.ts";
import { inField, type JobDraft } from "../../domain/edits/draft.ts";
import { restTrigger } from "../../domain/edits/pauses.ts";
import { refit } from "../../domain/edits/refit.ts";
import { type Key, keyText } from "../../domain/key.ts";
import { calendarChain } from "../../domain/plans.ts";
import type { Trigger } from "../../domain/trigger.ts";
import { invalid, Refusal } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { type Calendar, compileCalendar } from "../../schedule/index.ts";
import {
  type DependentsPage,
  findDerivedCalendars,
  hasDependentAt,
  jobsUsingCalendars,
} from "../../store/calendar-dependents.ts";
import { deleteCalendar as deleteCalendarRow, saveCalendar } from "../../store/calendars.ts";
import { findCalendars } from "../../store/listings/calendars.ts";
import { saveSettingsVersion } from "../../store/namespaces.ts";
import type { Transaction } from "../transaction.ts";
import { addNamed, type RunStep, recordWide, visitJobs } from "./visit-jobs.ts";

const STRANDED = "its calendar leaves it no occurrence";

/** Triggers are visited even if the calendar was already as given, so that a repeated call finishes an interrupted one. */
export async function putCalendar(step: RunStep, edit: Edit, calendar: Calendar): Promise<Answer> {
  const { namespace, actor } = edit;
  const outcome = await step((tx) => storeCalendar(tx, actor, calendar));
  const stranded: Key[] = [];
  let count = 0;

  // Every tenant's calendar may have one base, so the dependents are taken a page at a time.
  const refitUsers = async (names: string[], depth: number) => {
    const affected = new Set<string | undefined>(names);
    let derived: DependentsPage<string> = { found: [] };
    await visitJobs(step, {
      author: { actor },
      searches: [jobsUsingCalendars(namespace, names)],
      async prepare(tx) {
        if (depth < LIMITS.calendar_chain) derived = await findDerivedCalendars(tx, namespace, { names });
      },
      visit: (draft) =>
        draft.triggers.filter(({ spec }) => affected.has(spec.timing.calendar)).flatMap((each) => move(draft, each)),
      collect(moved) {
        count += moved.length;
        addNamed(
          stranded,
          moved.filter(({ state }) => state === "ERROR").map(({ spec }) => spec.key),
        );
      },
    });
    for (;;) {
      const { found, unread } = derived;
      if (found.length > 0) await refitUsers(found, depth + 1);
      if (!unread) return;
      derived = await step((tx) => findDerivedCalendars(tx, namespace, unread));
    }
  };
  await refitUsers([calendar.name], 1);
  return { outcome, count, stranded };
}

async function storeCalendar(tx: Transaction, actor: string, calendar: Calendar): Promise<Answer["outcome"]> {
  const { name, base } = calendar;
  const found = (await findCalendars(tx, tx.namespace, [name])).get(name);
  const stored = found && !("corrupt" in found) ? found : undefined;
  const calendars = new Map(await tx.context.calendars.load(tx, [base])).set(name, compileCalendar(calendar));
  const { length } = inField("calendar", () => calendarChain(calendars, name, "base"));
  const mayLengthen = base !== undefined && base !== stored?.base;
  if (mayLengthen && (await hasDependentAt(tx, tx.namespace, name, LIMITS.calendar_chain - length + 1))) {
    const limit = `the limit calendar_chain of ${LIMITS.calendar_chain}`;
    throw invalid("calendar.base", `the chain of a calendar that is based on this one would be over ${limit}`);
  }
  if (canonical(stored) === canonical(calendar)) return "unchanged";
  await outdateCachedCalendars(tx);
  await saveCalendar(tx, tx.namespace, calendar);
  recordWide(tx, actor, "calendar put", name);
  return stored ? "updated" : "created";
}

/** Call it before changing a calendar. It waits for the transactions that are firing triggers by the old one. */
async function outdateCachedCalendars(tx: Transaction): Promise<void> {
  tx.status.settingsVersion = tx.newId();
  await saveSettingsVersion(tx, tx.namespace, tx.status.settingsVersion);
}

function move(draft: JobDraft, trigger: Trigger): Trigger[] {
  if (trigger.corrupt || trigger.state === "COMPLETE" || (trigger.error ?? STRANDED) !== STRANDED) return [];
  const refitted = refit(draft, trigger);
  if (!refitted) return [];
  const { progress } = refitted;
  if (progress.next !== trigger.progress.next)
    return [restTrigger(draft, { ...refitted, error: progress.next === null ? STRANDED : undefined })];
  if (draft.ended.length > 0 || refitted.excludedTime !== trigger.excludedTime) draft.putTrigger(refitted);
  return [];
}

export async function deleteCalendar(tx: Transaction, actor: string, name: string): Promise<Answer> {
  const inUse = (user: string) =>
    new Refusal("failedPrecondition", "CALENDAR_IN_USE", `calendar ${JSON.stringify(name)} is used by ${user}`);
  const [dependent] = (await findDerivedCalendars(tx, tx.namespace, { names: [name] }, 1)).found;
  if (dependent !== undefined) throw inUse(`calendar ${JSON.stringify(dependent)}`);
  await outdateCachedCalendars(tx);
  if (!(await deleteCalendarRow(tx, tx.namespace, name))) {
    throw new Refusal("notFound", "CALENDAR_NOT_FOUND", `there is no calendar ${JSON.stringify(name)}`);
  }
  await visitJobs((work) => work(tx), {
    author: { actor },
    searches: [jobsUsingCalendars(tx.namespace, [name])],
    visit(draft) {
      const user = draft.triggers.find(({ spec, state }) => spec.timing.calendar === name && state !== "COMPLETE");
      if (user) throw inUse(`trigger ${keyText(user.spec.key)}`);
    },
    collect() {},
  });
  recordWide(tx, actor, "calendar deleted", name);
  return { outcome: "deleted" };
}

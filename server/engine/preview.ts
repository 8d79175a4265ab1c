import { inField } from "../domain/edits/draft.ts";
import { planOf } from "../domain/plans.ts";
import type { TriggerSpec } from "../domain/trigger.ts";
import { Refusal } from "../errors.ts";
import { begin, fireTimes, isRelative, type Plan } from "../schedule/index.ts";
import type { Database } from "../store/database.ts";
import { findCalendarChain } from "../store/listings/calendars.ts";

/**
 * The fire times that a trigger would have if it were stored at `after`, from then on. A rule with no start time counts
 * from `storedStart` instead, if that is given, and reaches back before it as a backfill does.
 */
export async function preview(
  db: Database,
  namespace: string,
  spec: TriggerSpec,
  after: number,
  count: number,
  storedStart?: number,
): Promise<number[]> {
  const chain = await findCalendarChain(db, namespace, spec.timing.calendar);
  const calendars = new Map(chain.map((calendar) => [calendar.name, calendar]));
  return inField("trigger", () => {
    const plan = planOf(spec, calendars);
    const { schedule, startTime, jitterMs = 0 } = spec.timing;
    if (schedule.kind === "recurrence" && startTime === undefined && storedStart !== undefined) {
      const stored = { ...begin(plan, storedStart), start: storedStart };
      return fireTimes(plan, { ...stored, reachesBackTo: Math.min(storedStart, after - jitterMs) }, after, count);
    }
    // A rule that has ended has no more times. One that never had any is a mistake.
    if (schedule.kind === "recurrence") requireOccurrence(plan, after);
    return fireTimes(plan, begin(plan, after), after, count);
  });
}

function requireOccurrence({ timing: { schedule, startTime }, ...plan }: Plan, after: number): void {
  const timing = { schedule, startTime };
  if (begin({ ...plan, timing, calendars: [] }, isRelative(timing) ? after : 0).next !== null) return;
  throw new Refusal(
    "invalidArgument",
    "NEVER_FIRES",
    "it never fires: no time fits the rule",
    "trigger.recurrence.rule",
  );
}

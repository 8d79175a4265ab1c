import { inField } from "../domain/edits/draft.ts";
import { planOf } from "../domain/plans.ts";
import type { TriggerSpec } from "../domain/trigger.ts";
import { Refusal } from "../errors.ts";
import { begin, fireTimes, isRelative, type Plan } from "../schedule/index.ts";
import type { Database } from "../store/database.ts";
import { findCalendarChain } from "../store/listings/calendars.ts";

/** The fire times that a trigger would have if it were stored at `after`, from then on. */
export async function preview(
  db: Database,
  namespace: string,
  spec: TriggerSpec,
  after: number,
  count: number,
): Promise<number[]> {
  const chain = await findCalendarChain(db, namespace, spec.timing.calendar);
  const calendars = new Map(chain.map((calendar) => [calendar.name, calendar]));
  return inField("trigger", () => {
    const plan = planOf(spec, calendars);
    // A rule that has ended has no more times. One that never had any is a mistake.
    if (spec.timing.schedule.kind === "recurrence") requireOccurrence(plan, after);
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

import { inField } from "../domain/edits/draft.ts";
import { planOf } from "../domain/plans.ts";
import type { TriggerSpec } from "../domain/trigger.ts";
import { begin, fireTimes } from "../schedule/index.ts";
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
    return fireTimes(plan, begin(plan, after), after, count);
  });
}

import { Alert } from "@mantine/core";
import { type Trigger, TriggerState } from "../../../gen/detent/v1/job_pb.ts";
import { MisfirePolicy } from "../../../gen/detent/v1/schedule_pb.ts";
import { whyNoFire } from "../../reasons.ts";
import { Loaded } from "../components/states.tsx";
import { FireTimes } from "../components/time.tsx";
import type { ScheduleForm } from "../lib/schedule-form.ts";
import { lengthMs, minuteMs, msOf, serverNow, useZone } from "../lib/time.ts";
import type { useDraft } from "../lib/use-draft.ts";
import { ScheduleFields } from "./schedule-fields.tsx";

interface ScheduleEditorProps {
  form: ScheduleForm;
  onChange: (form: ScheduleForm) => void;
  draft: ReturnType<typeof useDraft>;
}

/** A schedule's fields, beside what the server says would come of them. */
export function ScheduleEditor({ form, onChange, draft: { query, missing } }: ScheduleEditorProps) {
  const zone = useZone();
  return (
    <div className="schedule-editor">
      <ScheduleFields form={form} onChange={onChange} />
      <section className="preview" aria-label="Preview">
        {missing ? (
          <p className="dimmed">{missing}</p>
        ) : (
          <Loaded query={query}>
            {({ trigger, summary, status, fireTimes }) => {
              const caveat = status && caveatOf(trigger, status);
              return (
                <>
                  <p className="verdict" aria-live="polite">
                    {summary}
                  </p>
                  {caveat && (
                    <Alert color="orange" mt="xs" p="xs" role="status">
                      {caveat}
                    </Alert>
                  )}
                  {(fireTimes.length > 0 || !caveat) && !status?.noFireReason && (
                    <>
                      <h3>Next fires, in {zone}</h3>
                      <FireTimes times={fireTimes} />
                    </>
                  )}
                </>
              );
            }}
          </Loaded>
        )}
      </section>
    </div>
  );
}

const skippingPolicies: MisfirePolicy[] = [
  MisfirePolicy.SKIP,
  MisfirePolicy.NEXT_WITH_EXISTING_COUNT,
  MisfirePolicy.NEXT_WITH_REMAINING_COUNT,
];

/** What a list of coming fires does not tell. `status` is the server's answer to storing `trigger`. */
export function caveatOf({ misfire }: Trigger, status: Trigger): string | undefined {
  const why = whyNoFire(status.noFireReason);
  if (why) return `It will not fire: ${why}.`;
  if (status.state === TriggerState.PAUSED) return "It is paused, and fires only once it is resumed.";
  const lateMs = serverNow() - msOf(status.nextFireTime);
  if (lateMs < 0) return undefined;
  const isSkipped =
    misfire && skippingPolicies.includes(misfire.policy) && lateMs > (lengthMs(misfire.threshold) || minuteMs);
  return isSkipped
    ? "That time has passed. Under its misfire policy it will not run, and is recorded as skipped."
    : "That time has passed, so it fires at once.";
}

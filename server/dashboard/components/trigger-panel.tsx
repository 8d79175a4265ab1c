import { Alert } from "@mantine/core";
import { type Trigger, TriggerState } from "../../../gen/detent/v1/job_pb.ts";
import { MisfirePolicy, MisfirePolicySchema } from "../../../gen/detent/v1/schedule_pb.ts";
import { client } from "../lib/api.ts";
import { useNamespace } from "../lib/place.ts";
import { formatLength, lengthMs, minuteMs, msOf, useNow } from "../lib/time.ts";
import { useFireTimes } from "../lib/use-fire-times.ts";
import { counted, enumText } from "../lib/words.ts";
import { Action, PauseOrResume } from "./actions.tsx";
import { Facts, Panel } from "./frames.tsx";
import { Reschedule } from "./reschedule.tsx";
import { Loaded } from "./states.tsx";
import { TriggerStatus } from "./status.tsx";
import { FireTimes, Stamped, Time } from "./time.tsx";

export function TriggerPanel({ trigger, etag }: { trigger: Trigger; etag: string }) {
  const namespace = useNamespace();
  const { key, state, schedule, paused } = trigger;
  const broken = state === TriggerState.ERROR;
  const reset = () => client.resetTrigger({ namespace, triggerKey: key }).then(() => "Reset the trigger.");
  return (
    <Panel
      title={`Trigger ${key?.name}`}
      tools={
        <>
          {broken && <Action act={reset}>Reset</Action>}
          {key && <PauseOrResume target={{ case: "trigger", value: key }} noun="trigger" paused={Boolean(paused)} />}
          <Reschedule trigger={trigger} etag={etag} />
        </>
      }
    >
      <div className="padded">
        <p className="verdict">
          <TriggerStatus state={state} /> {trigger.summary}
        </p>
        <div className="halves">
          <Facts
            of={[
              ["About", trigger.description],
              ["Paused", paused && <Stamped by={paused} />],
              ["Cron", schedule.case === "cron" && <code>{schedule.value.expression}</code>],
              ["Next fire", <Time key="next" of={trigger.nextFireTime} />],
              ["Last fire", <Time key="last" of={trigger.previousFireTime} />],
              ["Fired", counted(trigger.timesTriggered, "time")],
              ["Ends", trigger.endTime && <Time of={trigger.endTime} />],
              ["Calendar", trigger.calendar],
              ["Jitter", lengthMs(trigger.jitter) > 0 && formatLength(lengthMs(trigger.jitter))],
              ["On misfire", enumText(MisfirePolicySchema, trigger.misfire?.policy || MisfirePolicy.FIRE_ONCE)],
              ["Priority", trigger.priority?.toString()],
              ["Data", Object.keys(trigger.data).length > 0 && <pre>{JSON.stringify(trigger.data, null, 2)}</pre>],
            ]}
          />
          {broken ? (
            <Alert color="red">{trigger.error}</Alert>
          ) : (
            <div>
              <h3>{state === TriggerState.PAUSED ? "Next fires, if resumed" : "Next fires"}</h3>
              <NextFires trigger={trigger} />
            </div>
          )}
        </div>
      </div>
    </Panel>
  );
}

function NextFires({ trigger }: { trigger: Trigger }) {
  const now = useNow(minuteMs);
  const { state, nextFireTime, schedule } = trigger;
  // A paused trigger's next fire time stands still, and on resuming only a one-shot makes up for the past.
  const movesOn = state === TriggerState.PAUSED && schedule.case !== "once";
  const query = useFireTimes(
    trigger,
    movesOn || !nextFireTime ? Math.max(now, msOf(nextFireTime)) : msOf(nextFireTime),
    6,
  );
  return <Loaded query={query}>{({ fireTimes }) => <FireTimes times={nextFireTime ? fireTimes : []} />}</Loaded>;
}

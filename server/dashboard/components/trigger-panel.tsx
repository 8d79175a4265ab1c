import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { useQuery } from "@connectrpc/connect-query";
import { Alert } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { type Trigger, TriggerState } from "../../../gen/detent/v1/job_pb.ts";
import type { GetJobResponse } from "../../../gen/detent/v1/queries_pb.ts";
import { MisfirePolicy, MisfirePolicySchema } from "../../../gen/detent/v1/schedule_pb.ts";
import { Backfill } from "../forms/backfill.tsx";
import { Reschedule } from "../forms/reschedule.tsx";
import { editor, refreshMs, rpc } from "../lib/api.ts";
import { timingOf } from "../lib/fire-times.ts";
import { useNamespace } from "../lib/place.ts";
import { formatLength, lengthMs, minuteMs, msOf, useNow } from "../lib/time.ts";
import { counted, enumText, keyText } from "../lib/words.ts";
import { Action } from "./actions.tsx";
import { Facts, Panel } from "./frames.tsx";
import { PauseOrResume } from "./pauses.tsx";
import { Loaded } from "./states.tsx";
import { TriggerStatus } from "./status.tsx";
import { FireTimes, Stamped, Time } from "./time.tsx";

export function TriggerPanel({ trigger, of }: { trigger: Trigger; of: GetJobResponse }) {
  const namespace = useNamespace();
  const { key, state, schedule, paused } = trigger;
  const broken = state === TriggerState.ERROR;
  const reset = () => editor.resetTrigger({ namespace, triggerKey: key }).then(() => ({ done: "Reset the trigger." }));
  const groups = [key?.group, of.job?.key?.group];
  const holds = of.holds.filter(
    ({ target }) => target?.target.case !== "group" || groups.includes(target.target.value),
  );
  return (
    <Panel
      title={`Trigger ${key?.name}`}
      tools={
        <>
          {broken && (
            <Action method={rpc.resetTrigger} subject={keyText(key)} act={reset}>
              Reset
            </Action>
          )}
          {key && (
            <PauseOrResume target={{ case: "trigger", value: key }} jobKey={of.job?.key} paused={Boolean(paused)} />
          )}
          {schedule.case && schedule.case !== "once" && <Backfill trigger={trigger} />}
          <Reschedule trigger={trigger} opened={of} />
        </>
      }
    >
      <div className="padded">
        <p className="verdict">
          <TriggerStatus state={state} holds={holds} /> {trigger.summary}
        </p>
        {schedule.case === "recurrence" && <pre>{schedule.value.rule}</pre>}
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
              <h3>{state === TriggerState.PAUSED || holds.length > 0 ? "Next fires, if resumed" : "Next fires"}</h3>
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
  const fromMs = movesOn || !nextFireTime ? Math.max(now, msOf(nextFireTime)) : msOf(nextFireTime);
  const request = {
    namespace: useNamespace(),
    trigger: timingOf(trigger),
    after: timestampFromMs(fromMs - 1),
    count: 6,
  };
  // They are asked for again only when the time or the schedule changes.
  const query = useQuery(rpc.previewSchedule, request, {
    refetchInterval: ({ state }) => state.status === "error" && refreshMs,
    placeholderData: keepPreviousData,
  });
  return <Loaded query={query}>{({ fireTimes }) => <FireTimes times={nextFireTime ? fireTimes : []} />}</Loaded>;
}

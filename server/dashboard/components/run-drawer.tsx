import { useQuery } from "@connectrpc/connect-query";
import { Code, Drawer, Group, Stack } from "@mantine/core";
import { type Attempt, AttemptOutcome, AttemptOutcomeSchema, RunState } from "../../../gen/detent/v1/run_pb.ts";
import { refreshMs, rpc } from "../lib/api.ts";
import { useNamespace, usePlace } from "../lib/place.ts";
import { formatLength, lengthMs } from "../lib/time.ts";
import { counted, enumText, keyText, type Tone } from "../lib/words.ts";
import { useDialog } from "./dialog.tsx";
import { WhyItWaits } from "./explanation.tsx";
import { Facts, Panel } from "./frames.tsx";
import { JobLink } from "./link.tsx";
import { RunAction } from "./run-action.tsx";
import { detailOf } from "./runs-list.tsx";
import { Loaded } from "./states.tsx";
import { liveStates, RunStatus, Status } from "./status.tsx";
import { TenantLink } from "./tenant.tsx";
import { Stamped, Time } from "./time.tsx";

/** Opens over any view whose address names a run. */
export function RunDrawer() {
  const { param, set } = usePlace();
  const runId = param("run");
  const isOnTop = useDialog() === undefined;
  return (
    <Drawer
      opened={runId !== ""}
      onClose={() => set({ run: undefined })}
      closeOnEscape={isOnTop}
      position="right"
      size="xl"
      title="Run"
    >
      {runId && <RunDetails runId={runId} />}
    </Drawer>
  );
}

function RunDetails({ runId }: { runId: string }) {
  const query = useQuery(
    rpc.getRun,
    { namespace: useNamespace(), runId },
    {
      // A live run's output grows about once a second.
      refetchInterval: ({ state }) => (liveStates.some((live) => live === state.data?.run?.state) ? 1000 : refreshMs),
    },
  );
  return (
    <Loaded query={query}>
      {({ run }) =>
        run && (
          <Stack>
            <Group justify="space-between">
              <RunStatus state={run.state} />
              <RunAction run={run} />
            </Group>
            <Facts
              of={[
                ["Job", <JobLink key="job" jobKey={run.jobKey} />],
                ["Trigger", run.triggerKey?.name && keyText(run.triggerKey)],
                ["Handler", run.handler],
                ["Tenant", run.tenant && <TenantLink name={run.tenant} />],
                ["Run id", <Code key="id">{run.runId}</Code>],
                ["Scheduled for", <Time key="scheduled" of={run.scheduledTime} />],
                ["Last skipped", run.skipped && <Time of={run.skipped.lastScheduledTime} />],
                ["May start", run.readyTime && <Time of={run.readyTime} />],
                ["Times out", run.deadline && <Time of={run.deadline} />],
                ["Ended", run.endTime && <Time of={run.endTime} />],
                ["Progress", run.progress],
                ["Reason", run.reason !== (run.attempts.at(-1)?.error ?? "") && detailOf(run)],
                [run.reason === "paused" ? "Paused" : "Edited", run.skipped?.by && <Stamped by={run.skipped.by} />],
              ]}
            />
            {liveStates.includes(run.state) && run.state !== RunState.EXECUTING && <WhyItWaits run={run} />}
            {run.attempts.toReversed().map((attempt) => (
              <AttemptDetails key={attempt.number} attempt={attempt} />
            ))}
          </Stack>
        )
      }
    </Loaded>
  );
}

const tones: Partial<Record<AttemptOutcome, Tone>> = {
  [AttemptOutcome.UNSPECIFIED]: "busy",
  [AttemptOutcome.SUCCEEDED]: "good",
  [AttemptOutcome.SNOOZED]: "held",
  [AttemptOutcome.INTERRUPTED]: "held",
};

function AttemptDetails({ attempt }: { attempt: Attempt }) {
  const outcome = attempt.outcome ? enumText(AttemptOutcomeSchema, attempt.outcome) : "Executing";
  return (
    <Panel
      title={`Attempt ${attempt.number}`}
      tools={<Status tone={tones[attempt.outcome] ?? "bad"}>{outcome}</Status>}
    >
      <div className="padded">
        <Facts
          of={[
            ["Worker", attempt.worker],
            ["Started", <Time key="started" of={attempt.startTime} />],
            ["Late by", formatLength(lengthMs(attempt.lateness))],
            ["Took", attempt.duration && formatLength(lengthMs(attempt.duration))],
            ["Reported later", attempt.lateOutcome && enumText(AttemptOutcomeSchema, attempt.lateOutcome)],
          ]}
        />
        {attempt.error && <pre>{attempt.error}</pre>}
        {attempt.output && (
          <section aria-label={`Output of attempt ${attempt.number}`}>
            <h3>Output, {counted(attempt.outputSize, "byte")}</h3>
            <div className="output">
              <pre>{attempt.output}</pre>
            </div>
          </section>
        )}
      </div>
    </Panel>
  );
}

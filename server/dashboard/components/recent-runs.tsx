import { Group } from "@mantine/core";
import { TriggerState } from "../../../gen/detent/v1/job_pb.ts";
import type { GetJobResponse, GetJobResponse_RecentRun as RecentRun } from "../../../gen/detent/v1/queries_pb.ts";
import { RunState, RunStateSchema } from "../../../gen/detent/v1/run_pb.ts";
import { usePlace } from "../lib/place.ts";
import { formatLength, formatTime, lengthMs, msOf, useZone } from "../lib/time.ts";
import { enumText } from "../lib/words.ts";
import { Link } from "./link.tsx";
import { failedStates, liveStates, RunStatus, runTones, Status, TriggerStatus } from "./status.tsx";

const stateText = ({ state, retrying }: RecentRun) => (retrying ? "Retrying" : enumText(RunStateSchema, state));

/** How many runs are in each state, as "18 succeeded, 2 failed". */
export function tallyOf(runs: RecentRun[]): string {
  return [...Map.groupBy(runs, stateText)].map(([state, { length }]) => `${length} ${state.toLowerCase()}`).join(", ");
}

/** A bar for each run, oldest first. Its colour is the run's state, and its height the time that the run took. */
export function RunBars({ runs, linked = false }: { runs: RecentRun[]; linked?: boolean }) {
  const { here } = usePlace();
  const zone = useZone();
  if (runs.length === 0) return <span className="dimmed">–</span>;
  const longestMs = Math.max(1, ...runs.map(({ duration }) => lengthMs(duration)));
  const bars = runs.toReversed().map((run) => {
    const { runId, state, retrying, duration, scheduledTime } = run;
    const took = duration ? `, took ${formatLength(lengthMs(duration))}` : "";
    const title = `${formatTime(msOf(scheduledTime), zone)}: ${stateText(run)}${took}`;
    const height = `${duration ? 25 + (75 * lengthMs(duration)) / longestMs : 50}%`;
    const bar = <i key={runId} className={retrying ? "held" : (runTones[state] ?? "plain")} style={{ height }} />;
    return linked ? (
      <Link key={runId} href={here({ run: runId })} title={title} aria-label={title}>
        {bar}
      </Link>
    ) : (
      <span key={runId} title={title}>
        {bar}
      </span>
    );
  });
  return linked ? (
    <div className="bars large">{bars}</div>
  ) : (
    <div className="bars" role="img" aria-label={tallyOf(runs)}>
      {bars}
    </div>
  );
}

/** How a job stands. A failure leads, since a pause beside it is something that a person chose. */
export function JobStatus({ of: { job, triggers, holds, recentRuns } }: { of: GetJobResponse }) {
  const last = recentRuns.find(({ state }) => !liveStates.includes(state) && state !== RunState.CANCELLED);
  const live = recentRuns.find(({ state }) => liveStates.includes(state));
  const states = [...new Set(triggers.map(({ state }) => state))].sort((a, b) => b - a);
  const shown = holds.length > 0 ? states.slice(0, states[0] === TriggerState.ERROR ? 2 : 1) : states;
  return (
    <Group gap={4}>
      {last && failedStates.includes(last.state) && <RunStatus state={last.state} />}
      {recentRuns.some(({ retrying }) => retrying) && <Status tone="bad">Retrying</Status>}
      {triggers.length === 0 && (job?.paused ? <Status tone="held">Paused</Status> : <Status>No trigger</Status>)}
      {shown.map((state) =>
        // A trigger is complete as soon as it has fired for the last time, which says nothing of that run.
        state === TriggerState.COMPLETE && live ? (
          <RunStatus key={state} state={live.state} />
        ) : (
          <TriggerStatus key={state} state={state} holds={holds} />
        ),
      )}
    </Group>
  );
}

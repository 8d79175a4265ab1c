import { useQuery } from "@connectrpc/connect-query";
import type { Key } from "../../../gen/detent/v1/job_pb.ts";
import { Cause, CauseSchema, type ExplainResponse } from "../../../gen/detent/v1/queries_pb.ts";
import type { Run } from "../../../gen/detent/v1/run_pb.ts";
import { rpc } from "../lib/api.ts";
import { useNamespace, usePlace } from "../lib/place.ts";
import { enumText, type Tone } from "../lib/words.ts";
import { TimeFilter, useTimeParam } from "./filter.tsx";
import { Panel } from "./frames.tsx";
import { Link } from "./link.tsx";
import { Loaded } from "./states.tsx";
import { Status } from "./status.tsx";

const causes: [Tone, Cause[]][] = [
  ["good", [Cause.RAN]],
  ["busy", [Cause.RUNNING, Cause.DUE]],
  ["plain", [Cause.NOT_DUE, Cause.DELETED, Cause.RESCHEDULED, Cause.CANCELLED, Cause.EXCLUDED, Cause.NOT_SCHEDULED]],
  ["bad", [Cause.FAILED, Cause.EXPIRED, Cause.LOST, Cause.NO_WATCHER, Cause.NO_LIVE_NODE, Cause.TRIGGER_ERROR]],
];

const toneOf = (cause: Cause) => causes.find(([, members]) => members.includes(cause))?.[0] ?? "held";

export function Explanation({ jobKey }: { jobKey: Key }) {
  const at = useTimeParam("at");
  const query = useQuery(rpc.explain, { namespace: useNamespace(), key: jobKey, at });
  return (
    <Panel title="Explanation" tools={<TimeFilter name="at" label="Ask about a time" />}>
      <Loaded query={query}>{(answer) => <Answer {...answer} />}</Loaded>
    </Panel>
  );
}

/** Explain is asked about a time, which another run of the job may share. Its answer is then not shown. */
export function WhyItWaits({ run }: { run: Run }) {
  const { data } = useQuery(rpc.explain, { namespace: useNamespace(), key: run.jobKey, at: run.scheduledTime });
  return (
    data?.runId === run.runId && (
      <Panel title="Why it waits">
        <Answer {...data} runId="" />
      </Panel>
    )
  );
}

function Answer({ cause, summary, evidence, nextStep, runId }: ExplainResponse) {
  const { here } = usePlace();
  return (
    <div className="padded explanation">
      <p className="verdict clamp">
        <Status tone={toneOf(cause)}>{enumText(CauseSchema, cause)}</Status> {summary}
      </p>
      <ul>
        {[...new Set(evidence)].map((fact) => (
          <li key={fact}>
            <span className="clamp">{fact}</span>
          </li>
        ))}
      </ul>
      <p>
        {nextStep && (
          <>
            <b>Next step.</b> {nextStep}{" "}
          </>
        )}
        {runId && <Link href={here({ run: runId })}>See the run</Link>}
      </p>
    </div>
  );
}

import { create } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { useQuery } from "@connectrpc/connect-query";
import {
  type Job as Definition,
  type Key,
  KeySchema,
  OverlapPolicy,
  OverlapPolicySchema,
} from "../../../gen/detent/v1/job_pb.ts";
import type { GetJobResponse } from "../../../gen/detent/v1/queries_pb.ts";
import { RunState } from "../../../gen/detent/v1/run_pb.ts";
import { Action } from "../components/actions.tsx";
import { Explanation } from "../components/explanation.tsx";
import { Facts, Page, Panel } from "../components/frames.tsx";
import { IncidentsList } from "../components/incidents-list.tsx";
import { KeyName } from "../components/link.tsx";
import { PauseAlert, PauseOrResume } from "../components/pauses.tsx";
import { JobStatus, RunBars, tallyOf } from "../components/recent-runs.tsx";
import { RunsList } from "../components/runs-list.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { TenantLink } from "../components/tenant.tsx";
import { Stamped } from "../components/time.tsx";
import { TriggerPanel } from "../components/trigger-panel.tsx";
import { DeleteJob } from "../forms/delete-job.tsx";
import { EditData } from "../forms/edit-data.tsx";
import { editor, rpc } from "../lib/api.ts";
import { useNamespace, usePlace } from "../lib/place.ts";
import { formatLength, lengthMs, minuteMs } from "../lib/time.ts";
import type { Outcome } from "../lib/use-edit.ts";
import { useStandingError } from "../lib/use-standing-error.ts";
import { counted, enumText, holdText, keyText } from "../lib/words.ts";

// The contract's defaults, which GetJob leaves out.
const defaultAttempts = "38 attempts, or 5 once a repeating trigger is due again";
const defaultTimeoutMs = 15 * minuteMs;

export function Job() {
  const namespace = useNamespace();
  const { param } = usePlace();
  const key = create(KeySchema, { group: param("group") || "DEFAULT", name: param("name") });
  const query = useQuery(rpc.getJob, { namespace, key, includeStatus: true });
  const gone = useStandingError(query)?.code === Code.NotFound;
  const read = gone ? undefined : query.data;
  return (
    <Page
      title={keyText(key)}
      heading={<KeyName of={key} />}
      about={
        gone
          ? "No job has this key now. It may have ended or been deleted; any history is below."
          : read?.job?.description
      }
      badges={read && <JobStatus of={read} />}
      tools={read && <Tools jobKey={key} of={read} />}
    >
      <OpenIncidents jobKey={key} />
      {read?.holds.map((hold) => {
        const target = hold.target?.target;
        // The shell shows the namespace's pause.
        const isOwn = target && target.case !== "wholeNamespace";
        return isOwn && hold.paused && <PauseAlert key={holdText(hold)} target={target} by={hold.paused} />;
      })}
      <Explanation jobKey={key} />
      {read && read.recentRuns.length > 0 && <RecentRuns of={read} />}
      {!gone && (
        <Loaded query={query}>
          {({ job, triggers }) =>
            job &&
            read && (
              <div className="with-margin">
                <div className="stack">
                  {triggers.map((trigger) => (
                    <TriggerPanel key={JSON.stringify(trigger.key)} trigger={trigger} of={read} />
                  ))}
                  {triggers.length === 0 && (
                    <Panel title="Triggers">
                      <Empty title="No trigger">This job runs only when asked to.</Empty>
                    </Panel>
                  )}
                </div>
                <DefinitionPanel job={job} of={read} />
              </div>
            )
          }
        </Loaded>
      )}
      <Panel title="History">
        <RunsList filter={{ jobKey: key }} pageSize={15} empty={<Empty title="No runs on record" />} />
      </Panel>
    </Page>
  );
}

function Tools({ jobKey: key, of }: { jobKey: Key; of: GetJobResponse }) {
  const { job, holds } = of;
  const namespace = useNamespace();
  const runNow = async (requestId: string): Promise<Outcome> => {
    const { state } = await editor.runJob({ namespace, key, requestId });
    // A pause of the job, its group or its tenant does not hold a run that was asked for.
    const hold = holds.find(({ target }) => target?.target.case !== "group" && target?.target.case !== "tenant");
    if (hold) return { warning: `Queued a run, which waits until its ${holdText(hold)} is resumed.` };
    return { done: state === RunState.BLOCKED ? "Queued a run, which waits for an earlier one." : "Queued a run." };
  };
  return (
    <>
      <DeleteJob opened={of} />
      <PauseOrResume target={{ case: "job", value: key }} jobKey={key} paused={Boolean(job?.paused)} />
      <Action variant="filled" method={rpc.runJob} subject={JSON.stringify([key.group, key.name])} act={runNow}>
        Run now
      </Action>
    </>
  );
}

function OpenIncidents({ jobKey }: { jobKey: Key }) {
  const { data } = useQuery(rpc.listIncidents, { namespace: useNamespace(), jobKey, pageSize: 1 });
  return (
    Boolean(data?.incidents.length) && (
      <Panel title="Open incidents">
        <IncidentsList filter={{ jobKey }} empty={<Empty title="No incident is open" />} />
      </Panel>
    )
  );
}

function RecentRuns({ of: { recentRuns } }: { of: GetJobResponse }) {
  const lengths = recentRuns.flatMap(({ duration }) => (duration ? lengthMs(duration) : [])).sort((a, b) => a - b);
  const shown = (ms: number | undefined) => ms !== undefined && formatLength(ms);
  return (
    <Panel title="Recent runs">
      <div className="padded with-margin">
        <RunBars runs={recentRuns} linked />
        <Facts
          of={[
            [`Last ${recentRuns.length}`, tallyOf(recentRuns)],
            ["Median", shown(lengths[Math.floor(lengths.length / 2)])],
            ["Longest", shown(lengths.at(-1))],
          ]}
        />
      </div>
    </Panel>
  );
}

function DefinitionPanel({ job, of }: { job: Definition; of: GetJobResponse }) {
  return (
    <Panel title="Definition" tools={<EditData opened={of} />}>
      <div className="padded">
        <Facts
          of={[
            ["Handler", job.handler],
            ["Tenant", job.tenant && <TenantLink name={job.tenant} />],
            ["Paused", job.paused && <Stamped by={job.paused} />],
            ["Delivery", job.atMostOnce ? "At most once" : "At least once"],
            [
              "Gives up after",
              !job.atMostOnce && (job.retry?.maxAttempts ? counted(job.retry.maxAttempts, "attempt") : defaultAttempts),
            ],
            ["Timeout", formatLength(lengthMs(job.timeout) || defaultTimeoutMs)],
            ["Expires after", job.deliverWithin && formatLength(lengthMs(job.deliverWithin))],
            ["On overlap", enumText(OverlapPolicySchema, job.overlap || OverlapPolicy.ALLOW)],
            ["Durable", job.durable && "Yes"],
            ["Managed by", job.managedBy],
            ["Edited", job.edited && <Stamped by={job.edited} />],
            ["Payload", job.payload.length > 0 && counted(job.payload.length, "byte")],
          ]}
        />
        {Object.keys(job.data).length > 0 && <pre>{JSON.stringify(job.data, null, 2)}</pre>}
      </div>
    </Panel>
  );
}

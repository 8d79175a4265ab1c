import type { MessageInitShape } from "@bufbuild/protobuf";
import type { ReactNode } from "react";
import type { ListRunsRequestSchema } from "../../../gen/detent/v1/queries_pb.ts";
import type { Run } from "../../../gen/detent/v1/run_pb.ts";
import { reasonText } from "../../reasons.ts";
import { rpc } from "../lib/api.ts";
import { usePlace } from "../lib/place.ts";
import { formatLength, lengthMs } from "../lib/time.ts";
import { counted, firstLine } from "../lib/words.ts";
import { JobLink, Link } from "./link.tsx";
import { PagedList } from "./list.tsx";
import { RunAction, runIdentity } from "./run-action.tsx";
import { RunStatus } from "./status.tsx";
import { TenantLink } from "./tenant.tsx";
import { Time } from "./time.tsx";

interface RunsListProps {
  filter: MessageInitShape<typeof ListRunsRequestSchema>;
  pageSize: number;
  empty: ReactNode;
}

export function RunsList({ filter, pageSize, empty }: RunsListProps) {
  const { here } = usePlace();
  return (
    <PagedList
      method={rpc.listRuns}
      filter={filter}
      rowsOf={({ runs }) => runs}
      pageSize={pageSize}
      keyOf={runIdentity}
      empty={empty}
      columns={[
        {
          title: "Scheduled for",
          kind: "tight",
          cell: (run) => (
            <Link href={here({ run: run.runId })}>
              <Time of={run.scheduledTime} />
            </Link>
          ),
        },
        !filter.jobKey && {
          title: "Job",
          kind: "name",
          cell: (run) => (
            <>
              <JobLink jobKey={run.jobKey} />
              <TenantLink name={run.tenant} />
            </>
          ),
        },
        { title: "State", kind: "tight", cell: (run) => <RunStatus state={run.state} /> },
        {
          title: "Detail",
          kind: "text",
          cell: (run) => detailOf(run) && <span className="clamp">{firstLine(detailOf(run))}</span>,
        },
        { title: "Attempts", kind: "number", cell: (run) => run.attempts.at(-1)?.number },
        { title: "Took", kind: "number", cell: tookOf },
        { title: "Ended", kind: "number", cell: ({ endTime }) => endTime && <Time of={endTime} relative /> },
        { title: "Actions", kind: "actions", cell: (run) => <RunAction run={run} size="compact-xs" /> },
      ]}
    />
  );
}

export function detailOf(run: Run): string {
  const { skipped, reason, progress } = run;
  if (!skipped) return reason || progress;
  return `${skipped.estimated ? "About " : ""}${counted(skipped.count, "occurrence")}: ${reasonText(run)}`;
}

function tookOf(run: Run): string | undefined {
  const took = run.attempts.at(-1)?.duration;
  return took && formatLength(lengthMs(took));
}

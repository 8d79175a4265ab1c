import type { MessageInitShape } from "@bufbuild/protobuf";
import type { ReactNode } from "react";
import { EditOutcome } from "../../../gen/detent/v1/edits_pb.ts";
import {
  type Incident,
  IncidentKind,
  IncidentKindSchema,
  IncidentScope,
  type ListIncidentsRequestSchema,
} from "../../../gen/detent/v1/incident_pb.ts";
import { editor, rpc } from "../lib/api.ts";
import { useNamespace, usePlace, type View } from "../lib/place.ts";
import type { Outcome } from "../lib/use-edit.ts";
import { counted, enumText } from "../lib/words.ts";
import { Action } from "./actions.tsx";
import { JobLink, Link } from "./link.tsx";
import { PagedList } from "./list.tsx";
import { Status } from "./status.tsx";
import { Time } from "./time.tsx";

interface IncidentsListProps {
  filter: MessageInitShape<typeof ListIncidentsRequestSchema>;
  empty: ReactNode;
}

export function IncidentsList({ filter, empty }: IncidentsListProps) {
  return (
    <PagedList
      method={rpc.listIncidents}
      filter={filter}
      rowsOf={({ incidents }) => incidents}
      pageSize={50}
      keyOf={({ id }) => id}
      empty={empty}
      columns={[
        { title: "State", kind: "tight", cell: (incident) => <IncidentStatus of={incident} /> },
        !filter.jobKey && { title: "Concerns", kind: "name", cell: (incident) => <IncidentSubject of={incident} /> },
        { title: "Trouble", kind: "text", cell: (incident) => <IncidentStory of={incident} /> },
        { title: "Opened", kind: "number", cell: ({ openTime }) => <Time of={openTime} relative /> },
        { title: "Actions", kind: "actions", cell: (incident) => <CloseIncident of={incident} /> },
      ]}
    />
  );
}

export function IncidentStatus({ of: { kind, closeTime, settleTime } }: { of: Incident }) {
  if (closeTime) return <Status>Closed</Status>;
  if (settleTime) return <Status tone="held">Recovering</Status>;
  return <Status tone="bad">{enumText(IncidentKindSchema, kind)}</Status>;
}

/** Where the jobs of a wide incident are listed. Many are one-shots that have ended, which Jobs leaves out. */
const placesOfTrouble: Partial<Record<IncidentKind, [View, show: string]>> = {
  [IncidentKind.FAILED]: ["runs", "failed"],
  [IncidentKind.WAITING]: ["runs", "live"],
  [IncidentKind.SKIPPED]: ["runs", "skipped"],
  [IncidentKind.TRIGGER_ERROR]: ["timeline", "error"],
};

export function IncidentSubject({ of: { scope, kind, jobKey, handler, jobCount } }: { of: Incident }) {
  const { to } = usePlace();
  if (scope === IncidentScope.JOB) return jobKey ? <JobLink jobKey={jobKey} /> : "The inbox";
  const [view, show] = placesOfTrouble[kind] ?? ["jobs"];
  const only = scope === IncidentScope.HANDLER ? handler : undefined;
  return (
    <Link className="job-link" href={to(view, { show, handler: only, exact: "1" })}>
      {counted(jobCount, "job")}
      {only && ` of ${only}`}
    </Link>
  );
}

export function IncidentStory({ of: { summary, runId, closeTime, resolution } }: { of: Incident }) {
  const { here } = usePlace();
  return (
    <>
      <span className="clamp">{summary}</span>
      {closeTime && (
        <small>
          Closed <Time of={closeTime} relative />: {resolution}.{" "}
        </small>
      )}
      {runId && (
        <small>
          <Link href={here({ run: runId })}>Open the run</Link>
        </small>
      )}
    </>
  );
}

export function CloseIncident({ of: { id, summary, closeTime } }: { of: Incident }) {
  const namespace = useNamespace();
  const close = async (): Promise<Outcome> => {
    const { outcome } = await editor.closeIncident({ namespace, id });
    return outcome === EditOutcome.UNCHANGED ? { warning: "It had closed already." } : { done: "Closed the incident." };
  };
  const confirm = (
    <>
      <b className="clamp">{summary}</b> Closing it mends and retries nothing. Only new trouble opens another.
    </>
  );
  return (
    !closeTime && (
      <Action size="compact-xs" method={rpc.closeIncident} subject={id} act={close} confirm={confirm}>
        Close incident
      </Action>
    )
  );
}

import type { MessageInitShape } from "@bufbuild/protobuf";
import { IncidentKind, type IncidentSchema, IncidentScope } from "../../../gen/detent/v1/incident_pb.ts";
import type { Incident } from "../../domain/incidents/incident.ts";
import { summaryOf } from "../../domain/incidents/notices.ts";
import { toTimestamp } from "../fields.ts";
import { timestampIf } from "./job-messages.ts";

export function toIncident(incident: Incident): MessageInitShape<typeof IncidentSchema> {
  const { jobKey, handler, reason, runId, closed } = incident;
  return {
    id: String(incident.id),
    kind: IncidentKind[incident.kind],
    scope: IncidentScope[incident.scope],
    jobKey,
    handler,
    jobCount: BigInt(incident.jobCount),
    summary: summaryOf(incident),
    reason,
    runId,
    openTime: toTimestamp(incident.openedTime),
    lastTroubleTime: toTimestamp(incident.lastTroubleTime),
    settleTime: timestampIf(incident.settleTime),
    closeTime: timestampIf(closed?.time),
    resolution: closed?.resolution,
    closedBy: closed?.actor,
  };
}

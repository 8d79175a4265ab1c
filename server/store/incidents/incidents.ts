// DETENT_INCIDENTS: the open incidents, and those that closed within the retention of failures.

import { sql } from "kysely";
import type { Finding, Incident } from "../../domain/incidents/incident.ts";
import { insertRows } from "../bulk.ts";
import { idList, rows, type Session } from "../database.ts";
import type { FindingColumns, IncidentRow } from "../tables.ts";

export function decodeFinding(row: FindingColumns): Finding {
  return {
    namespace: row.SCHED_NAME,
    kind: row.KIND,
    jobKey: row.JOB_NAME === null ? undefined : { group: row.JOB_GROUP ?? "", name: row.JOB_NAME },
    handler: row.HANDLER,
    reason: row.REASON,
    runId: row.RUN_ID ?? undefined,
    lastTroubleTime: row.LAST_TROUBLE_TIME,
  };
}

export function findingColumns(finding: Finding): FindingColumns {
  return {
    SCHED_NAME: finding.namespace,
    KIND: finding.kind,
    JOB_GROUP: finding.jobKey?.group ?? null,
    JOB_NAME: finding.jobKey?.name ?? null,
    HANDLER: finding.handler,
    REASON: finding.reason,
    RUN_ID: finding.runId ?? null,
    LAST_TROUBLE_TIME: finding.lastTroubleTime,
  };
}

export function decodeIncident(row: IncidentRow): Incident {
  const closed = { time: row.CLOSED_TIME, resolution: row.RESOLUTION ?? "", actor: row.CLOSED_BY ?? undefined };
  return {
    ...decodeFinding(row),
    id: row.INCIDENT_ID,
    scope: row.SCOPE,
    jobCount: row.JOB_COUNT,
    openedTime: row.OPENED_TIME,
    settleTime: row.SETTLE_TIME ?? undefined,
    closed: closed.time === 0 ? undefined : closed,
    subject: row.SUBJECT,
    joinedTime: row.JOINED_TIME,
    relapses: row.RELAPSES,
  };
}

function encodeIncident(incident: Incident): IncidentRow {
  return {
    ...findingColumns(incident),
    INCIDENT_ID: incident.id,
    SCOPE: incident.scope,
    JOB_COUNT: incident.jobCount,
    OPENED_TIME: incident.openedTime,
    SETTLE_TIME: incident.settleTime ?? null,
    CLOSED_TIME: incident.closed?.time ?? 0,
    RESOLUTION: incident.closed?.resolution ?? null,
    CLOSED_BY: incident.closed?.actor ?? null,
    SUBJECT: incident.subject,
    JOINED_TIME: incident.joinedTime,
    RELAPSES: incident.relapses,
  };
}

export function saveIncidents(tx: Session, incidents: Incident[]): Promise<void> {
  return insertRows(tx, "DETENT_INCIDENTS", incidents.map(encodeIncident), "replace");
}

export async function findIncidents(
  session: Session,
  namespace: string,
  ids: number[],
): Promise<Map<number, Incident>> {
  if (ids.length === 0) return new Map();
  const query = sql<IncidentRow>`
    SELECT * FROM DETENT_INCIDENTS ${session.dialect.use("PRIMARY")}
    WHERE INCIDENT_ID IN ${idList(ids)} AND SCHED_NAME = ${namespace}`;
  return new Map((await rows(session, query)).map((row) => [row.INCIDENT_ID, decodeIncident(row)]));
}

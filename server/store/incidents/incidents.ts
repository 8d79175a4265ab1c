// DETENT_INCIDENTS: the open incidents, and those that closed within the retention of failures.

import { sql } from "kysely";
import type { Finding, Incident } from "../../domain/incidents/incident.ts";
import { insertRows } from "../bulk.ts";
import { affected, idList, rows, type Session, textList } from "../database.ts";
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

/** Whoever changes a namespace's incidents or troubles holds this, so that each opens and closes once. Take it last. */
export async function lockIncidents(tx: Session, namespace: string, now: number): Promise<void> {
  const lock = sql`SELECT 1 FROM DETENT_INCIDENT_LOCKS WHERE SCHED_NAME = ${namespace} ${tx.dialect.forUpdate}`;
  if ((await rows(tx, lock)).length > 0) return;
  await insertRows(tx, "DETENT_INCIDENT_LOCKS", [{ SCHED_NAME: namespace, CREATED_TIME: now }], "ignore");
  await rows(tx, lock);
}

/** The open incidents, and those that have closed since a time. */
export async function findRecentIncidents(tx: Session, namespace: string, closedSince: number): Promise<Incident[]> {
  const incidents = sql`
    SELECT * FROM DETENT_INCIDENTS ${tx.dialect.use("IDX_INCIDENTS_NAMESPACE")} WHERE SCHED_NAME = ${namespace}`;
  const query = sql<IncidentRow>`
    ${incidents} AND CLOSED_TIME = 0 UNION ALL ${incidents} AND CLOSED_TIME >= ${Math.max(1, closedSince)}`;
  return (await rows(tx, query)).map(decodeIncident);
}

/** The open incidents of several jobs that have one of these subjects. */
export async function findHandlerIncidents(tx: Session, namespace: string, subjects: string[]): Promise<Incident[]> {
  if (subjects.length === 0) return [];
  const query = sql<IncidentRow>`
    SELECT * FROM DETENT_INCIDENTS ${tx.dialect.use("IDX_INCIDENTS_NAMESPACE")}
    WHERE SCHED_NAME = ${namespace} AND CLOSED_TIME = 0 AND SCOPE = 'HANDLER' AND SUBJECT IN ${textList(subjects)}`;
  return (await rows(tx, query)).map(decodeIncident);
}

/** The namespaces in which an incident has stayed well for long enough to close. */
export async function findNamespacesWithSettledIncidents(session: Session): Promise<string[]> {
  const query = sql<{ SCHED_NAME: string }>`
    SELECT DISTINCT SCHED_NAME FROM DETENT_INCIDENTS ${session.dialect.use("IDX_INCIDENTS_CLOSED")}
    WHERE CLOSED_TIME = 0 AND SETTLE_TIME <= ${session.dialect.now}`;
  return (await rows(session, query)).map((row) => row.SCHED_NAME);
}

/** An incident stays while a trouble points at it, since that row tells that a person has dismissed the trouble. */
export function deleteOldIncidents(session: Session, closedBefore: number, limit: number): Promise<number> {
  const isOld = sql`CLOSED_TIME > 0 AND CLOSED_TIME < ${closedBefore}
    AND (SELECT 1 FROM DETENT_TROUBLES t WHERE t.INCIDENT_ID = DETENT_INCIDENTS.INCIDENT_ID LIMIT 1) IS NULL`;
  return affected(session, session.dialect.deleteSome("DETENT_INCIDENTS", "INCIDENT_ID", isOld, limit));
}

// Reads of incidents for people and for metrics.

import { sql } from "kysely";
import { type Incident, type IncidentKind, refusalRef, wholeGroupKey } from "../../domain/incidents/incident.ts";
import type { Key } from "../../domain/key.ts";
import { allOf, type Condition, equals } from "../conditions.ts";
import { rows, type Session, textList } from "../database.ts";
import { type Listing, type ListingSource, listFrom, loadBy, type PageRequest } from "../listings/listing.ts";
import type { IncidentRow } from "../tables.ts";
import { decodeIncident, findIncidents } from "./incidents.ts";

export interface IncidentFilter {
  jobKey?: Key;
  handler?: string;
  includeClosed?: boolean;
}

/** An incident names one job, and the troubles that point at it give the others. A refusal for the job's group counts. */
function concerns(namespace: string, key: Key): Condition {
  const jobId = sql`
    SELECT JOB_ID FROM DETENT_JOBS WHERE JOB_NAME = ${key.name} AND JOB_GROUP = ${key.group} AND SCHED_NAME = ${namespace}`;
  const topics = [key, wholeGroupKey(key.group)].map((each) => refusalRef(namespace, each).topic);
  return sql`(x.JOB_GROUP = ${key.group} AND x.JOB_NAME = ${key.name}
    OR x.INCIDENT_ID IN (SELECT t.INCIDENT_ID FROM DETENT_TROUBLES t WHERE t.JOB_ID = (${jobId}))
    OR x.INCIDENT_ID IN (SELECT t.INCIDENT_ID FROM DETENT_TROUBLES t WHERE t.JOB_ID = 0 AND t.TOPIC IN ${textList(topics)}))`;
}

export function listIncidents(
  session: Session,
  namespace: string,
  { jobKey, handler, includeClosed }: IncidentFilter,
  page: PageRequest,
): Listing<Incident> {
  const source = (range: Condition, order: string[]): ListingSource<Incident> => ({
    table: "DETENT_INCIDENTS",
    index: "IDX_INCIDENTS_NAMESPACE",
    ranges: [sql`SCHED_NAME = ${namespace} AND ${range}`],
    order: [...order, "OPENED_TIME DESC", "INCIDENT_ID DESC"],
    keep: [equals("x.HANDLER", handler), jobKey && concerns(namespace, jobKey)],
    load: loadBy("INCIDENT_ID", (ids: number[]) => findIncidents(session, namespace, ids)),
  });
  const closed = includeClosed ? [source(sql`CLOSED_TIME > 0`, ["CLOSED_TIME DESC"])] : [];
  return listFrom(session, [source(sql`CLOSED_TIME = 0`, []), ...closed], page);
}

export interface IncidentCount {
  namespace: string;
  /** Empty for an incident of the whole namespace, and for a refused command that has no job. */
  handler: string;
  kind: IncidentKind;
  count: number;
}

/** The open incidents of every namespace. */
export function countOpenIncidents(session: Session): Promise<IncidentCount[]> {
  const query = sql<IncidentCount>`
    SELECT SCHED_NAME AS namespace, CASE WHEN SCOPE = 'NAMESPACE' THEN '' ELSE HANDLER END AS handler, KIND AS kind,
      COUNT(*) AS count
    FROM DETENT_INCIDENTS ${session.dialect.use("IDX_INCIDENTS_CLOSED")} WHERE CLOSED_TIME = 0 GROUP BY 1, 2, 3`;
  return rows(session, query);
}

/** The newest `limit` open incidents of these namespaces, or of all, and how many there are. */
export async function findOpenIncidents(
  session: Session,
  namespaces: readonly string[] | undefined,
  limit: number,
): Promise<{ newest: Incident[]; count: number }> {
  const query = sql<IncidentRow & { TOTAL: number }>`
    SELECT i.*, COUNT(*) OVER () AS TOTAL FROM DETENT_INCIDENTS i ${session.dialect.use("IDX_INCIDENTS_CLOSED")}
    WHERE ${allOf([sql`CLOSED_TIME = 0`, namespaces && sql`SCHED_NAME IN ${textList(namespaces)}`])}
    ORDER BY OPENED_TIME DESC, INCIDENT_ID DESC LIMIT ${sql.lit(limit)}`;
  const found = await rows(session, query);
  return { newest: found.map(decodeIncident), count: Number(found[0]?.TOTAL ?? 0) };
}

/** The open incidents that a job is part of, newest first. */
export async function findIncidentsOfJob(session: Session, namespace: string, key: Key): Promise<Incident[]> {
  const query = sql<IncidentRow>`
    SELECT * FROM DETENT_INCIDENTS x ${session.dialect.use("IDX_INCIDENTS_NAMESPACE")}
    WHERE SCHED_NAME = ${namespace} AND CLOSED_TIME = 0 AND ${concerns(namespace, key)} ORDER BY OPENED_TIME DESC`;
  return (await rows(session, query)).map(decodeIncident);
}

// The pauses that hold a job from outside it: those of its groups, its tenant, its handler and its namespace.

import { sql } from "kysely";
import type { Stamp } from "../../domain/job.ts";
import { decodePause } from "../columns.ts";
import { idList, rows, type Session, textList } from "../database.ts";
import { findGroups } from "../groups.ts";
import type { PauseColumns } from "../tables.ts";
import { findPausedTenants } from "../tenants.ts";

export interface Hold {
  scope: "group" | "tenant" | "handler" | "namespace";
  name: string;
  paused: Stamp;
}

/** A job, or one of its triggers. `groups` are the job's and its triggers'. */
export interface Holdable {
  jobId: number;
  groups: string[];
}

/** The holds on each of `subjects`, in their order. */
export async function findHolds(session: Session, namespace: string, subjects: Holdable[]): Promise<Hold[][]> {
  if (subjects.length === 0) return [];
  const jobs = sql<{ JOB_ID: number; HANDLER: string; TENANT: string | null }>`
    SELECT JOB_ID, HANDLER, TENANT FROM DETENT_JOBS WHERE JOB_ID IN ${idList(subjects.map(({ jobId }) => jobId))}`;
  const found = await rows(session, jobs);
  const handlerOf = new Map(found.map((row) => [row.JOB_ID, row.HANDLER]));
  const tenantOf = new Map(found.map((row) => [row.JOB_ID, row.TENANT ?? undefined]));
  const tenants = await findPausedTenants(session, namespace, [...tenantOf.values()]);
  const handlers = sql<PauseColumns & { HANDLER: string }>`
    SELECT HANDLER, PAUSED_BY, PAUSED_TIME FROM DETENT_HANDLERS
    WHERE SCHED_NAME = ${namespace} AND HANDLER IN ${textList(new Set(["", ...handlerOf.values()]))}`;
  const pauseOf = new Map((await rows(session, handlers)).map((row) => [row.HANDLER, decodePause(row)]));
  const groups = await findGroups(session, namespace, new Set(subjects.flatMap(({ groups }) => groups)));
  const whole = sql<PauseColumns>`SELECT PAUSED_BY, PAUSED_TIME FROM DETENT_NAMESPACES WHERE SCHED_NAME = ${namespace}`;
  const [namespacePause] = (await rows(session, whole)).map(decodePause);

  const hold = (scope: Hold["scope"], name: string, paused?: Stamp): Hold[] =>
    paused ? [{ scope, name, paused }] : [];
  return subjects.map((subject) => {
    const handler = handlerOf.get(subject.jobId) ?? "";
    const tenant = tenantOf.get(subject.jobId) ?? "";
    return [
      ...[...new Set(subject.groups)].flatMap((group) => hold("group", group, groups.get(group)?.paused)),
      ...hold("tenant", tenant, tenants.get(tenant)),
      ...hold("handler", handler, pauseOf.get(handler)),
      ...hold("namespace", namespace, namespacePause),
    ];
  });
}

// The pauses that hold a job from outside it: those of its groups, its handler and its namespace.

import { sql } from "kysely";
import type { Stamp } from "../../domain/job.ts";
import { decodePause } from "../columns.ts";
import { idList, rows, type Session, textList } from "../database.ts";
import { findGroups } from "../groups.ts";
import type { PauseColumns } from "../tables.ts";

export interface Hold {
  scope: "group" | "handler" | "namespace";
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
  const jobs = sql<{ JOB_ID: number; HANDLER: string }>`
    SELECT JOB_ID, HANDLER FROM DETENT_JOBS WHERE JOB_ID IN ${idList(subjects.map(({ jobId }) => jobId))}`;
  const handlerOf = new Map((await rows(session, jobs)).map((row) => [row.JOB_ID, row.HANDLER]));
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
    return [
      ...[...new Set(subject.groups)].flatMap((group) => hold("group", group, groups.get(group)?.paused)),
      ...hold("handler", handler, pauseOf.get(handler)),
      ...hold("namespace", namespace, namespacePause),
    ];
  });
}

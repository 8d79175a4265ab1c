import { sql } from "kysely";
import type { EndedState } from "../../domain/run.ts";
import { allOf, equals } from "../conditions.ts";
import { readNow, rows, type Session } from "../database.ts";
import { FAILED_STATES } from "./outcomes.ts";
import type { RunFilter } from "./runs.ts";

/** The runs that ended badly, by what a retry of all of them would do. */
export interface FailureCounts {
  retriable: number;
  lost: number;
  expired: number;
  withdrawn: number;
  capped: boolean;
  endedBefore: number;
}

/** How many of the newest runs in each state are tested against the filter. */
const TESTED_PER_STATE = 50_000;

export async function countFailures(session: Session, filter: RunFilter): Promise<FailureCounts> {
  const { namespace, jobKey, group, handler, tenant, states, endedFrom = 0 } = filter;
  const { use, expressions } = session.dialect;
  const endedBefore = Math.min(filter.endedBefore ?? Infinity, (await readNow(session)) + 1);
  const matches = allOf([
    equals("h.HANDLER", handler),
    equals("h.TENANT", tenant),
    equals("j.JOB_GROUP", group),
    equals("j.JOB_GROUP", jobKey?.group),
    equals("j.JOB_NAME", jobKey?.name),
  ]);
  const count = async (state: EndedState) => {
    const query = sql<{ tested: number; matching: number; standing: number }>`
      SELECT COUNT(*) AS tested, COUNT(CASE WHEN ${matches} THEN 1 END) AS matching,
        COUNT(CASE WHEN ${matches} AND h.LIFE >= j.FIRST_LIFE AND h.STOP_REASON IS NULL THEN 1 END) AS standing
      FROM (
        SELECT JOB_ID, LIFE, HANDLER, TENANT, ${sql.raw(expressions.jsonText("DETAIL", "stop.reason"))} AS STOP_REASON
        FROM DETENT_HISTORY ${use("IDX_HISTORY_END")}
        WHERE SCHED_NAME = ${namespace} AND STATE = ${state} AND END_TIME >= ${endedFrom} AND END_TIME < ${endedBefore}
        ORDER BY END_TIME DESC LIMIT ${sql.lit(TESTED_PER_STATE)}) h
      LEFT JOIN DETENT_JOBS j ON j.JOB_ID = h.JOB_ID`;
    return (await rows(session, query))[0] ?? { tested: 0, matching: 0, standing: 0 };
  };

  const counts = { retriable: 0, lost: 0, expired: 0, withdrawn: 0, capped: false, endedBefore };
  for (const state of FAILED_STATES.filter((state) => states.length === 0 || states.includes(state))) {
    const { tested, matching, standing } = await count(state);
    counts.capped ||= tested === TESTED_PER_STATE;
    if (state === "EXPIRED") {
      counts.expired = matching;
    } else {
      counts.retriable += standing;
      counts.withdrawn += matching - standing;
      if (state === "LOST") counts.lost = standing;
    }
  }
  return counts;
}

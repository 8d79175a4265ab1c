import type { Incident } from "../../domain/incidents/incident.ts";
import { summaryOf } from "../../domain/incidents/notices.ts";
import type { Key } from "../../domain/key.ts";
import { readNow, type Session } from "../../store/database.ts";
import { findIncidentsOfJob } from "../../store/incidents/listing.ts";
import { focusOn, selectOneJob } from "../../store/inspection/explain-joins.ts";
import { findJobsByKey } from "../../store/jobs.ts";
import { findLatestExclusion, findOccurrence } from "./occurrence.ts";
import type { Cause } from "./rules.ts";
import { selectExplanations } from "./select.ts";

export interface Explanation {
  cause: Cause;
  summary: string;
  evidence: string[];
  nextStep: string;
  runId?: string;
  incidents: Incident[];
}

type ExplanationRow = { CAUSE: Cause; SUMMARY: string; NEXT_STEP: string; RUN_ID: string | null };

/** Runs the SELECT of DETENT_EXPLAIN, aimed at one occurrence if `at` is given. Undefined if nothing is known of the job. */
export async function explain(
  session: Session,
  namespace: string,
  key: Key,
  at?: number,
): Promise<Explanation | undefined> {
  const [job] = await findJobsByKey(session, namespace, [key]);
  const incidents = await findIncidentsOfJob(session, namespace, key);
  if (!job) return explainRefusal(incidents);
  const now = await readNow(session);
  const subject =
    at === undefined ? await findLatestExclusion(session, job, now) : await findOccurrence(session, job, at);

  const { expressions } = session.dialect;
  const select = selectExplanations(expressions, focusOn(expressions, now, subject), (sentences) =>
    sentences.map((sentence, index) => `${sentence} AS FACT_${index}`),
  );
  const row = await selectOneJob<ExplanationRow>(session, select, job.id, subject);
  if (!row) return undefined;
  const evidence = Object.entries(row).flatMap(([column, text]) => (column.startsWith("FACT_") && text ? [text] : []));
  return {
    cause: row.CAUSE,
    summary: row.SUMMARY,
    evidence,
    nextStep: row.NEXT_STEP,
    runId: row.RUN_ID ?? undefined,
    incidents,
  };
}

/** A job that was never stored has an incident only if the inbox command that would have stored it was refused. */
function explainRefusal(incidents: Incident[]): Explanation | undefined {
  if (incidents.length === 0) return undefined;
  return {
    cause: "NOT_SCHEDULED",
    summary: "It is not stored, and an inbox command for it or its group was refused.",
    evidence: incidents.map(summaryOf),
    nextStep: "Mend the command, and insert it again.",
    incidents,
  };
}

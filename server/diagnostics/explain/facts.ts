// The phrases that explain's sentences are made of, as SQL. store/inspection/explain-joins.ts lists the rows' aliases.

import type { Attempt } from "../../domain/run.ts";
import type { Expressions } from "../../store/expressions.ts";
import { clusterFacts, type Focus } from "../../store/inspection/explain-joins.ts";

export type Facts = ReturnType<typeof factsOf>;

/** Named expressions over the joined rows, and the means to word them. */
export function factsOf(expressions: Expressions, focus: Focus) {
  const { concat, dateTime, jsonText, jsonTextOfLast, jsonInteger } = expressions;
  const quote = (text: string) => `'${text.replaceAll("'", "''")}'`;
  /** A sentence with SQL in its gaps. It is NULL if any of them is. */
  const say = (words: TemplateStringsArray, ...gaps: string[]) =>
    concat(...words.flatMap((text, index) => [...(text ? [quote(text)] : []), ...gaps.slice(index, index + 1)]));
  const time = (instant: string) => say`${dateTime(instant)} UTC`;
  /** Who and when, from a row of the audit log. */
  const edit = (row: string) => say`by ${`${row}.ACTOR`} at ${time(`${row}.EDIT_TIME`)}`;

  const runId = (run: string) => say`${`${run}.JOB_ID`}-${`${run}.TRIGGER_ID`}-${`${run}.SCHED_TIME`}`;
  const skipCount = `COALESCE(${jsonInteger("h.DETAIL", "skipped.count")}, 1)`;
  const lastSkip = jsonInteger("h.DETAIL", "skipped.last");

  const lastAttempt = (field: keyof Attempt) => jsonTextOfLast("r.DETAIL", "attempts", field);
  return {
    ...focus,
    ...clusterFacts(focus),
    say,
    time,
    /** Who and when, from a table's PAUSED_ columns. */
    pause: (row: string) => say`by ${`COALESCE(${row}.PAUSED_BY, 'someone')`} at ${time(`${row}.PAUSED_TIME`)}`,
    /** What a record of skips says of its cause: what was paused or edited, and by whom and when. Either may be NULL. */
    skipSubject: jsonText("h.DETAIL", "skipped.subject"),
    skipAuthor: say`by ${jsonText("h.DETAIL", "skipped.by.actor")} at ${time(jsonInteger("h.DETAIL", "skipped.by.time"))}`,
    edit,
    trigger: say`${"t.TRIGGER_GROUP"}/${"t.TRIGGER_NAME"}`,
    liveRunId: runId("r"),
    liveRun: say`The run for ${time("r.SCHED_TIME")}`,
    lastOutcome: lastAttempt("outcome"),
    lastError: `COALESCE(${lastAttempt("error")}, (
      SELECT ae.ERROR FROM DETENT_ATTEMPT_ERRORS ae WHERE ae.JOB_ID = r.JOB_ID AND ae.SCHED_TIME = r.SCHED_TIME
        AND ae.TRIGGER_ID = r.TRIGGER_ID AND ae.ERROR_ID = ${lastAttempt("errorId")}))`,
    endedRunId: runId("h"),
    endedRun: say`The run for ${time("h.SCHED_TIME")}`,
    endedReason: `COALESCE(h.REASON, 'no reason was given')`,
    skips: `CASE WHEN ${skipCount} = 1 THEN ${say`The occurrence at ${time("h.SCHED_TIME")} was`}
      ELSE ${say`${skipCount} occurrences from ${time("h.SCHED_TIME")} to ${time(lastSkip)} were`} END`,
  };
}

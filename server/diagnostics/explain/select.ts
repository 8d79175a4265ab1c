import type { Expressions } from "../../store/expressions.ts";
import { type Focus, focusOnPresent, joins } from "../../store/inspection/explain-joins.ts";
import { type Facts, factsOf } from "./facts.ts";
import { type Rule, rulesOf } from "./rules.ts";

/** Sentences that are NULL where they do not apply. */
function evidenceOf(facts: Facts): string[] {
  const { say, time, trigger, handler, watchers, inUse, capacity, lastError, lastCheckIn, noLiveNode } = facts;
  const only = (condition: string, sentence: string) => `CASE WHEN ${condition} THEN ${sentence} END`;
  const lastFire = `COALESCE(${say`, and last fired for ${time("t.PREV_FIRE_TIME")}`}, ', and has never fired')`;
  // A recurrence rule has several lines, and may end in a thousand dates.
  const rule = "REPLACE(SUBSTR(t.CRON_EXPRESSION, 1, 1000), '\n', ' ')";
  const cron = `COALESCE(${say` (${rule} in ${"t.TIME_ZONE_ID"})`}, '')`;
  return [
    say`The run ${facts.liveRunId} is ${"r.STATE"}; attempts so far: ${"r.ATTEMPT"}.`,
    say`Its last attempt reported: ${lastError}`,
    say`The trigger ${trigger}${cron} is ${"t.TRIGGER_STATE"}${lastFire}.`,
    say`Its next fire time is ${time("t.NEXT_FIRE_TIME")}.`,
    say`It does not fire at the times that the calendar ${"t.CALENDAR_NAME"} excludes.`,
    say`${facts.endedRun} ended as ${"h.STATE"} at ${time("h.END_TIME")}; attempts: ${"h.ATTEMPT"}.`,
    only("h.FIRED_TIME > 0", say`Its last attempt started at ${time("h.FIRED_TIME")} on ${"h.WORKER"}.`),
    say`The audit log has "${"e.ACTION"}" ${facts.edit("e")}.`,
    say`The job belongs to the tenant ${"j.TENANT"}, which takes turns with the others of its handler.`,
    say`The job was last edited by ${"j.EDITED_BY"} at ${time("j.EDITED_TIME")}.`,
    only(
      "j.ENDED_TIME = 0",
      `CASE ${watchers} WHEN 0 THEN ${say`The handler ${handler} has no watcher.`}
       ELSE ${say`Watchers of the handler ${handler}: ${watchers}, using ${inUse} of a capacity of ${capacity}.`} END`,
    ),
    only(noLiveNode, say`No node is live${`COALESCE(${say`; the last check-in was at ${time(lastCheckIn)}`}, '')`}.`),
  ];
}

/** One row for each job. The statement is flat, so that MySQL merges it into the query that names the job. */
export function selectExplanations(
  expressions: Expressions,
  focus: Focus,
  evidenceColumns: (sentences: string[]) => string[],
): string {
  const facts = factsOf(expressions, focus);
  const rules = rulesOf(facts);
  const answer = (part: (rule: Rule) => string) =>
    expressions.exact(`CASE ${rules.map((rule) => `WHEN ${rule.when} THEN ${part(rule)}`).join(" ")} END`);
  return `SELECT j.SCHED_NAME, j.JOB_GROUP, j.JOB_NAME,
    ${answer((rule) => `'${rule.cause}'`)} AS CAUSE,
    ${answer((rule) => rule.summary)} AS SUMMARY,
    ${evidenceColumns(evidenceOf(facts)).join()},
    ${answer((rule) => rule.next)} AS NEXT_STEP,
    ${answer((rule) => rule.runId ?? "NULL")} AS RUN_ID
    FROM ${joins(focus)}`;
}

/** The definition of DETENT_EXPLAIN. */
export function explainView(expressions: Expressions): string {
  const { exact, concat, now } = expressions;
  return selectExplanations(expressions, focusOnPresent(expressions, now), (sentences) => {
    const parts = sentences.map((sentence) => `COALESCE(${concat(sentence, "' '")}, '')`);
    return [`${exact(`RTRIM(${concat(...parts)})`)} AS EVIDENCE`];
  });
}

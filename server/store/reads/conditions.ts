// What job-state.ts decides for one job in memory, as SQL for queries over many. Arguments are table aliases.

/** In JSON, a quote inside a string is escaped, so no job data can match this. */
const runIsStopped = (run: string) => `COALESCE(${run}.DETAIL, '') LIKE '%"stop":{%'`;

/** MariaDB may answer EXISTS by reading the whole table once, however few rows the query goes on to ask about. */
const exists = (rows: string) => `(SELECT 1 FROM ${rows} LIMIT 1) IS NOT NULL`;

export function triggerIsLive(trigger: string): string {
  const itsRuns = `DETENT_RUNS run WHERE run.JOB_ID = ${trigger}.JOB_ID AND run.TRIGGER_ID = ${trigger}.TRIGGER_ID`;
  return `(${trigger}.TRIGGER_STATE <> 'COMPLETE' OR ${exists(itsRuns)})`;
}

export function jobIsLive(job: string): string {
  const itsTriggers = `QRTZ_TRIGGERS own WHERE own.JOB_ID = ${job}.JOB_ID AND ${triggerIsLive("own")}`;
  const itsRuns = `DETENT_RUNS run WHERE run.JOB_ID = ${job}.JOB_ID AND NOT (${runIsStopped("run")})`;
  return `(${job}.ENDED_TIME = 0 AND (${job}.IS_DURABLE = 1 OR ${exists(itsTriggers)} OR ${exists(itsRuns)}))`;
}

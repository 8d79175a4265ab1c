// What job-state.ts decides for one job in memory, as SQL for queries over many. Arguments are table aliases.

/** A node that has been silent for longer is taken for dead. */
export const NODE_EXPIRY_MS = 10_000;

/** In JSON, a quote inside a string is escaped, so no job data can match this. */
export const runIsStopped = (run: string) => `COALESCE(${run}.DETAIL, '') LIKE '%"stop":{%'`;

export const triggerIsLive = (trigger: string) =>
  `(${trigger}.TRIGGER_STATE <> 'COMPLETE' OR EXISTS (
     SELECT 1 FROM DETENT_RUNS its_run
     WHERE its_run.JOB_ID = ${trigger}.JOB_ID AND its_run.TRIGGER_ID = ${trigger}.TRIGGER_ID))`;

export const jobIsLive = (job: string) =>
  `(${job}.ENDED_TIME = 0 AND (${job}.IS_DURABLE = 1
     OR EXISTS (
       SELECT 1 FROM QRTZ_TRIGGERS its_trigger
       WHERE its_trigger.JOB_ID = ${job}.JOB_ID AND ${triggerIsLive("its_trigger")})
     OR EXISTS (
       SELECT 1 FROM DETENT_RUNS its_run WHERE its_run.JOB_ID = ${job}.JOB_ID AND NOT (${runIsStopped("its_run")}))))`;

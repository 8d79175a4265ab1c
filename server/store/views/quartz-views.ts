import type { Expressions } from "../expressions.ts";
import { jobIsLiveSql } from "../liveness.ts";

/** The SELECT for each of Quartz's tables that is a view here, because a table would slow the fire path. */
export function quartzViews(expressions: Expressions): Record<string, string> {
  const { concat, exact, jsonText } = expressions;
  // POLICY holds only what differs from the defaults.
  const policyFlags = `COALESCE(j.POLICY, '') LIKE '%"overlap"%' AS IS_NONCONCURRENT,
    COALESCE(j.POLICY, '') NOT LIKE '%"atMostOnce"%' AS REQUESTS_RECOVERY`;
  return {
    QRTZ_JOB_DETAILS: `SELECT j.SCHED_NAME, j.JOB_NAME, j.JOB_GROUP, j.DESCRIPTION, j.HANDLER AS JOB_CLASS_NAME, j.IS_DURABLE,
         ${policyFlags}, 1 AS IS_UPDATE_DATA, j.JOB_DATA, j.JOB_ID, j.HANDLER, j.TENANT
       FROM DETENT_JOBS j WHERE ${jobIsLiveSql(expressions, "j")}`,
    QRTZ_FIRED_TRIGGERS: `SELECT r.SCHED_NAME, ${exact(concat("r.JOB_ID", "'-'", "r.TRIGGER_ID", "'-'", "r.SCHED_TIME"))} AS ENTRY_ID,
         COALESCE(${jsonText("r.DETAIL", "triggerKey.name")}, j.JOB_NAME) AS TRIGGER_NAME,
         COALESCE(${jsonText("r.DETAIL", "triggerKey.group")}, j.JOB_GROUP) AS TRIGGER_GROUP,
         w.INSTANCE_NAME, NULLIF(r.FIRED_TIME, 0) AS FIRED_TIME, r.SCHED_TIME, r.PRIORITY, r.STATE,
         j.JOB_NAME, j.JOB_GROUP, ${policyFlags}, r.HANDLER, r.ATTEMPT, NULLIF(r.WORKER, '') AS WORKER, r.DUE_TIME,
         NULLIF(r.TENANT, '') AS TENANT
       FROM DETENT_RUNS r LEFT JOIN DETENT_JOBS j ON j.JOB_ID = r.JOB_ID
         LEFT JOIN DETENT_WATCHERS w ON w.WATCHER_ID = r.WATCHER_ID`,
    QRTZ_SIMPLE_TRIGGERS: `SELECT SCHED_NAME, TRIGGER_NAME, TRIGGER_GROUP, REPEAT_COUNT, REPEAT_INTERVAL, TIMES_TRIGGERED
       FROM QRTZ_TRIGGERS WHERE TRIGGER_TYPE = 'SIMPLE'`,
    QRTZ_CRON_TRIGGERS: `SELECT SCHED_NAME, TRIGGER_NAME, TRIGGER_GROUP, CRON_EXPRESSION, TIME_ZONE_ID
       FROM QRTZ_TRIGGERS WHERE TRIGGER_TYPE = 'CRON'`,
    QRTZ_PAUSED_TRIGGER_GRPS: `SELECT SCHED_NAME, GROUP_NAME AS TRIGGER_GROUP, PAUSED_BY, PAUSED_TIME
       FROM DETENT_GROUPS WHERE PAUSED_TIME IS NOT NULL`,
    QRTZ_SCHEDULER_STATE: `SELECT s.SCHED_NAME, n.INSTANCE_NAME, n.LAST_CHECKIN_TIME, n.CHECKIN_INTERVAL, n.VERSION, n.CLOCK_OFFSET
       FROM DETENT_NODES n CROSS JOIN DETENT_NAMESPACES s`,
  };
}

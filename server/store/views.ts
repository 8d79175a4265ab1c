import type { Ddl } from "./migrations.ts";

/** The Quartz names that are views, because a table would slow the fire path. */
export function views(ddl: Ddl): string[][] {
  return [
    ddl.view(
      "QRTZ_SIMPLE_TRIGGERS",
      `SELECT SCHED_NAME, TRIGGER_NAME, TRIGGER_GROUP, REPEAT_COUNT, REPEAT_INTERVAL, TIMES_TRIGGERED
       FROM QRTZ_TRIGGERS WHERE TRIGGER_TYPE = 'SIMPLE'`,
    ),
    ddl.view(
      "QRTZ_CRON_TRIGGERS",
      `SELECT SCHED_NAME, TRIGGER_NAME, TRIGGER_GROUP, CRON_EXPRESSION, TIME_ZONE_ID
       FROM QRTZ_TRIGGERS WHERE TRIGGER_TYPE = 'CRON'`,
    ),
    ddl.view(
      "QRTZ_PAUSED_TRIGGER_GRPS",
      `SELECT SCHED_NAME, GROUP_NAME AS TRIGGER_GROUP, PAUSED_BY, PAUSED_TIME
       FROM DETENT_GROUPS WHERE PAUSED_TIME IS NOT NULL`,
    ),
    ddl.view(
      "QRTZ_SCHEDULER_STATE",
      `SELECT s.SCHED_NAME, n.INSTANCE_NAME, n.LAST_CHECKIN_TIME, n.CHECKIN_INTERVAL, n.VERSION, n.CLOCK_OFFSET
       FROM DETENT_NODES n CROSS JOIN DETENT_NAMESPACES s`,
    ),
  ];
}

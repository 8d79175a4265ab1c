-- What are one job's triggers, with their intervals, cron expressions or recurrence rules?
-- Healthy: the schedule and zone that you meant, WAITING, with NEXT_FIRE_UTC in the future.
-- Otherwise: run why-not-run.sql. It also knows the jobs that have ended or been deleted, which have no row here.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
-- NULL for every group, or one name.
SET @job_group = NULL;
SET @job_name = 'my-job';
SET @epoch = '1970-01-01 00:00:00';

SELECT j.SCHED_NAME, j.JOB_GROUP, j.JOB_NAME, j.HANDLER, t.TRIGGER_GROUP, t.TRIGGER_NAME, t.TRIGGER_TYPE, t.TRIGGER_STATE,
  @epoch + INTERVAL t.NEXT_FIRE_TIME DIV 1000 SECOND AS NEXT_FIRE_UTC,
  @epoch + INTERVAL t.PREV_FIRE_TIME DIV 1000 SECOND AS PREV_FIRE_UTC,
  s.REPEAT_COUNT, s.REPEAT_INTERVAL, t.TIMES_TRIGGERED, t.CRON_EXPRESSION, t.TIME_ZONE_ID, t.CALENDAR_NAME
FROM QRTZ_JOB_DETAILS j
LEFT JOIN QRTZ_TRIGGERS t ON t.JOB_ID = j.JOB_ID
LEFT JOIN QRTZ_SIMPLE_TRIGGERS s
  ON s.SCHED_NAME = t.SCHED_NAME AND s.TRIGGER_GROUP = t.TRIGGER_GROUP AND s.TRIGGER_NAME = t.TRIGGER_NAME
WHERE (@namespace IS NULL OR j.SCHED_NAME = @namespace) AND (@job_group IS NULL OR j.JOB_GROUP = @job_group)
  AND j.JOB_NAME = @job_name
ORDER BY j.SCHED_NAME, j.JOB_GROUP, t.TRIGGER_GROUP, t.TRIGGER_NAME;

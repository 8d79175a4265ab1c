-- What is running now, and where?
-- Healthy: RUNNING_SECONDS is what the handler usually takes, and SECONDS_TO_DEADLINE is positive.
-- Otherwise: read the log of WORKER. `detent runs cancel ENTRY_ID` stops a run; at its deadline it times out by itself.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
SET @epoch = '1970-01-01 00:00:00';
SET @now = TIMESTAMPDIFF(MICROSECOND, @epoch, UTC_TIMESTAMP(3)) DIV 1000;

SELECT SCHED_NAME, ENTRY_ID, JOB_GROUP, JOB_NAME, TRIGGER_GROUP, TRIGGER_NAME, HANDLER, TENANT, ATTEMPT,
  WORKER, INSTANCE_NAME,
  @epoch + INTERVAL SCHED_TIME DIV 1000 SECOND AS SCHEDULED_UTC,
  @epoch + INTERVAL FIRED_TIME DIV 1000 SECOND AS STARTED_UTC,
  (@now - FIRED_TIME) DIV 1000 AS RUNNING_SECONDS,
  (DUE_TIME - @now) DIV 1000 AS SECONDS_TO_DEADLINE
FROM QRTZ_FIRED_TRIGGERS
WHERE (@namespace IS NULL OR SCHED_NAME = @namespace) AND STATE = 'EXECUTING'
ORDER BY FIRED_TIME
LIMIT 1000;

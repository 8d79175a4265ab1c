-- Which jobs need a person now?
-- Healthy: no rows.
-- Otherwise: REASON says what is wrong. For FAILED see failures.sql and output.sql, for WAITING backlog.sql, for SKIPPED
--   misfires.sql and running.sql, and for TRIGGER_ERROR stuck-states.sql. REFUSED is a command in DETENT_INBOX. An
--   incident of several jobs names one, and DETENT_TROUBLES has the others. Only a live node opens and closes incidents.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
SET @epoch = '1970-01-01 00:00:00';

SELECT SCHED_NAME, INCIDENT_ID, KIND, JOB_GROUP, JOB_NAME, HANDLER, JOB_COUNT,
  @epoch + INTERVAL OPENED_TIME DIV 1000 SECOND AS OPENED_UTC,
  @epoch + INTERVAL LAST_TROUBLE_TIME DIV 1000 SECOND AS LAST_TROUBLE_UTC,
  RUN_ID, LEFT(REASON, 200) AS REASON
FROM DETENT_INCIDENTS
WHERE CLOSED_TIME = 0 AND (@namespace IS NULL OR SCHED_NAME = @namespace)
ORDER BY OPENED_TIME DESC, INCIDENT_ID DESC
LIMIT 1000;

-- Is any trigger or run in a state that it should have left?
-- Healthy: no rows.
-- Otherwise: for ERROR, mend what DETAIL says and run `detent triggers reset`. A live node clears the others by itself,
--   so see locks-and-nodes.sql and the nodes' logs. Setting an ACQUIRED or BLOCKED trigger to WAITING is always safe.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
SET @late_seconds = 30;
SET @epoch = '1970-01-01 00:00:00';
SET @now = TIMESTAMPDIFF(MICROSECOND, @epoch, UTC_TIMESTAMP(3)) DIV 1000;
SET @cutoff = @now - @late_seconds * 1000;

(SELECT 'trigger in ERROR' AS PROBLEM, SCHED_NAME, JOB_GROUP, JOB_NAME, TRIGGER_GROUP, TRIGGER_NAME,
   @epoch + INTERVAL NEXT_FIRE_TIME DIV 1000 SECOND AS DUE_UTC, ERROR AS DETAIL
 FROM QRTZ_TRIGGERS
 WHERE TRIGGER_STATE = 'ERROR' AND (@namespace IS NULL OR SCHED_NAME = @namespace)
 LIMIT 100)
UNION ALL
(SELECT 'trigger ACQUIRED and not fired', SCHED_NAME, JOB_GROUP, JOB_NAME, TRIGGER_GROUP, TRIGGER_NAME,
   @epoch + INTERVAL NEXT_FIRE_TIME DIV 1000 SECOND, ACQUIRED_BY
 FROM QRTZ_TRIGGERS
 WHERE TRIGGER_STATE = 'ACQUIRED' AND (@namespace IS NULL OR SCHED_NAME = @namespace) AND NEXT_FIRE_TIME < @cutoff
 LIMIT 100)
UNION ALL
(SELECT 'trigger BLOCKED by no run', SCHED_NAME, JOB_GROUP, JOB_NAME, TRIGGER_GROUP, TRIGGER_NAME,
   @epoch + INTERVAL NEXT_FIRE_TIME DIV 1000 SECOND, NULL
 FROM QRTZ_TRIGGERS t
 WHERE TRIGGER_STATE = 'BLOCKED' AND (@namespace IS NULL OR SCHED_NAME = @namespace) AND NEXT_FIRE_TIME < @cutoff
   AND NOT EXISTS (SELECT 1 FROM DETENT_RUNS r WHERE r.JOB_ID = t.JOB_ID AND r.TRIGGER_ID = t.TRIGGER_ID AND r.ATTEMPT = 0)
 LIMIT 100)
UNION ALL
(SELECT 'run EXECUTING past its deadline', SCHED_NAME, JOB_GROUP, JOB_NAME, TRIGGER_GROUP, TRIGGER_NAME,
   @epoch + INTERVAL DUE_TIME DIV 1000 SECOND, WORKER
 FROM QRTZ_FIRED_TRIGGERS
 WHERE STATE = 'EXECUTING' AND (@namespace IS NULL OR SCHED_NAME = @namespace) AND DUE_TIME < @cutoff
 LIMIT 100);

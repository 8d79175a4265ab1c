-- Which triggers are past their time and still WAITING?
-- Healthy: no rows.
-- Otherwise: no node is live (locks-and-nodes.sql), the lock is held (lock-holders.sql), or more came due at once than
--   the database can fire (lateness.sql, coming-load.sql). Once they fire, each follows its misfire policy.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
SET @late_seconds = 5;
SET @epoch = '1970-01-01 00:00:00';
SET @now = TIMESTAMPDIFF(MICROSECOND, @epoch, UTC_TIMESTAMP(3)) DIV 1000;

SELECT SCHED_NAME, TRIGGER_GROUP, TRIGGER_NAME, JOB_GROUP, JOB_NAME, PRIORITY, MISFIRE_INSTR,
  @epoch + INTERVAL NEXT_FIRE_TIME DIV 1000 SECOND AS DUE_UTC,
  (@now - NEXT_FIRE_TIME) DIV 1000 AS LATE_SECONDS
FROM QRTZ_TRIGGERS FORCE INDEX (IDX_TRIGGERS_DUE)
WHERE TRIGGER_STATE = 'WAITING' AND (@namespace IS NULL OR SCHED_NAME = @namespace) AND NEXT_FIRE_TIME < @now - @late_seconds * 1000
ORDER BY NEXT_FIRE_TIME
LIMIT 200;

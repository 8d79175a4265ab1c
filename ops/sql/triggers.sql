-- Which triggers are there, and when does each fire?
-- Healthy: WAITING or ACQUIRED, with NEXT_FIRE_UTC in the future.
-- Otherwise: BLOCKED waits for a worker (backlog.sql), PAUSED for a resume (pauses.sql), and ERROR for a reset
--   (stuck-states.sql). For a WAITING trigger whose time has passed, see overdue-triggers.sql.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
SET @trigger_group_like = '%';
SET @epoch = '1970-01-01 00:00:00';

SELECT SCHED_NAME, TRIGGER_GROUP, TRIGGER_NAME, JOB_GROUP, JOB_NAME, TRIGGER_TYPE, TRIGGER_STATE,
  @epoch + INTERVAL NEXT_FIRE_TIME DIV 1000 SECOND AS NEXT_FIRE_UTC,
  @epoch + INTERVAL PREV_FIRE_TIME DIV 1000 SECOND AS PREV_FIRE_UTC,
  MISFIRE_INSTR,
  CASE
    WHEN MISFIRE_INSTR = -1 THEN 'catch up'
    WHEN MISFIRE_INSTR IN (0, 1) THEN 'fire once'
    WHEN TRIGGER_TYPE <> 'SIMPLE' OR MISFIRE_INSTR = 6 THEN 'skip'
    ELSE ELT(MISFIRE_INSTR - 1,
      'now with existing count', 'now with remaining count', 'next with remaining count', 'next with existing count')
  END AS MISFIRE_POLICY,
  PRIORITY
FROM QRTZ_TRIGGERS FORCE INDEX (UQ_TRIGGERS_KEY)
WHERE (@namespace IS NULL OR SCHED_NAME = @namespace) AND TRIGGER_GROUP LIKE @trigger_group_like
ORDER BY SCHED_NAME, TRIGGER_GROUP, TRIGGER_NAME
LIMIT 1000;

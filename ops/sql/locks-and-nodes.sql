-- Are the nodes checking in, and who took each lock last?
-- Healthy: at least one node, and every node is live, with a CLOCK_OFFSET_MS near 0. A lock is taken only when there
--   is work, so an old LAST_TAKEN_UTC is no fault. Calls that only create jobs share JOB_ACCESS, and do not sign it.
-- Otherwise: with no live node nothing fires; start one, or read why it cannot reach the database. A live node takes
--   over from a silent one and removes its row. To see whether a lock is held at this moment, run lock-holders.sql.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
SET @epoch = '1970-01-01 00:00:00';
SET @now = TIMESTAMPDIFF(MICROSECOND, @epoch, UTC_TIMESTAMP(3)) DIV 1000;

SELECT l.SCHED_NAME, l.LOCK_NAME, l.INSTANCE_NAME AS LAST_TAKEN_BY,
  @epoch + INTERVAL NULLIF(l.LOCKED_TIME, 0) DIV 1000 SECOND AS LAST_TAKEN_UTC
FROM QRTZ_LOCKS l
WHERE (@namespace IS NULL OR l.SCHED_NAME = @namespace)
ORDER BY l.SCHED_NAME, l.LOCK_NAME;

SELECT s.INSTANCE_NAME,
  CASE
    WHEN s.INSTANCE_NAME IS NULL THEN 'NO NODE'
    WHEN @now - s.LAST_CHECKIN_TIME <= 10000 THEN 'live'
    ELSE 'SILENT'
  END AS STATUS,
  @epoch + INTERVAL s.LAST_CHECKIN_TIME DIV 1000 SECOND AS LAST_CHECKIN_UTC,
  (@now - s.LAST_CHECKIN_TIME) DIV 1000 AS SILENT_SECONDS,
  s.CHECKIN_INTERVAL, s.VERSION, s.CLOCK_OFFSET AS CLOCK_OFFSET_MS
FROM (SELECT 1) always_one_row
LEFT JOIN DETENT_NODES s ON TRUE
ORDER BY s.INSTANCE_NAME;

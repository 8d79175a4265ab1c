-- How many triggers come due in each minute of the coming day? Each counts once, at its next fire time.
-- Healthy: no minute has more than the workers can finish in a minute.
-- Otherwise: add workers before the peak, or spread it by giving those triggers jitter.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
SET @minutes = 1440;
SET @epoch = '1970-01-01 00:00:00';
SET @now = TIMESTAMPDIFF(MICROSECOND, @epoch, UTC_TIMESTAMP(3)) DIV 1000;

SELECT @epoch + INTERVAL DUE_MINUTE MINUTE AS MINUTE_UTC, TRIGGERS
FROM (
  SELECT NEXT_FIRE_TIME DIV 60000 AS DUE_MINUTE, COUNT(*) AS TRIGGERS
  FROM QRTZ_TRIGGERS FORCE INDEX (IDX_TRIGGERS_DUE)
  WHERE TRIGGER_STATE IN ('WAITING', 'ACQUIRED') AND (@namespace IS NULL OR SCHED_NAME = @namespace)
    AND NEXT_FIRE_TIME >= @now AND NEXT_FIRE_TIME < @now + @minutes * 60000
  GROUP BY DUE_MINUTE) due
ORDER BY DUE_MINUTE;

-- How long after their scheduled time did runs start, minute by minute? Nodes keep these counts for a day.
-- Healthy: MEAN_LATE_MS and MAX_LATE_MS are under a second.
-- Otherwise: with a BACKLOG, runs waited for workers (backlog.sql). Without one, firing itself was late: see
--   lock-holders.sql, and spread a peak in FIRED with jitter.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
-- Earlier minutes are shown only where a run started over @late_seconds late.
SET @minutes = 60;
SET @late_seconds = 15;
SET @epoch = '1970-01-01 00:00:00';
SET @now = TIMESTAMPDIFF(MICROSECOND, @epoch, UTC_TIMESTAMP(3)) DIV 1000;

SELECT @epoch + INTERVAL BUCKET_TIME DIV 60000 MINUTE AS MINUTE_UTC, SCHED_NAME,
  SUM(FIRED) AS FIRED, SUM(STARTED) AS STARTED,
  ROUND(SUM(LATENESS_SUM) / NULLIF(SUM(STARTED), 0)) AS MEAN_LATE_MS, MAX(LATENESS_MAX) AS MAX_LATE_MS,
  MAX(BACKLOG) AS BACKLOG
FROM DETENT_STATS
WHERE (@namespace IS NULL OR SCHED_NAME = @namespace)
GROUP BY MINUTE_UTC, SCHED_NAME
HAVING MAX(BUCKET_TIME) >= @now - @minutes * 60000 OR MAX_LATE_MS > @late_seconds * 1000
ORDER BY MINUTE_UTC DESC, SCHED_NAME;

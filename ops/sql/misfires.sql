-- Which occurrences have been skipped lately, and why? Those that nobody asked to skip come first.
-- Healthy: no rows with the REASON misfire, no watcher or backlog. The others are what the job or its owner asked for.
-- Otherwise: no node fired the trigger in time, its handler had no worker, or the workers had no room (backlog.sql).
--   `detent triggers backfill` runs what was skipped, and the misfire policy "catch up" would have done so unasked.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
-- Earlier skips are shown too where the job is still in trouble for them.
SET @hours = 24;
SET @epoch = '1970-01-01 00:00:00';
SET @now = TIMESTAMPDIFF(MICROSECOND, @epoch, UTC_TIMESTAMP(3)) DIV 1000;

SELECT @epoch + INTERVAL h.END_TIME DIV 1000 SECOND AS RECORDED_UTC, h.REASON, h.SCHED_NAME,
  j.JOB_GROUP, j.JOB_NAME, h.HANDLER,
  IF(JSON_VALID(h.DETAIL), JSON_EXTRACT(h.DETAIL, '$.skipped.count') + 0, NULL) AS SKIPPED,
  @epoch + INTERVAL h.SCHED_TIME DIV 1000 SECOND AS FIRST_UTC,
  @epoch + INTERVAL IF(JSON_VALID(h.DETAIL), JSON_EXTRACT(h.DETAIL, '$.skipped.last') + 0, NULL) DIV 1000 SECOND AS LAST_UTC
FROM DETENT_NAMESPACES n
STRAIGHT_JOIN DETENT_HISTORY h FORCE INDEX (IDX_HISTORY_END) ON h.SCHED_NAME = n.SCHED_NAME AND h.STATE = 'SKIPPED'
LEFT JOIN DETENT_JOBS j ON j.JOB_ID = h.JOB_ID
WHERE (@namespace IS NULL OR n.SCHED_NAME = @namespace) AND (h.END_TIME >= @now - @hours * 3600000
  OR EXISTS (SELECT 1 FROM DETENT_TROUBLES t WHERE t.JOB_ID = h.JOB_ID AND t.KIND = 'SKIPPED'))
ORDER BY h.REASON IN ('misfire', 'no watcher', 'backlog') DESC, h.END_TIME DESC
LIMIT 200;

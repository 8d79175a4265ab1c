-- Which runs have failed, expired or been lost lately, or earlier in a job that has not recovered?
-- Healthy: no rows.
-- Otherwise: mend what REASON says, then `detent runs retry RUN_ID`. EXPIRED means that no worker took the run in time
--   (backlog.sql). LOST means that its worker vanished, so first check whether the work was done. output.sql has
--   what the run printed.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
SET @hours = 24;
-- So that one job which keeps failing does not hide the others. OF_JOB counts them all.
SET @rows_per_job = 3;
SET @epoch = '1970-01-01 00:00:00';
SET @now = TIMESTAMPDIFF(MICROSECOND, @epoch, UTC_TIMESTAMP(3)) DIV 1000;

SELECT @epoch + INTERVAL h.END_TIME DIV 1000 SECOND AS ENDED_UTC, h.STATE, h.SCHED_NAME, j.JOB_GROUP, j.JOB_NAME, h.HANDLER,
  h.TENANT, h.ATTEMPT AS ATTEMPTS, h.WORKER, CONCAT_WS('-', h.JOB_ID, h.TRIGGER_ID, h.SCHED_TIME) AS RUN_ID, latest.OF_JOB,
  LEFT(h.REASON, 200) AS REASON
FROM (
  SELECT * FROM (
    SELECT h.JOB_ID, h.SCHED_TIME, h.TRIGGER_ID, h.END_TIME, COUNT(*) OVER (PARTITION BY h.JOB_ID) AS OF_JOB,
      ROW_NUMBER() OVER (PARTITION BY h.JOB_ID ORDER BY h.END_TIME DESC) AS PLACE
    FROM DETENT_NAMESPACES n
    STRAIGHT_JOIN (SELECT 'FAILED' AS STATE UNION ALL SELECT 'EXPIRED' UNION ALL SELECT 'LOST') bad
    STRAIGHT_JOIN DETENT_HISTORY h FORCE INDEX (IDX_HISTORY_END) ON h.SCHED_NAME = n.SCHED_NAME AND h.STATE = bad.STATE
    WHERE (@namespace IS NULL OR n.SCHED_NAME = @namespace) AND (h.END_TIME >= @now - @hours * 3600000
      OR EXISTS (SELECT 1 FROM DETENT_TROUBLES t WHERE t.JOB_ID = h.JOB_ID AND t.KIND = 'FAILED'))) ranked
  WHERE PLACE <= @rows_per_job
  ORDER BY END_TIME DESC
  LIMIT 200) latest
JOIN DETENT_HISTORY h USING (JOB_ID, SCHED_TIME, TRIGGER_ID)
LEFT JOIN DETENT_JOBS j ON j.JOB_ID = h.JOB_ID
ORDER BY h.END_TIME DESC;

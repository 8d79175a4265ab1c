-- Which handlers have jobs, and no worker watching for them?
-- Healthy: no rows.
-- Otherwise: start the worker, or compare its handler names and namespace with these, byte for byte. Nothing is lost
--   meanwhile: each trigger keeps one run waiting, and later occurrences follow its misfire policy.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
SET @epoch = '1970-01-01 00:00:00';
SET @now = TIMESTAMPDIFF(MICROSECOND, @epoch, UTC_TIMESTAMP(3)) DIV 1000;

SELECT used.SCHED_NAME, used.HANDLER,
  (SELECT COUNT(*) FROM DETENT_RUNS r
   WHERE r.STATE = 'QUEUED' AND r.SCHED_NAME = used.SCHED_NAME AND r.HANDLER = used.HANDLER) AS WAITING_RUNS
FROM (
  SELECT SCHED_NAME, HANDLER FROM DETENT_JOBS FORCE INDEX (IDX_JOBS_HANDLER)
  WHERE (@namespace IS NULL OR SCHED_NAME = @namespace) AND ENDED_TIME = 0
  GROUP BY SCHED_NAME, ENDED_TIME, HANDLER) used
WHERE NOT EXISTS (
  SELECT 1 FROM DETENT_WATCHED_HANDLERS h
  JOIN DETENT_WATCHERS w ON w.WATCHER_ID = h.WATCHER_ID AND w.LEASE_END IS NULL
  JOIN DETENT_NODES node ON node.INSTANCE_NAME = w.INSTANCE_NAME AND node.LAST_CHECKIN_TIME >= @now - 10000
  WHERE h.SCHED_NAME = used.SCHED_NAME AND h.HANDLER = used.HANDLER)
  AND (SELECT 1 FROM QRTZ_JOB_DETAILS j WHERE j.SCHED_NAME = used.SCHED_NAME AND j.HANDLER = used.HANDLER LIMIT 1) IS NOT NULL
ORDER BY WAITING_RUNS DESC, used.SCHED_NAME, used.HANDLER
LIMIT 200;

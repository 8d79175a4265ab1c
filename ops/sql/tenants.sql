-- Which tenants have runs waiting, and what holds them?
-- Healthy: no rows, or an OLDEST_SECONDS of a few for all but the tenants with the most READY.
-- Otherwise: with EXECUTING at MAX_CONCURRENCY, or a RATE, the tenant is at its limit: see `detent handlers limit`.
--   If every tenant waits, see backlog.sql. A paused tenant's runs are not ready, and pauses.sql lists it.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
SET @epoch = '1970-01-01 00:00:00';
SET @now = TIMESTAMPDIFF(MICROSECOND, @epoch, UTC_TIMESTAMP(3)) DIV 1000;

SELECT q.SCHED_NAME, q.HANDLER, q.TENANT, q.READY, (@now - q.OLDEST) DIV 1000 AS OLDEST_SECONDS,
  (SELECT COUNT(*) FROM DETENT_RUNS r
   WHERE r.STATE = 'EXECUTING' AND r.SCHED_NAME = q.SCHED_NAME AND r.HANDLER = q.HANDLER AND r.TENANT = q.TENANT) AS EXECUTING,
  NULLIF(s.MAX_CONCURRENCY_PER_TENANT, 0) AS MAX_CONCURRENCY,
  CONCAT(NULLIF(s.RATE_PER_TENANT, 0), ' in ', s.RATE_PERIOD, ' ms') AS RATE
FROM (
  SELECT SCHED_NAME, HANDLER, TENANT, COUNT(*) AS READY, MIN(DUE_TIME) AS OLDEST
  FROM DETENT_RUNS FORCE INDEX (IDX_RUNS_QUEUE)
  WHERE STATE = 'QUEUED' AND (@namespace IS NULL OR SCHED_NAME = @namespace) AND TENANT <> '' AND DUE_TIME <= @now
  GROUP BY SCHED_NAME, HANDLER, TENANT
  ORDER BY READY DESC
  LIMIT 200) q
LEFT JOIN DETENT_HANDLERS s ON s.SCHED_NAME = q.SCHED_NAME AND s.HANDLER = q.HANDLER
ORDER BY q.READY DESC;

-- What did a job's latest attempts print?
-- Healthy: what you expect of it. Use the client's --vertical. Control characters are shown as a question mark.
-- Otherwise: no row means that no attempt left output, or that its run has been trimmed. If LEFT_OUT_BYTES is not 0,
--   they lay between OUTPUT and OUTPUT_END. `detent runs output RUN_ID --follow` prints output as it comes.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
SET @job_name = 'my-job';
SET @job_group_like = '%';

-- The cap may cut a character in two, and MySQL converts no text that holds half of one, so each cut is tried in turn.
SELECT SCHED_NAME, JOB_GROUP, JOB_NAME, RUN_ID, ATTEMPT, LEFT_OUT_BYTES,
  REGEXP_REPLACE(COALESCE(
    CONVERT(HEAD USING utf8mb4), CONVERT(LEFT(HEAD, LENGTH(HEAD) - 1) USING utf8mb4),
    CONVERT(LEFT(HEAD, LENGTH(HEAD) - 2) USING utf8mb4), CONVERT(LEFT(HEAD, LENGTH(HEAD) - 3) USING utf8mb4),
    CONVERT(CONVERT(HEAD USING latin1) USING utf8mb4)), '(?![\t\n])[[:cntrl:]]', '?') AS OUTPUT,
  REGEXP_REPLACE(COALESCE(
    CONVERT(TAIL USING utf8mb4), CONVERT(SUBSTRING(TAIL, 2) USING utf8mb4),
    CONVERT(SUBSTRING(TAIL, 3) USING utf8mb4), CONVERT(SUBSTRING(TAIL, 4) USING utf8mb4),
    CONVERT(CONVERT(TAIL USING latin1) USING utf8mb4)), '(?![\t\n])[[:cntrl:]]', '?') AS OUTPUT_END
FROM (
  SELECT j.SCHED_NAME, j.JOB_GROUP, j.JOB_NAME, CONCAT_WS('-', o.JOB_ID, o.TRIGGER_ID, o.SCHED_TIME) AS RUN_ID,
    o.SCHED_TIME, o.ATTEMPT, o.WRITTEN_BYTES - LENGTH(o.HEAD) - LENGTH(o.TAIL) AS LEFT_OUT_BYTES,
    IF(o.WRITTEN_BYTES = LENGTH(o.HEAD) + LENGTH(o.TAIL), CONCAT(o.HEAD, o.TAIL), o.HEAD) AS HEAD,
    IF(o.WRITTEN_BYTES = LENGTH(o.HEAD) + LENGTH(o.TAIL), NULL, o.TAIL) AS TAIL
  FROM (
    SELECT o.JOB_ID, o.SCHED_TIME, o.TRIGGER_ID, o.LEASE_ID
    FROM DETENT_JOBS j STRAIGHT_JOIN DETENT_OUTPUT o ON o.JOB_ID = j.JOB_ID
    WHERE j.JOB_NAME = @job_name AND j.JOB_GROUP LIKE @job_group_like AND (@namespace IS NULL OR j.SCHED_NAME = @namespace)
    ORDER BY o.SCHED_TIME DESC, o.ATTEMPT DESC
    LIMIT 5) latest
  JOIN DETENT_OUTPUT o USING (JOB_ID, SCHED_TIME, TRIGGER_ID, LEASE_ID)
  JOIN DETENT_JOBS j ON j.JOB_ID = o.JOB_ID) kept
ORDER BY SCHED_TIME DESC, ATTEMPT DESC;

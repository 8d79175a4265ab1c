-- What did a job's latest attempts print?
-- Healthy: what you expect of it. Use the client's --vertical. Control characters are shown as a question mark.
-- Otherwise: no row means that no attempt left output, or that its run has been trimmed. If LEFT_OUT_BYTES is not 0,
--   they lay between OUTPUT and OUTPUT_END. `detent runs output RUN_ID --follow` prints output as it comes.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
SET @job_name = 'my-job';
SET @job_group_like = '%';
SET SESSION group_concat_max_len = 65536;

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
  SELECT SCHED_NAME, JOB_GROUP, JOB_NAME, RUN_ID, SCHED_TIME, ATTEMPT, LEFT_OUT_BYTES,
    IF(LEFT_OUT_BYTES = 0, KEPT, LEFT(KEPT, 32768)) AS HEAD, IF(LEFT_OUT_BYTES = 0, NULL, SUBSTRING(KEPT, 32769)) AS TAIL
  FROM (
    SELECT latest.*, CONCAT_WS('-', latest.JOB_ID, latest.TRIGGER_ID, latest.SCHED_TIME) AS RUN_ID, (
      SELECT GROUP_CONCAT(CONTENT ORDER BY START_BYTE SEPARATOR '') FROM DETENT_OUTPUT o
      WHERE o.JOB_ID = latest.JOB_ID AND o.SCHED_TIME = latest.SCHED_TIME AND o.TRIGGER_ID = latest.TRIGGER_ID
        AND o.LEASE_ID = latest.LEASE_ID) AS KEPT
    FROM (
      SELECT j.SCHED_NAME, j.JOB_GROUP, j.JOB_NAME, o.JOB_ID, o.SCHED_TIME, o.TRIGGER_ID, o.LEASE_ID, o.ATTEMPT,
        MAX(o.END_BYTE) - SUM(o.END_BYTE - o.START_BYTE) AS LEFT_OUT_BYTES
      FROM DETENT_JOBS j STRAIGHT_JOIN DETENT_OUTPUT o ON o.JOB_ID = j.JOB_ID
      WHERE j.JOB_NAME = @job_name AND j.JOB_GROUP LIKE @job_group_like AND (@namespace IS NULL OR j.SCHED_NAME = @namespace)
      GROUP BY j.SCHED_NAME, j.JOB_GROUP, j.JOB_NAME, o.JOB_ID, o.SCHED_TIME, o.TRIGGER_ID, o.LEASE_ID, o.ATTEMPT
      ORDER BY o.SCHED_TIME DESC, o.ATTEMPT DESC
      LIMIT 5) latest) joined) split
ORDER BY SCHED_TIME DESC, ATTEMPT DESC;

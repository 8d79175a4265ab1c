-- Why did this job not run?
-- Healthy: CAUSE is RAN, RUNNING or NOT_DUE.
-- Otherwise: follow NEXT_STEP. No row means that no job of this name is known, in any group or namespace; names compare
--   byte for byte. To ask about one occurrence, use `detent explain GROUP/NAME --at TIME`.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
SET @job_name = 'my-job';
SET @job_group_like = '%';

SELECT SCHED_NAME, JOB_GROUP, JOB_NAME, CAUSE, SUMMARY, EVIDENCE, NEXT_STEP, RUN_ID
FROM DETENT_EXPLAIN
WHERE JOB_NAME = @job_name AND JOB_GROUP LIKE @job_group_like AND (@namespace IS NULL OR SCHED_NAME = @namespace)
LIMIT 200;

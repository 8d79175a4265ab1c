-- Who has changed, paused or deleted what lately? Creating a job is not listed; see DETENT_JOBS.EDITED_BY.
-- Healthy: only edits that you expect.
-- Otherwise: ACTOR is the name of an access token, which `detent token revoke` withdraws. DROPPED_FIRE_UTC is the
--   occurrence that the edit did away with.
SET NAMES utf8mb4;
-- NULL for every namespace, or one name.
SET @namespace = NULL;
-- NULL for as far back as edits are kept.
SET @hours = NULL;
SET @epoch = '1970-01-01 00:00:00';
SET @now = TIMESTAMPDIFF(MICROSECOND, @epoch, UTC_TIMESTAMP(3)) DIV 1000;

SELECT @epoch + INTERVAL e.EDIT_TIME DIV 1000 SECOND AS EDITED_UTC, e.ACTOR, e.ACTION, e.SCHED_NAME,
  j.JOB_GROUP, j.JOB_NAME, e.SUBJECT,
  @epoch + INTERVAL e.DROPPED_FIRE_TIME DIV 1000 SECOND AS DROPPED_FIRE_UTC
FROM DETENT_EDITS e FORCE INDEX (IDX_EDITS_TIME)
LEFT JOIN DETENT_JOBS j ON j.JOB_ID = e.JOB_ID
WHERE e.EDIT_TIME >= COALESCE(@now - @hours * 3600000, 0) AND (@namespace IS NULL OR e.SCHED_NAME = @namespace)
ORDER BY e.EDIT_TIME DESC
LIMIT 200;
